package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var kernelThread = regexp.MustCompile(`^[.\[]*(kworker|kthread|ksoftirqd|kswapd|kdevtmpfs|khugepaged|rcu_|migration/)`)

var daemons = strings.Fields("sshd cron crond systemd init rsyslogd syslogd dbus-daemon udevd auditd agetty atd polkitd systemd-journald systemd-logind systemd-networkd systemd-resolved systemd-udevd irqbalance")

var mimicry = &Rule{
	Name: "mimicry", Agent: "disk", Stage: finding.Evasion, Technique: "T1036.005",
	Looks: "An unpackaged program that is named like a daemon or kernel thread, or is hidden among the system's files (T1564.001)",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.OwnFiles(), func(file *evidence.File) *Trace {
			borrowed := kernelThread.MatchString(file.Name()) || slices.Contains(daemons, strings.TrimLeft(file.Name(), ".")) && strings.Count(file.Path, "/") <= 6 &&
				!strings.HasPrefix(file.Path, "/usr/local/sbin/") && !strings.HasPrefix(file.Path, "/etc/") && !strings.Contains(file.Path, "/usr/sbin/")
			hidden := isHidden(file) && (isSystemPlace(file.Path) || shell.InTemp(file.Path) || strings.HasPrefix(file.Path, "/dev/")) && h.Kind(file) == "" && file.Path != "/etc/.etckeeper" &&
				!strings.HasPrefix(file.Path, "/tmp/.mount_") // a running AppImage
			if !borrowed && !hidden || !isOwn(h, file) || !h.IsProgram(file) {
				return nil
			}
			if borrowed {
				return fileTrace(h, file, shell.Odd, "Program with a borrowed name: %s", file.Path).say("It is named like a part of the system, but is not in the folder where that belongs.").hash(file).malware()
			}
			return fileTrace(h, file, shell.Odd, "Hidden program: %s", file.Path).as(finding.Evasion, "T1564.001").say("%s", provenance(h, file)).hash(file).malware()
		})
	},
}
