package message

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// A rareMessage is matched by a pattern whose groups are named for the fields that they fill. The
// clue spares most lines the pattern.
type rareMessage struct {
	action  artifact.Action
	clue    string
	pattern *regexp.Regexp
	// method and user are those of a message that does not spell them out.
	method, user string
}

func saying(action artifact.Action, clue, pattern string) rareMessage {
	return rareMessage{action: action, clue: clue, pattern: regexp.MustCompile(pattern)}
}

func (m rareMessage) by(method string) rareMessage {
	m.method = method
	return m
}

func (m rareMessage) of(user string) rareMessage {
	m.user = user
	return m
}

const (
	dropbearPeer   = ` from <?\[?(?P<source>[^\s\]]+)\]?:(?P<port>\d+)>?$`
	pkexecSettings = ` \[USER=(?P<as>[^\]]+)\] \[TTY=(?P<terminal>[^\]]*)\] \[CWD=(?P<cwd>.*?)\] \[COMMAND=(?P<command>.*)\]$`
)

var accountMessages = []rareMessage{
	saying(artifact.AccountAdded, "new user", `^new user: name=(?P<user>[^,]+), UID=(?P<uid>\d+)`),
	saying(artifact.GroupJoined, "add ", "^add [`'](?P<user>[^']+)' to group [`'](?P<name>[^']+)'"),
	saying(artifact.GroupJoined, " added by ", `^user (?P<user>\S+) added by \S+ to group (?P<name>\S+)`),
	saying(artifact.AccountRemoved, "delete user", "^delete user [`'](?P<user>[^']+)'"),
	saying(artifact.AccountChanged, "user ", "^changed? user [`'](?P<user>[^']+)' (?:shell|UID|password)"),
	saying(artifact.PasswordChanged, "password changed", `^(?:\S+\): )?password changed for (?P<user>\S+)`),
	saying(artifact.PasswordChanged, " changed by ", `^password for (?P<user>[^\s']+) changed by `), // BusyBox
}

// The kernel says much, and a clue is found fastest if it starts with an uncommon letter.
var kernelMessages = []rareMessage{
	saying(artifact.Boot, "Linux version ", `^(?:\[ *[\d.]+\] )?Linux version (?P<name>\S+)`),
	saying(artifact.Promiscuous, "uous mode", `(?P<name>[\w.@-]+):? entered promiscuous mode`),
	saying(artifact.ModuleTaint, "module ", `(?P<name>[\w-]+): (?:loading out-of-tree module taints|module verification failed)`),
	saying(artifact.Exploited, "NULL argv", `launched '(?P<name>[^']*pkexec)' with NULL argv`),
	saying(artifact.Crashed, "fault at", `(?P<name>[^\s\[\]]+)\[\d+\]: segfault at`),
	saying(artifact.Crashed, "ps: ", `traps: (?P<name>[^\s\[]+)\[\d+\]`),
}

var rareMessages = map[string][]rareMessage{
	"useradd": accountMessages, "usermod": accountMessages, "userdel": accountMessages, "gpasswd": accountMessages,
	"passwd": accountMessages, "chpasswd": accountMessages, "chsh": accountMessages, "adduser": accountMessages,
	"su": {
		saying(artifact.Su, "session opened", `^pam_unix\(su(?:-l)?:session\): session opened for user (?P<as>[^\s(]+)\S* by (?P<user>[^\s(]*)`),
		saying(artifact.Su, "(to ", `^\(to (?P<as>[^)]+)\) (?P<user>\S+) on (?P<terminal>\S+)`),
		saying(artifact.Su, "+ ", `^\+ (?P<terminal>\S+) (?P<user>[^\s:]+):(?P<as>\S+)$`),
		saying(artifact.Su, "Successful su", `^Successful su for (?P<as>\S+) by (?P<user>\S+)`),
		saying(artifact.SudoDenied, "FAILED SU", `^FAILED SU \(to (?P<as>[^)]+)\) (?P<user>\S+) on (?P<terminal>\S+)`),
		saying(artifact.SudoDenied, "- ", `^- (?P<terminal>\S+) (?P<user>[^\s:]+):(?P<as>\S+)$`),
	},
	"doas": {
		saying(artifact.Sudo, " ran command ", `^(?P<user>\S+) ran command (?P<command>.*) as (?P<as>\S+) from (?P<cwd>.*)$`),
		saying(artifact.SudoDenied, "not permitted", `^command not permitted for (?P<user>[^\s:]+): (?P<command>.*)`),
		saying(artifact.SudoDenied, "failed auth", `^failed auth for (?P<user>\S+)`),
	},
	"pkexec": {
		saying(artifact.Sudo, "Executing command", `^(?P<user>[^\s:]+): Executing command`+pkexecSettings),
		saying(artifact.Exploited, "GCONV_PATH=", `^(?P<user>[^\s:]+): The value for .*?`+pkexecSettings),
		saying(artifact.SudoDenied, "[COMMAND=", `^(?P<user>[^\s:]+): .*?`+pkexecSettings),
	},
	"login": {
		saying(artifact.Login, "session opened", `^pam_unix\(login:session\): session opened for user (?P<user>[^\s(]+)`),
		saying(artifact.Logout, "session closed", `^pam_unix\(login:session\): session closed for user (?P<user>\S+)`),
		saying(artifact.Login, "LOGIN ON ", `^LOGIN ON (?P<terminal>\S+) BY (?P<user>\S+) FROM (?P<source>\S+)$`),
		saying(artifact.Login, "ROOT LOGIN", `^ROOT LOGIN +(?i:on) '?(?P<terminal>[^\s']+)'? (?i:from) '?(?P<source>[^\s']+)'?$`).of("root"),
		saying(artifact.Login, "root login on", `^root login on '(?P<terminal>[^']+)'(?: from '(?P<source>[^']+)')?$`).of("root"), // BusyBox
		saying(artifact.Logout, "session closed", `^pam_unix\(remote:session\): session closed for user (?P<user>\S+)`),
		saying(artifact.LoginFailed, "FAILED LOGIN", `^FAILED LOGIN (?:\(\d+\) on '[^']*' from '(?P<source>[^']+)'|\w+ FROM (?P<source>\S+[.:]\S+)|.*?) ?FOR '?(?P<user>[^',]+)`),
		saying(artifact.LoginFailed, "invalid password", `^invalid password for '(?P<user>.*)' on '[^']*'(?: from '(?P<source>[^']+)')?$`), // BusyBox
		saying(artifact.PasswordChanged, "password changed", `^pam_unix\(login:chauthtok\): password changed for (?P<user>\S+)`),
	},
	"dropbear": {
		saying(artifact.Login, "assword auth", `^(?:PAM p|P)assword auth succeeded for '(?P<user>[^']*)'`+dropbearPeer).by("password"),
		saying(artifact.Login, "Pubkey auth", `^Pubkey auth succeeded for '(?P<user>[^']*)' with .*?(?P<name>\S+)`+dropbearPeer).by("publickey"),
		saying(artifact.Login, "blank password", `^Auth succeeded with blank password for '(?P<user>[^']*)'`+dropbearPeer).by("none"),
		saying(artifact.LoginFailed, "password attempt", `^Bad (?:PAM )?password attempt for '(?P<user>.*)'`+dropbearPeer).by("password"),
		saying(artifact.Probed, "nonexistent user", `^Login attempt for nonexistent user(?:$|`+dropbearPeer+`)`),
		saying(artifact.Logout, "Exit (", `^Exit \((?P<user>[^)]+)\)`),
	},
	"snoopy":  {saying(artifact.Executed, "filename:", `^\[(?:\w+:\S* )*?uid:(?P<uid>\d+) (?:\w+:\S* )*?tty:(?P<terminal>\S*) cwd:(?P<cwd>.*?) filename:(?P<name>.*?)\]: (?P<command>.+)`)},
	"crontab": {saying(artifact.JobsEdited, "REPLACE", `^\((?P<user>[^)]+)\) REPLACE \((?P<as>[^)]+)\)`)},
	"auditd": {
		saying(artifact.AuditStopped, "exiting", `^The audit daemon is exiting`),
		saying(artifact.AuditStarted, "Init complete", `^Init complete, auditd`),
	},
	"named":   {saying(artifact.Lookup, "query: ", `(?P<source>[\da-f.:]+)#\d+.*query: (?P<name>\S+) IN `)},
	"unbound": {saying(artifact.Lookup, " IN", `(?:info|query): (?P<source>[\da-f.:]+) (?P<name>\S+?)\.? \w+ IN$`)},
}

func matchRare(r *artifact.Record, text string, messages []rareMessage) {
	for _, m := range messages {
		if !strings.Contains(text, m.clue) {
			continue
		}
		if groups := m.pattern.FindStringSubmatch(text); groups != nil {
			r.Action, r.Method, r.User = m.action, m.method, m.user
			r.UnknownUser = m.action == artifact.Probed
			for i, name := range m.pattern.SubexpNames() {
				if groups[i] != "" {
					fill(r, name, groups[i])
				}
			}
			return
		}
	}
}

func fill(r *artifact.Record, field, value string) {
	switch field {
	case "user":
		r.User = value
	case "as":
		r.As = value
	case "name":
		r.Name = value
	case "source":
		r.Source = value
	case "port":
		r.SourcePort = max(0, number(value))
	case "command":
		r.Command = value
	case "terminal":
		if value != "unknown" && value != "none" && value != "(none)" && value != "???" {
			r.Terminal = strings.TrimPrefix(value, "/dev/")
		}
	case "cwd":
		r.Extra = append(r.Extra, artifact.Field{Name: "cwd", Value: value})
	case "uid":
		uid, _ := strconv.ParseInt(value, 10, 64)
		r.Extra = append(r.Extra, artifact.Field{Name: "uid", Value: uid})
	}
}
