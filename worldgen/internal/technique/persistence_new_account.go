package technique

import (
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var newAccount = &Technique{
	Name: "new_account", Stage: stage.Persistence, ID: "T1136.001", Needs: Root,
	Twin: "An account for a new colleague or a job",
	Variations: []Variation{
		{Is: "useradd, with sudo, and used later", Touches: "accounts", Do: addUser},
		{Is: "a second uid 0, written by hand", Touches: "accounts", Do: func(a *Act) {
			account := &sim.Account{Name: a.Host.NewUserName(a.Stream), Home: "/var/tmp", Shell: "/bin/bash"}
			if !a.Hostile {
				account.UID, account.GID = 1100, 65534
			}
			a.extend("/etc/passwd", 0o644, account.PasswdLine())
			a.extend("/etc/shadow", 0o640, sim.ShadowLine(account.Name, a.Host.PasswordHash(a.Stream), a.Session.Now))
			a.trace(Account, account.Name)
		}},
		{Is: "a system account given a shell and a password", ID: "T1098", Touches: "accounts", Do: func(a *Act) {
			name := a.Of("lp", "games", "mail", "daemon")
			at, passwd := a.run("usermod -s /bin/bash "+name), a.Host.File("/etc/passwd").Text
			start := strings.Index(passwd, "\n"+name+":")
			a.Host.Auth.Say(at, "usermod", "change user '", name, "' shell from '", sim.NoLogin, "' to '/bin/bash'")
			a.replaceAccountFile("/etc/passwd", at, passwd[:start]+strings.Replace(passwd[start:], sim.NoLogin, "/bin/bash", 1), name+":x:")

			at, hashed := a.run("passwd "+name), "\n"+name+":"+a.Host.PasswordHash(a.Stream)
			a.Host.Auth.Say(at, "passwd", "pam_unix(passwd:chauthtok): password changed for ", name)
			a.replaceAccountFile("/etc/shadow", at, strings.Replace(a.Host.File("/etc/shadow").Text, "\n"+name+":*", hashed, 1), hashed[1:])
			a.trace(Account, name)
		}},
	},
}

func addUser(a *Act) {
	name, id, admins := a.Host.NewUserName(a.Stream), 1000+len(a.Host.Staff), a.Host.Distro.AdminGroup
	account := &sim.Account{Name: name, UID: id, GID: id, Home: "/home/" + name, Shell: "/bin/bash", Admin: true}
	flags, expiry := "", ""
	if a.Tidy {
		ends := ContractEnd(a.Host)
		flags, expiry = "-e "+a.Host.Zone.Format(ends, time.DateOnly)+" ", strconv.Itoa(int(ends/sim.Day))
	}
	at, number := a.run("useradd -m "+flags+"-s /bin/bash -G "+admins+" "+name), strconv.Itoa(id)
	a.Host.Auth.Say(at, "useradd", "new group: name=", name, ", GID=", number)
	a.Host.Auth.Say(at, "useradd", "new user: name=", name, ", UID=", number, ", GID=", number, ", home=", account.Home, ", shell=/bin/bash, from=none")
	a.Host.Auth.Say(at, "useradd", "add '", name, "' to group '", admins, "'")
	a.Host.CreateHome(account, at)

	// One command changed all three, so any of them proves it.
	text := func(file string) string { return a.Host.File(file).Text }
	passwd := a.replaceAccountFile("/etc/passwd", at, text("/etc/passwd")+account.PasswdLine(), account.PasswdLine())
	group := a.replaceAccountFile("/etc/group", at, withMember(text("/etc/group"), admins, name)+name+":x:"+number+":\n", "")
	at = a.run("passwd " + name)
	a.Host.Auth.Say(at, "passwd", "pam_unix(passwd:chauthtok): password changed for ", name)
	entry := strings.TrimSuffix(sim.ShadowLine(name, a.Host.PasswordHash(a.Stream), at), ":\n") + expiry + ":\n"
	shadow := a.replaceAccountFile("/etc/shadow", at, text("/etc/shadow")+entry, "")
	a.Traces = a.Traces[:1]
	passwd.or(group.Values...).or(shadow.Values...)
	a.optional(File, account.Home, account.Home+"/.bashrc", account.Home+a.Host.Distro.StartupFile())
	a.trace(Account, name)

	if a.Hostile && !a.Session.NoLogin {
		a.Resume = func(s *sim.Session) { s.Account, s.Key = account, nil }
	}
}
