package shell

import (
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var kernelChanges = []*Behaviour{
	{"loads a well-known rootkit", finding.Evasion, "T1014", Grave, func(c *call) bool {
		return c.is("insmod") && anyMatch(rootkitModule, c.args)
	}},
	{"loads a kernel module from a temporary or hidden folder", finding.Persistence, "T1547.006", Odd, func(c *call) bool {
		return c.is("insmod") && slices.ContainsFunc(c.args[:min(1, len(c.args))], isStrayModule)
	}},
	{"loads a kernel module by its path", finding.Persistence, "T1547.006", Routine, func(c *call) bool { return c.is("insmod") }},
	{"sends a signal that is used to control rootkits", finding.Evasion, "T1014", Odd, func(c *call) bool {
		return c.is("kill") && c.endsWith("0") && anyMatch(rootkitSignal, c.args)
	}},
	// Whoever writes drivers does this all day.
	{"clears the kernel's log", finding.Evasion, "T1685.006", Trivial, func(c *call) bool {
		return c.is("dmesg") && (c.flag("cC") || c.has("--clear", "--read-clear"))
	}},
}

var (
	rootkitModule = regexp.MustCompile(`(?i)(^|/)(diamorphine|reptile(_module)?|suterusu|kovid|adore-ng|rootkit)\.ko$`)
	// Sent to pid 0, one of these would only kill the sender's own group.
	rootkitSignal = regexp.MustCompile(`^-?(3[1-9]|[45]\d|6[0-4])$`)
	// installerFolder is where makeself, VMware, VirtualBox and DKMS build or unpack a driver.
	installerFolder = regexp.MustCompile(`^(/var)?/tmp/(selfgz\d+|(makeself|modconfig|vmware|vbox|dkms|nvidia)[-._]\w+)/`)
	// monitorFolder is where Falco and Sysdig keep the driver that they fetch.
	monitorFolder = regexp.MustCompile(`^/root/\.(falco|sysdig|scap)/`)
	parentFolders = regexp.MustCompile(`^(\.\./)+`)
	userFolder    = regexp.MustCompile(`/\.(config|local)/`)
)

func isStrayModule(name string) bool {
	if installerFolder.MatchString(name) || monitorFolder.MatchString(name) {
		return false
	}
	return InTemp(name) || userFolder.MatchString(name) || InHiddenFolder(parentFolders.ReplaceAllString(name, ""))
}
