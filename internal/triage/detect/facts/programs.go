package facts

import (
	"regexp"
	"slices"
)

// Programs that say something about their descendants, by the last part of their path or their unit's name.
var (
	webServer          = regexp.MustCompile(`^(apache2?|httpd|nginx|lighttpd|caddy|l(ite)?speed|lsphp|php[\d.]*-?(fpm|cgi)[\d.]*|fcgiwrap|uwsgi(-core)?|gunicorn\d?|tomcat\d*|jetty\d*|puma|unicorn)$`)
	otherServer        = regexp.MustCompile(`^(redis(-server)?|valkey(-server)?|mysqld?|postgres(ql)?|postmaster|mariadbd?|mongod|memcached|elasticsearch|solr|activemq|vsftpd|proftpd|pure-ftpd|named|distccd|unrealircd|cups-browsed)$`)
	applicationRuntime = regexp.MustCompile(`^(java|node(js)?|dotnet)$`)
	scheduler          = regexp.MustCompile(`^(cron|crond|CRON|anacron|atd|fcron)$`)
	containerRuntime   = regexp.MustCompile(`^((docker-)?containerd-shim.*|conmon|runc|crun|lxc-start|systemd-nspawn)$`)
	loginServer        = regexp.MustCompile(`^(sshd|sshd-session|dropbear|login|in\.telnetd)$`)
	packageManager     = regexp.MustCompile(`^(dpkg(-\w+)?|apt|apt-get|aptitude|unattended-upgrades?|rpm|dnf-?\d?|yum|zypper|pacman|apk|snapd|packagekitd|debootstrap)$`)
)

var serverAccounts = []string{"redis", "valkey", "mysql", "postgres", "mongodb", "memcache", "elasticsearch", "solr", "activemq", "confluence", "jira", "ftp"}

func isServer(name string) bool { return webServer.MatchString(name) || otherServer.MatchString(name) }

func isServerAccount(name string) bool {
	return isWebAccount(name) || slices.Contains(serverAccounts, name)
}

// isWebAccount also knows the fixed uids of www-data and apache, for a log that came without /etc/passwd.
func isWebAccount(name string) bool {
	return slices.Contains(webAccounts, name) || name == "33" || name == "48"
}

// UnderPackageManager reports whether a package manager started the process, or is the process.
func (p *Process) UnderPackageManager() bool {
	for ancestor := range p.Lineage() {
		if ancestor.role().installs && ancestor.IsSystemProgram() {
			return true
		}
	}
	return false
}

// systemFolder holds what only root can have put there. The store of Nix, and snaps, count too.
var systemFolder = regexp.MustCompile(`^/(usr|s?bin|lib(64)?|snap|nix/store)/`)

// IsSystemProgram reports whether its name can be believed, since anyone can call their own program "sudo" or "dpkg".
func (p *Process) IsSystemProgram() bool { return systemFolder.MatchString(p.Program) }

// IsDaemon reports whether its program is one that starts others on request or on a schedule.
func (p *Process) IsDaemon() bool {
	role := p.role()
	return role.serves || role.schedules || role.runsContainers || role.logsIn
}

// role is what a process's program is known as.
type role struct {
	serves, schedules, runsContainers, logsIn, installs bool
}

func (p *Process) role() role {
	if p.knownRole == nil {
		p.knownRole = new(roleOf(p.Name()))
	}
	return *p.knownRole
}

func roleOf(name string) role {
	return role{
		serves:         isServer(name),
		schedules:      scheduler.MatchString(name),
		runsContainers: containerRuntime.MatchString(name),
		logsIn:         loginServer.MatchString(name),
		installs:       packageManager.MatchString(name),
	}
}
