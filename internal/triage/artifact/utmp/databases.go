package utmp

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/packages/sqlite"
)

// WtmpdbParser reads the database that replaces wtmp. A row is a whole session or boot, with its end.
var WtmpdbParser = &artifact.Parser{
	Name: "wtmpdb", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins,
	Named:    func(name string) bool { return strings.HasPrefix(name, "wtmp") && strings.HasSuffix(name, ".db") },
	Matches:  func(head []byte) bool { return sqlite.Is(head, "wtmp", "logout", "remotehost") },
	Parse: func(in *artifact.Input) error {
		columns := []string{"User", "TTY", "RemoteHost", "Service", "Login", "Logout", "Type", "ID"}
		return sqlite.Rows(in.Context(), in.File, "wtmp", columns, func(row []string) bool {
			r, ok := sessionOf(in, row, time.Microsecond)
			if !ok {
				return !in.Stopped()
			}
			switch row[6] {
			case "1":
				r.Action, r.Name, r.Source = artifact.Boot, row[2], ""
			case "3":
				r.Action = artifact.Login
			}
			if end, ok := timeOf(row[5], time.Microsecond); ok {
				r.Extra = append(r.Extra, artifact.Field{Name: "end", Value: end.Unix()})
				r.Message += " until=" + end.Format(time.RFC3339Nano)
			}
			r.Rendered = stamped(r.Time, fmt.Sprintf("id=%s type=%s %s", row[7], row[6], r.Message))
			return in.Emit(&r)
		})
	},
}

// Lastlog2Parser reads the database that replaces lastlog.
var Lastlog2Parser = &artifact.Parser{
	Name: "lastlog2", Topic: artifact.System, TimeIs: "Last login",
	Named:   func(name string) bool { return name == "lastlog2.db" },
	Matches: func(head []byte) bool { return sqlite.Is(head, "lastlog2", "remotehost") },
	Parse: func(in *artifact.Input) error {
		return sqlite.Rows(in.Context(), in.File, "Lastlog2", []string{"Name", "TTY", "RemoteHost", "Service", "Time"}, func(row []string) bool {
			if r, ok := sessionOf(in, row, time.Second); ok {
				r.Action, r.Rendered = artifact.LastLogin, stamped(r.Time, r.Message)
				in.Emit(&r)
			}
			return !in.Stopped()
		})
	},
}

// sessionOf reads the columns that both databases have: user, terminal, host, service and time.
func sessionOf(in *artifact.Input, row []string, unit time.Duration) (artifact.Record, bool) {
	at, ok := timeOf(row[4], unit)
	if !ok {
		in.Skip(0, "a row with no time")
	}
	return artifact.Record{
		Time: at, User: row[0], Terminal: strings.TrimPrefix(row[1], "/dev/"), Source: sourceOf(row[2]), Program: row[3],
		Message: fmt.Sprintf("user=%s line=%s host=%s service=%s", row[0], row[1], row[2], row[3]),
	}, ok
}

func timeOf(number string, unit time.Duration) (time.Time, bool) {
	n, err := strconv.ParseInt(number, 10, 64)
	return time.Unix(0, n*int64(unit)).UTC(), err == nil && n > 0 && n < maxSeconds*int64(time.Second/unit)
}
