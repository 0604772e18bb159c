package syslog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each meaning is the action, user, as, source, port, method, terminal, name and command that are set.
var messages = []struct{ line, meaning string }{
	{"sshd[1]: Accepted publickey for ana from 2001:db8::7 port 4000 ssh2: ED25519 SHA256:abc", "login|ana|2001:db8::7|4000|publickey|SHA256:abc"},
	{"sshd[1]: Failed password for invalid user bob from 192.0.2.7 port 4000 ssh2", "login_failed|bob|192.0.2.7|4000|password|unknown"},
	{"sshd[1]: Failed password for invalid user  from 192.0.2.7 port 4000 ssh2", "login_failed|192.0.2.7|4000|password|unknown"},
	{"sshd[1]: Failed keyboard-interactive/pam for ana from 192.0.2.7 port 4000 ssh2", "login_failed|ana|192.0.2.7|4000|keyboard-interactive/pam"},
	{"sshd[1]: Failed none for invalid user bob from 192.0.2.7 port 4000 ssh2", ""},
	{"sshd[1]: Invalid user bob from 192.0.2.7", "unknown_user|bob|192.0.2.7|unknown"},
	{"sshd[1]: pam_unix(sshd:session): session opened for user ana(uid=1000) by (uid=0)", "session_opened|ana"},
	{"sshd[1]: pam_unix(sshd:session): session closed for user ana", "logout|ana"},
	{"dropbear[1]: Password auth succeeded for 'root' from 192.0.2.7:4000", "login|root|192.0.2.7|4000|password"},
	{"dropbear[1]: Pubkey auth succeeded for 'root' with ssh-ed25519 key SHA256:abc from 2001:db8::7:4000", "login|root|2001:db8::7|4000|publickey|SHA256:abc"},
	{"dropbear[1]: Bad password attempt for 'root' from [2001:db8::7]:4000", "login_failed|root|2001:db8::7|4000|password"},
	{"dropbear[1]: Login attempt for nonexistent user from 192.0.2.7:4000", "unknown_user|192.0.2.7|4000|unknown"},
	{"dropbear[1]: Exit (root) from <192.0.2.7:4000>: Disconnect received", "logout|root"},
	{"login[1]: pam_unix(login:session): session opened for user root by LOGIN(uid=0)", "login|root"},
	{"login[1]: pam_unix(login:session): session closed for user root", "logout|root"},
	{"login[1]: FAILED LOGIN (1) on '/dev/tty1' FOR 'root', Authentication failure", "login_failed|root"},
	{"login: FAILED LOGIN 1 FROM tty1 FOR root, Authentication failure", "login_failed|root"},
	{"sudo:      ana : TTY=pts/0 ; PWD=/a ; b ; USER=root ; COMMAND=/bin/sh -c a ; USER=b", "sudo|ana|root|pts/0|/bin/sh -c a ; USER=b"},
	{"sudo[1]: ana : user NOT in sudoers ; TTY=unknown ; PWD=/ ; USER=root ; COMMAND=/bin/ls", "sudo_denied|ana|root|/bin/ls"},
	{"doas: ana ran command ls -l as root from /home/ana", "sudo|ana|root|ls -l"},
	{"doas: command not permitted for ana: ls -l", "sudo_denied|ana|ls -l"},
	{"doas: failed auth for ana", "sudo_denied|ana"},
	{"pkexec[1]: ana: Executing command [USER=root] [TTY=/dev/pts/0] [CWD=/] [COMMAND=/bin/ls]", "sudo|ana|root|pts/0|/bin/ls"},
	{"pkexec[1]: ana: Error executing command as another user: Not authorized [USER=root] [TTY=unknown] [CWD=/] [COMMAND=/bin/ls]", "sudo_denied|ana|root|/bin/ls"},
	{"su: pam_unix(su-l:session): session opened for user root(uid=0) by ana(uid=1000)", "su|ana|root"},
	{"su[1]: (to root) ana on pts/0", "su|ana|root|pts/0"},
	{"su[1]: + /dev/pts/0 ana:root", "su|ana|root|pts/0"},
	{"su[1]: - ??? ana:root", "sudo_denied|ana|root"},
	{"su: FAILED SU (to root) ana on pts/0", "sudo_denied|ana|root|pts/0"},
	{"CROND[1]: (root) CMD (run-parts /etc/cron.hourly)", "cron_job|root|run-parts /etc/cron.hourly"},
	{"/USR/SBIN/CRON[1]: (root) CMD (  (true))", "cron_job|root|(true)"},
	{"crond[1]: USER root pid  12 cmd run-parts /etc/periodic", "cron_job|root|run-parts /etc/periodic"},
	{"CROND[1]: (root) CMDOUT (a) CMD (b)", ""},
	{"crontab[1]: (root) REPLACE (ana)", "cron_edited|root|ana"},
	{"useradd[1]: new user: name=bob, UID=0, GID=0, home=/root, shell=/bin/sh", "account_added|bob"},
	{"usermod[1]: add 'bob' to group 'sudo'", "group_joined|bob|sudo"},
	{"usermod[1]: add 'bob' to shadow group 'sudo'", ""},
	{"gpasswd[1]: user bob added by root to group wheel", "group_joined|bob|wheel"},
	{"usermod[1]: change user 'bob' shell from '/bin/false' to '/bin/sh'", "account_changed|bob"},
	{"userdel[1]: delete user `bob'", "account_removed|bob"},
	{"chpasswd[1]: pam_unix(chpasswd:chauthtok): password changed for bob", "password_changed|bob"},
	{"passwd: password for bob changed by root", "password_changed|bob"},
	{"kernel: [    0.000000] Linux version 6.1.0 (a@b)", "boot|6.1.0"},
	{"kernel: device eth0 entered promiscuous mode", "promiscuous|eth0"},
	{"kernel: e1000 0000:00:03.0 eth0: entered promiscuous mode", "promiscuous|eth0"},
	{"kernel: [1.0] hide: loading out-of-tree module taints kernel.", "module_taint|hide"},
	{"kernel: [1.0] nginx[7]: segfault at 0 ip 0", "crash|nginx"},
	{"kernel: traps: nginx[7] general protection fault", "crash|nginx"},
	{"systemd-logind[1]: System is rebooting.", "shutdown"},
	{"auditd[1]: The audit daemon is exiting.", "audit_stopped"},
	{"dnsmasq[1]: query[A] a.example from 192.0.2.7", "dns|192.0.2.7|a.example"},
	{"named[1]: client @0x7f 192.0.2.7#4000 (a.example): query: a.example IN A + (192.0.2.1)", "dns|192.0.2.7|a.example"},
	{"unbound: [1:0] info: 192.0.2.7 a.example. A IN", "dns|192.0.2.7|a.example"},
	{"sshd[1]: Accepted gssapi-with-mic for ana from 192.0.2.7 port 4000 ssh2: ana@A.EXAMPLE", "login|ana|192.0.2.7|4000|gssapi-with-mic"},
	{"sshd[1]: Accepted publickey for ana from 192.0.2.7 port 4000 ssh2: RSA-CERT SHA256:a ID x from y (serial 1) CA RSA SHA256:b", "login|ana|192.0.2.7|4000|publickey|SHA256:a"},
	{"sshd[1]: error: PAM: User not known to the underlying authentication module for illegal user bob from 192.0.2.7", "login_failed|bob|192.0.2.7|keyboard-interactive/pam|unknown"},
	{"sshd(pam_unix)[1]: session opened for user ana by (uid=0)", "session_opened|ana"},
	{"su(pam_unix)[1]: session opened for user root by ana(uid=500)", "su|ana|root"},
	{"su[1]: Successful su for root by ana", "su|ana|root"},
	{"sudo: ana :  PWD=/ ; USER=root ; COMMAND=/bin/sh -c a#012b", "sudo|ana|root|/bin/sh -c a\nb"},
	{"dropbear[1]: Auth succeeded with blank password for 'root' from 192.0.2.7:4000", "login|root|192.0.2.7|4000|none"},
	{"dropbear[1]: Login attempt for nonexistent user", "unknown_user|unknown"},
	{"login[1]: LOGIN ON pts/0 BY ana FROM 192.0.2.7", "login|ana|192.0.2.7|pts/0"},
	{"login[1]: ROOT LOGIN  on '/dev/pts/0' from '192.0.2.7'", "login|root|192.0.2.7|pts/0"},
	{"login[1]: root login on 'tty1'", "login|root|tty1"},
	{"login[1]: FAILED LOGIN 1 FROM 192.0.2.7 FOR root, Authentication failure", "login_failed|root|192.0.2.7"},
	{"login[1]: FAILED LOGIN (1) on '/dev/pts/0' from '192.0.2.7' FOR 'root', Authentication failure", "login_failed|root|192.0.2.7"},
	{"login[1]: invalid password for 'root' on 'pts/0' from '192.0.2.7'", "login_failed|root|192.0.2.7"},
	{"crond[1]: crond: USER root pid  12 cmd id", "cron_job|root|id"},
	{"snoopy[1]: [uid:0 sid:4 tty:/dev/pts/0 cwd:/ filename:/bin/ls]: ls -l", "exec|pts/0|/bin/ls|ls -l"},
	{"sshd[1]: \x1b[0;1;31merror: PAM: Authentication failure for ana from 192.0.2.7\x1b[0m", "login_failed|ana|192.0.2.7|keyboard-interactive/pam"},
	{"logger: Accepted password for ana from 192.0.2.7 port 4000 ssh2", ""},
}

func meaningOf(t *testing.T, line string) string {
	records, _ := parseLines(t, "Mar  4 10:00:01 h "+line)
	r := records[0]
	fields := []string{string(r.Action), r.User, r.As, r.Source, fmt.Sprint(r.SourcePort), r.Method, r.Terminal, r.Name, r.Command}
	if r.UnknownUser {
		fields = append(fields, "unknown")
	}
	return strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" || field == "0" }), "|")
}

func TestMessages(t *testing.T) {
	for _, m := range messages {
		assert.Equal(t, m.meaning, meaningOf(t, m.line), m.line)
	}
}

func TestSSHDSessionMeansTheSameAsSSHD(t *testing.T) {
	for _, m := range messages {
		if rest, ok := strings.CutPrefix(m.line, "sshd["); ok {
			assert.Equal(t, m.meaning, meaningOf(t, "sshd-session["+rest))
		}
	}
}

func TestAClientCannotForgeItsSource(t *testing.T) {
	const forged, actual = " from 203.0.113.9 port 1", " from 192.0.2.7 port 4000"
	for line, want := range map[string]string{
		"sshd: Failed password for invalid user x" + forged + " ssh2" + actual + " ssh2":                     "login_failed|x" + forged + " ssh2|192.0.2.7|4000|password|unknown",
		"sshd: Invalid user x" + forged + actual:                                                             "unknown_user|x" + forged + "|192.0.2.7|4000|unknown",
		"sshd: Failed publickey for ana" + actual + " ssh2: RSA-CERT SHA256:a ID x" + forged:                 "login_failed|ana|192.0.2.7|4000|publickey|SHA256:a",
		"sshd: Failed publickey for invalid user x" + actual + " ssh2: RSA-CERT SHA256:a ID x" + forged:      "login_failed|x" + actual + " ssh2: RSA-CERT SHA256:a ID x|publickey|unknown",
		`sshd: Accepted certificate ID "x for root` + forged + `"`:                                           "",
		"dropbear: Bad password attempt for 'x' from 203.0.113.9:1' from 192.0.2.7:4000":                     "login_failed|x' from 203.0.113.9:1|192.0.2.7|4000|password",
		"login: FAILED LOGIN 1 FROM tty1 FOR password changed for root, User not known to the authenticator": "login_failed|password changed for root",
	} {
		assert.Equal(t, want, meaningOf(t, line))
	}
}
