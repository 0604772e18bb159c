// Package utmp reads login records: utmp, wtmp, btmp and lastlog, and the SQLite files that replace them.
package utmp

import (
	"bufio"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// sampleSize is how much of a file its layout is inferred from.
const sampleSize = 1 << 20

// Parser reads utmp, wtmp and btmp.
var Parser = &artifact.Parser{
	Name: "utmp", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins,
	Except:   func(name string) bool { return name == "utmp" || name == "btmp" },
	Named:    func(name string) bool { return name == "utmp" || name == "wtmp" || name == "btmp" },
	Matches: func(head []byte) bool {
		_, score := infer(head)
		return score > 0
	},
	Parse: parse,
}

var kinds = []string{"EMPTY", "RUN_LVL", "BOOT_TIME", "NEW_TIME", "OLD_TIME", "INIT_PROCESS", "LOGIN_PROCESS", "USER_PROCESS", "DEAD_PROCESS", "ACCOUNTING"}

var roleInName = regexp.MustCompile(`[bwu]tmp`)

func parse(in *artifact.Input) error {
	content, err := in.File.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	stream := bufio.NewReaderSize(&stickyErrorReader{Reader: content}, sampleSize)
	sample, _ := stream.Peek(sampleSize)
	l, _ := infer(sample)
	role := roleInName.FindString(strings.ToLower(in.File.Name()))
	for offset := int64(0); !in.Stopped(); {
		b, err := stream.Peek(2 * l.size())
		if len(b) == 0 && err == io.EOF {
			break
		} else if len(b) == 0 {
			return err
		}
		length, isRecord := l.next(b)
		if isRecord {
			r := l.record(b[:length], role)
			r.Offset, r.Length = offset, int64(length)
			in.Emit(&r)
		} else if len(b) > length || len(strings.Trim(string(b), "\x00\r\n")) > 0 { // padding at the end is no loss
			in.Skip(offset, "a damaged record")
		}
		_, _ = stream.Discard(length)
		offset += int64(length)
	}
	return nil
}

// stickyErrorReader repeats its first error, which Peek would otherwise report early and only once.
type stickyErrorReader struct {
	io.Reader
	err error
}

func (s *stickyErrorReader) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

// record reads one record. The role is utmp, wtmp or btmp, or empty if the file's name does not say.
func (l layout) record(b []byte, role string) artifact.Record {
	if zeros(b) {
		r := artifact.Record{Message: "a record of nothing but zeros", Rendered: fmt.Sprintf("type=EMPTY (all %d bytes are zero)", len(b))}
		if role != "utmp" { // where slots are reused, and so may be empty
			r.Action = artifact.Erased
		}
		return r
	}
	kind, host := kinds[l.order.Uint16(b)], text(b[atHost:atExit])
	r := artifact.Record{PID: int(l.order.Uint32(b[atPID:])), Terminal: text(b[atLine:atID]), User: text(b[atUser:atHost])}
	if seconds, micros := l.time(b); seconds != 0 {
		r.Time = time.Unix(int64(seconds), int64(micros)*1000).UTC()
	}
	raw := l.address(b)
	if zeros(raw[4:]) {
		raw = raw[:4]
	}
	address, _ := netip.AddrFromSlice(raw)
	r.Message = fmt.Sprintf("type=%s pid=%d line=%s user=%s host=%s address=%s", kind, r.PID, r.Terminal, r.User, host, address)
	r.Rendered = stamped(r.Time, r.Message)
	r.Extra = []artifact.Field{{Name: "type", Value: kind}, {Name: "id", Value: text(b[atID:atUser])}, {Name: "remote_host", Value: host}}
	named := r.User != "" && r.User != "LOGIN"
	switch {
	case kind == "BOOT_TIME":
		r.Action, r.Name = artifact.Boot, host
		return r
	case kind == "RUN_LVL":
		if r.User == "shutdown" {
			r.Action = artifact.Shutdown
		}
		return r
	case role == "btmp" && (kind == "LOGIN_PROCESS" || kind == "USER_PROCESS"),
		kind == "LOGIN_PROCESS" && (role == "" && named || strings.HasSuffix(r.Terminal, ":notty")):
		r.Action, r.UnknownUser = artifact.LoginFailed, r.User == "(unknown)" || r.User == "UNKNOWN"
	case kind == "USER_PROCESS" && named:
		r.Action = artifact.Login
	case kind == "DEAD_PROCESS", kind == "USER_PROCESS" && r.User == "":
		r.Action = artifact.Logout
	case kind == "INIT_PROCESS", kind == "LOGIN_PROCESS":
		return r
	}
	if _, err := netip.ParseAddr(host); err != nil && !address.IsUnspecified() {
		host = address.String()
	}
	r.Source = sourceOf(host)
	return r
}

func stamped(at time.Time, message string) string {
	if at.IsZero() {
		return message
	}
	return at.Format(time.RFC3339Nano) + " " + message
}

var hostName = regexp.MustCompile(`^([A-Za-z][\w.-]*|\d[\w.-]*\.[A-Za-z]+)$`)

// sourceOf leaves out what else goes in the host field: displays, tmux panes and kernel versions.
func sourceOf(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return hostName.FindString(host)
}
