package logins

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
)

const lastFlags = "-f,--file= -n,--limit= -F,--fulltimes -i,--ip -w,--fullnames -a,--hostlast -R,--nohostname -x,--system " +
	"-s,--since= -t,--until= --time-format="

const isoTime = "2006-01-02T15:04:05-07:00"

// style is how times are shown.
type style struct{ login, logout, begins string }

var styles = map[string]style{
	"short": {"Mon Jan _2 15:04", "15:04", time.ANSIC},
	"full":  {time.ANSIC, time.ANSIC, time.ANSIC},
	"iso":   {isoTime, isoTime, isoTime},
}

// ending is how a session ended: at a time, or in words that fill the columns of logout and length.
type ending struct {
	at             time.Time
	logout, length string
}

var (
	stillRunning = ending{logout: "  still", length: "running"}
	noLogout     = ending{logout: "   gone", length: "- no logout"}
)

type history struct {
	*command.Call
	style
	zone         *time.Location
	since, until time.Time
	left         int
	origin       command.About
}

var bareLimit = regexp.MustCompile(`^-\d+$`)

func last(c *command.Call) (err error) {
	for i, word := range c.Args {
		if bareLimit.MatchString(word) {
			c.Args[i] = "-n" + word[1:]
		}
	}
	if err := c.ParseFlags(lastFlags); err != nil {
		return err
	}
	h := &history{Call: c, zone: dates.Zone(c)}
	if err := h.readOptions(); err != nil {
		return err
	}
	names, err := filesToList(c)
	if err != nil {
		return err
	}
	for _, name := range names {
		var records []record
		if records, h.origin, err = readRecords(c, name); err != nil {
			return err
		}
		h.list(records)
		begins := h.origin.File.Info().Changed
		if len(records) > 0 {
			begins = records[0].at
		}
		c.Print("\n" + path.Base(name) + " begins " + begins.In(h.zone).Format(h.begins) + "\n")
	}
	return nil
}

func filesToList(c *command.Call) ([]string, error) {
	if c.Has("-f") {
		return c.Values("-f"), nil
	}
	usual := "/var/log/wtmp"
	if c.Name == "lastb" {
		usual = "/var/log/btmp"
	}
	if roots := c.HostRoots(); len(roots) > 0 {
		c.Status = 1
		return nil, fmt.Errorf("each host has its own records; name them with -f, as in: %s -f %s%s", c.Name, roots[0], usual)
	}
	return []string{usual}, nil
}

func (h *history) readOptions() (err error) {
	name := cmp.Or(h.Value("--time-format"), "short")
	if h.Has("-F") {
		name = "full"
	}
	var known bool
	if h.style, known = styles[name]; !known {
		return errors.New("--time-format takes short, full or iso")
	}
	var sinceErr, untilErr error
	h.Spend(2 * dates.ParseCost)
	if h.Has("-s") {
		h.since, sinceErr = dates.Parse(h.Value("-s"), h.FS.Now().In(h.zone))
	}
	if h.Has("-t") {
		h.until, untilErr = dates.Parse(h.Value("-t"), h.FS.Now().In(h.zone))
	}
	h.left, err = h.Number("-n", math.MaxInt)
	return errors.Join(err, sinceErr, untilErr)
}

// list goes back in time, so that each login's end is known when it is met.
func (h *history) list(records []record) {
	logouts := map[string]time.Time{}
	// These are how whatever is still open at the present record will end.
	session, system, level := noLogout, stillRunning, stillRunning
	for _, r := range slices.Backward(records) {
		r.at = r.at.Truncate(time.Second)
		switch {
		case r.at.Before(h.since) || !h.until.IsZero() && r.at.After(h.until):
		case h.Name == "lastb":
			h.show(r, ending{at: r.at})
		case r.kind == bootTime:
			r.line = "system boot"
			h.show(r, system)
			session, logouts = ending{at: r.at, logout: "- crash"}, map[string]time.Time{}
		case r.kind == runLevel && r.user == "shutdown":
			r.line = "system down"
			h.showIfAsked(r, ending{at: session.at})
			system, level = ending{at: r.at}, ending{at: r.at}
			session, logouts = ending{at: r.at, logout: "- down"}, map[string]time.Time{}
		case r.kind == runLevel:
			r.line = fmt.Sprintf("(to lvl %c)", r.pid&0x7f)
			h.showIfAsked(r, level)
			level = ending{at: r.at}
		case r.kind == userProcess && r.user != "":
			if at, loggedOut := logouts[r.line]; loggedOut {
				h.show(r, ending{at: at})
			} else {
				h.show(r, session)
			}
			logouts[r.line] = r.at
		case r.kind == deadProcess || r.user == "":
			logouts[r.line] = r.at
		}
	}
}

func (h *history) showIfAsked(r record, end ending) {
	if end == (ending{}) {
		end = stillRunning
	}
	if h.Has("-x") {
		h.show(r, end)
	}
}

func (h *history) show(r record, end ending) {
	h.Spend(2*command.StepCost + len(h.Args))
	wanted := len(h.Args) == 0 || slices.Contains(h.Args, r.user) || slices.Contains(h.Args, r.line)
	if !wanted || h.left == 0 {
		return
	}
	h.left--
	if h.Has("-i") {
		r.host = r.address.String()
	}
	if !h.Has("-w") {
		r.user = fmt.Sprintf("%.8s", r.user)
	}
	if !h.Has("-w") && !h.Has("-a") {
		r.host = fmt.Sprintf("%.16s", r.host)
	}
	logout, length := h.spell(r, end)
	times := fmt.Sprintf("%s %-*s", r.at.In(h.zone).Format(h.login), len("- "+time.Time{}.Format(h.logout)), logout)
	line := fmt.Sprintf("%-8s %-12.12s ", r.user, r.line)
	switch {
	case h.Has("-R"):
		line += times + " " + length
	case h.Has("-a"):
		line += fmt.Sprintf("%s %-12.12s %s", times, length, r.host)
	default:
		line += fmt.Sprintf("%-16s %s %s", r.host, times, length)
	}
	write(h.Call, h.origin, strings.TrimRight(line, " "))
}

func (h *history) spell(r record, end ending) (logout, length string) {
	if end.at.IsZero() {
		if h.style == styles["short"] {
			return end.logout, end.length
		}
		return "  " + strings.TrimSpace(end.logout) + " " + end.length, ""
	}
	minutes := int(end.at.Sub(r.at) / time.Minute)
	length = fmt.Sprintf(" (%02d:%02d)", minutes/60%24, max(minutes, -minutes)%60)
	if days := minutes / (24 * 60); days != 0 {
		length = fmt.Sprintf("(%d+%s", days, length[2:])
	}
	return cmp.Or(end.logout, "- "+end.at.In(h.zone).Format(h.logout)), length
}
