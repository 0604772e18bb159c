package sigma

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// logSource is what a rule says that it is for.
type logSource struct{ Product, Category, Service string }

func (l logSource) normal() logSource {
	plain := func(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
	return logSource{plain(l.Product), plain(l.Category), plain(l.Service)}
}

func (l logSource) String() string {
	return strings.Join(slices.DeleteFunc([]string{l.Product, l.Category, l.Service}, func(word string) bool { return word == "" }), "/")
}

func (l logSource) covers(other logSource) bool {
	agree := func(own, others string) bool { return own == "" || own == others }
	return agree(l.Product, other.Product) && agree(l.Category, other.Category) && agree(l.Service, other.Service)
}

var (
	linuxCategories = map[string]*kind{
		"process_creation": processes, "network_connection": connections, "file_event": writtenFiles, "file_delete": deletedFiles,
	}
	// These are the same whichever product wrote them.
	generalCategories = map[string]*kind{"webserver": webRequests, "proxy": proxyRequests, "dns": lookups}
	linuxServices     = map[string]services{
		"": anyService, "syslog": ofSyslog, "auth": ofAuth, "sshd": ofSSH, "sudo": ofSudo, "cron": ofCron,
		"clamav": ofClamAV, "vsftpd": ofVsftpd, "guacamole": ofGuacamole,
	}
	webServers = map[string]services{"apache": ofApache, "nginx": ofNginx}
)

func (l logSource) resolve() (*kind, services, error) {
	onLinux := l.Product == "linux" || l.Product == ""
	switch {
	case l == logSource{}:
		return nil, 0, errors.New("it has no logsource")
	case l.Product == "zeek" && l.Service != "":
		return zeekKind(l.Service), anyService, nil
	case l.Service == "" && onLinux && linuxCategories[l.Category] != nil:
		return linuxCategories[l.Category], anyService, nil
	case l.Service == "" && (onLinux || webServers[l.Product] != 0) && generalCategories[l.Category] != nil:
		return generalCategories[l.Category], anyService, nil
	case l.Category != "":
	case onLinux && l.Service == "auditd":
		return auditLines, anyService, nil
	case onLinux && linuxServices[l.Service] != 0:
		return messages, linuxServices[l.Service], nil
	case onLinux && webServers[l.Service] != 0:
		return webErrors, webServers[l.Service], nil
	case webServers[l.Product] != 0 && (l.Service == "" || l.Service == "error"):
		return webErrors, webServers[l.Product], nil
	}
	return nil, 0, fmt.Errorf("the log source %s is not read", l)
}

// services is a set of the log sources that share one kind of event.
type services uint16

const (
	anyService services = 1 << iota
	ofSyslog
	ofAuth
	ofSSH
	ofSudo
	ofCron
	ofClamAV
	ofVsftpd
	ofGuacamole
	ofApache
	ofNginx
	serviceCount = iota
)

func (s services) first() int { return bits.TrailingZeros16(uint16(s)) }

func (s services) countIn(counts *[serviceCount]int) {
	for ; s != 0; s &= s - 1 {
		counts[s.first()]++
	}
}

func servicesOfProgram(program string) services {
	switch program {
	case "sshd", "sshd-session", "sshd-auth":
		return ofSSH | ofAuth
	case "sudo", "sudo-rs":
		return ofSudo | ofAuth
	case "su", "login", "pkexec", "polkitd", "systemd-logind", "passwd", "chpasswd", "useradd", "usermod", "userdel", "groupadd", "gpasswd":
		return ofAuth
	case "cron", "CRON", "crond", "CROND", "crontab", "anacron", "/usr/sbin/cron", "/USR/SBIN/CRON":
		return ofCron
	case "clamd", "clamscan", "clamdscan", "clamonacc", "freshclam", "clamav-milter", "clamav":
		return ofClamAV
	case "vsftpd":
		return ofVsftpd
	case "guacd", "guacamole":
		return ofGuacamole
	}
	return 0
}

var (
	authLog = regexp.MustCompile(`^(auth\.log|secure)\b`)
	cronLog = regexp.MustCompile(`^cron\b`)
)

// servicesOfFile gives those that all the messages of a record's file belong to.
func servicesOfFile(r *artifact.Record) services {
	switch name := strings.ToLower(r.File.Name()); {
	case authLog.MatchString(name):
		return ofAuth
	case cronLog.MatchString(name):
		return ofCron
	}
	return 0
}

// servicesOfFacility is for the journal, which keeps all facilities in one file.
func servicesOfFacility(r *artifact.Record) services {
	switch r.Field("syslog_facility") {
	case "4", "10":
		return ofAuth
	case "9":
		return ofCron
	}
	return 0
}
