package auditd

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// A connection's failure or end is told by several events, which come within sameConnection of each other.
const sameConnection, maxRemembered = 10 * time.Minute, 1 << 14

type attempt struct {
	node   string
	pid    int
	action artifact.Action
}

// isFirst reports whether the process has not just been counted for that action.
func (p *Interpreter) isFirst(action artifact.Action) bool {
	key := attempt{p.r.Host, p.r.PID, action}
	last, seen := p.counted[key]
	if len(p.counted) == maxRemembered {
		clear(p.counted)
	}
	key.node = strings.Clone(key.node) // so that the line is not kept
	p.counted[key] = p.r.Time
	return !seen || p.r.Time.Sub(last).Abs() > sameConnection
}

func (p *Interpreter) understand(kind string) {
	r := &p.r
	result := p.get("res")
	failed := result == "failed" || result == "no" || result == "0"
	switch kind {
	case "USER_LOGIN", "USER_AUTH", "USER_START", "USER_END", "USER_LOGOUT":
		p.understandLogin(kind, failed)
	case "USER_CMD":
		if r.Action, r.User, r.As, r.Command = artifact.Sudo, p.user("uid", "UID"), p.get("acct"), p.get("cmd"); failed {
			r.Action = artifact.SudoDenied
		}
	case "ADD_USER", "USER_MGMT", "USER_CHAUTHTOK", "GRP_MGMT", "USER_ACCT":
		if !failed {
			p.understandAccount()
		}
	case "DAEMON_START":
		r.Action = artifact.AuditStarted
	case "DAEMON_END", "DAEMON_ABORT":
		r.Action = artifact.AuditStopped
	case "CONFIG_CHANGE":
		if p.get("audit_enabled") == "0" && p.get("old") != "0" && !failed {
			r.Action = artifact.AuditStopped
		}
	case "SYSTEM_BOOT":
		r.Action = artifact.Boot
	case "SYSTEM_SHUTDOWN":
		r.Action = artifact.Shutdown
	case "ANOM_PROMISCUOUS":
		if p.get("prom") != "0" {
			r.Action, r.Name = artifact.Promiscuous, p.get("dev")
		}
	case "ANOM_ABEND":
		r.Action, r.Name = artifact.Crashed, cmp.Or(p.get("comm"), r.Program)
	}
	if r.Action == "" && (len(p.arguments) > 0 || p.command != "") {
		r.Action, r.Name, r.As = artifact.Executed, p.get("exe"), p.user("euid", "EUID")
		r.Command = cmp.Or(p.command, p.arguments.String())
	}
}

func (p *Interpreter) subject() string { return cmp.Or(p.get("acct"), p.user("id", "ID")) }

func (p *Interpreter) understandLogin(kind string, failed bool) {
	r := &p.r
	r.User = cmp.Or(p.subject(), r.User)
	r.UnknownUser = strings.HasPrefix(r.User, "(") || r.User == "UNKNOWN"
	// PAM also serves sudo, su and cron, which are no logins.
	door := r.Source != "" || strings.HasPrefix(r.Program, "sshd") || r.Program == "login"
	byPAM := strings.HasPrefix(p.get("op"), "PAM:") || p.get("op") == ""
	switch {
	case kind == "USER_LOGIN" && !failed:
		r.Action = artifact.Login
	case kind == "USER_LOGIN" && r.User == "(unknown user)": // sshd's word before any attempt
		r.Action = artifact.Probed
	case kind == "USER_LOGIN":
		if p.isFirst(artifact.LoginFailed) {
			r.Action = artifact.LoginFailed
		}
	case kind == "USER_AUTH" && failed && door && byPAM:
		p.isFirst(artifact.LoginFailed)
		r.Action, r.Method = artifact.LoginFailed, "password"
	case kind == "USER_START" && !failed && door && byPAM:
		r.Action = artifact.SessionOpened
		if len(p.loggedIn) < maxRemembered && p.get("uid") == "0" {
			p.loggedIn[strings.Clone(p.get("auid"))] = strings.Clone(p.get("acct"))
		}
	case kind == "USER_LOGOUT", kind == "USER_END" && door && byPAM:
		if p.isFirst(artifact.Logout) {
			r.Action = artifact.Logout
		}
	}
}

var addedByGpasswd = regexp.MustCompile(`^user (\S+) added by \S+ to group (\S+)`)

func (p *Interpreter) understandAccount() {
	r, op := &p.r, p.get("op")
	switch strings.ReplaceAll(op, "-", " ") {
	case "add user", "adding user":
		r.Action, r.User = artifact.AccountAdded, p.subject()
		// The line's own uid is that of whoever ran useradd, and would pass for the new account's.
		for i := range p.fields {
			if p.fields[i].name == "uid" {
				p.fields[i].name = "by_uid"
			}
		}
		if uid, err := strconv.ParseInt(p.get("id"), 10, 64); err == nil {
			r.Extra = append(r.Extra, artifact.Field{Name: "uid", Value: uid})
		}
	case "add user to group", "adding user to group":
		r.Action, r.User, r.Name = artifact.GroupJoined, p.subject(), p.get("grp")
	default:
		if names := addedByGpasswd.FindStringSubmatch(op); names != nil {
			r.Action, r.User, r.Name = artifact.GroupJoined, names[1], names[2]
		}
	}
}
