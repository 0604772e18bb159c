package shell

import (
	"path"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// place is a set of files that run code or grant rights, and what writing one of them means.
type place struct {
	*Behaviour
	// files matches whole paths on the host, and mounted the same below any folder.
	files, mounted *regexp.Regexp
	// runs is set if what is written there is run as commands.
	runs bool
}

const (
	libraryFolder = `(/usr(/local)?)?/lib(32|64)?(/[\w-]+-linux-[\w]+)?`
	programFolder = `(/usr)?/s?bin`
	settingsOrLib = `(/etc|/run|(/usr(/local)?)?/lib)`
	// anyHome also matches nothing, since a command may name a file from inside the home.
	anyHome = `(.*/)?`
)

func newPlace(does string, stage finding.Stage, technique string, weight Weight, files string) *place {
	return &place{
		Behaviour: &Behaviour{Does: does, Stage: stage, Technique: technique, Weight: weight},
		files:     regexp.MustCompile(`^(?:` + files + `)$`),
	}
}

func launcher(does, technique, files string) *place {
	p := newPlace(does, finding.Persistence, technique, Routine, files)
	p.runs, p.mounted = true, regexp.MustCompile(`(?:`+files+`)$`)
	return p
}

var (
	cronPlace = launcher("installs a cron job", "T1053.003", `/etc/(ana)?crontab|/etc/(cron\.(d|hourly|daily|weekly|monthly)|crontabs|periodic)/.+|/var/spool/cron/.+`)
	keysPlace = newPlace("adds an SSH key", finding.Persistence, "T1098.004", Routine, anyHome+`authorized_(keys2?|principals)|/etc/ssh/authorized_keys(\.d)?/.+`)
	sudoPlace = newPlace("changes who may act as root", finding.Escalation, "T1548.003", Routine,
		`(/usr/local)?/etc/(sudoers(\.d/.+)?|sudo\.conf|doas\.conf|doas\.d/.+)|(/etc|/usr/share|/var/lib)/polkit-1/(rules\.d|localauthority[^/]*)/.+`)
	accountsPlace = newPlace("edits the account files directly", finding.Persistence, "T1098", Routine, `/etc/(passwd|shadow|group|gshadow)`)
	preloadPlace  = newPlace("makes every program load a library", finding.Persistence, "T1574.006", Odd, `/etc/ld\.so\.preload`)
)

// places has the narrower first, since the first that matches is taken.
var places = []*place{
	newPlace("replaces a PAM module that checks passwords", finding.Credentials, "T1556.003", Grave, libraryFolder+`/security/pam_(unix|deny|permit|rootok|succeed_if)\.so`),
	newPlace("installs a PAM module", finding.Credentials, "T1556.003", Odd, libraryFolder+`/security/[^/]+\.so`),
	newPlace("changes how logins are checked", finding.Credentials, "T1556.003", Routine, `/etc/(pam\.conf|pam\.d/.+|nsswitch\.conf)`),
	preloadPlace,
	newPlace("replaces a library that logins depend on", finding.Persistence, "T1554", Odd,
		libraryFolder+`/(ld-linux[\w-]*|lib(c|pam|crypt|keyutils|selinux|audit|nss_(files|compat|dns)))(-[\d.]+)?\.so[.\d]*`),
	newPlace("replaces a program that logs people in or lists what is running", finding.Persistence, "T1554", Odd,
		programFolder+`/(sshd?|scp|login|su|sudo|passwd|unix_chkpwd|nologin|false|crond?|bash|dash|ps|top|pstree|ls|find|lsof|netstat|ss|w|who|last)|/usr/lib(exec)?/openssh/sshd-[a-z]+`),
	newPlace("installs a system program or library by hand", finding.Persistence, "T1554", Routine, programFolder+`/[^/]+|(/usr)?/lib(32|64)?(/[\w-]+-linux-[\w]+)?/[^/]+\.so[.\d]*`),
	newPlace("changes where libraries are found", finding.Persistence, "T1574.006", Routine, `/etc/ld\.so\.conf(\.d/.+)?`),
	newPlace("makes the kernel start a program", finding.Escalation, "T1611", Odd, `/proc/sys/kernel/modprobe|/.+/release_agent`),
	sudoPlace, accountsPlace, keysPlace, cronPlace,
	newPlace("changes who may log in from elsewhere", finding.Persistence, "T1098", Routine, `/etc/ssh/sshd_config(\.d/.+)?|/etc/(ssh/)?s?hosts\.equiv|`+anyHome+`\.[rs]hosts`),
	launcher("installs a systemd unit", "T1543.002", `(`+settingsOrLib+`|`+anyHome+`\.(config|local/share))/systemd/(system|user)(-generators)?/.+`),
	launcher("changes what a shell runs when it starts", "T1546.004",
		`/etc/(profile(\.d/.+)?|bash\.bashrc|bashrc|environment|zsh/z[^/]+|ssh/sshrc)|`+anyHome+`\.(bashrc|bash_(profile|login|logout|aliases)|profile|zshrc|zshenv|zprofile|zlogin|ssh/rc)`),
	launcher("changes what runs at boot or login", "T1037",
		`/etc/((rc\.d/)?(rc\.local|init\.d/.+|rc[0-6S]\.d/.+)|inittab|(update-motd\.d|local\.d|xdg/autostart|NetworkManager/dispatcher\.d|network/if-[a-z-]+\.d)/.+)|`+anyHome+`\.config/autostart/.+`),
	launcher("installs a udev rule", "T1546.017", settingsOrLib+`/udev/rules\.d/.+`),
	launcher("changes the package manager's hooks", "T1546.016", `/etc/(apt/apt\.conf(\.d/.+)?|dpkg/dpkg\.cfg\.d/.+|(dnf|yum)/(plugins|post-actions)/.+)`),
	launcher("installs a Python start-up hook", "T1546.018", `.*/(site|dist)-packages/[^/]+\.pth|.*/(site|user)customize\.py`),
	launcher("changes which kernel modules load", "T1547.006", `/etc/modules|`+settingsOrLib+`/(modules-load|modprobe)\.d/.+|(/usr)?/lib/modules/.+\.ko(\.\w+)?`),
	launcher("changes a setting that can start a program", "T1546",
		`/proc/sys/kernel/(core_pattern|hotplug)|/sys/kernel/uevent_helper|/etc/(aliases|inetd\.conf|(logrotate\.d|xinetd\.d|supervisor/conf\.d|supervisord\.d|fail2ban/action\.d|incron\.d)/.+)|`+anyHome+`\.(forward|git/hooks/[a-z-]+)`),
}

// placeClues spare most paths the patterns.
var placeClues = strings.Fields("/etc/ bin/ /lib /spool/cron /proc/sys/ /sys/kernel/ /run/ /polkit-1/ /. authorized_ release_agent .pth customize.py")

func mayBePlace(name string) bool {
	return strings.HasPrefix(name, ".") || containsAny(name, placeClues)
}

// PlaceOf says what it means to write a file by hand. It is nil for an ordinary path. Package managers
// and the tools that keep accounts write the same files in their daily work: the caller must allow for that.
func PlaceOf(name string) *Behaviour {
	if p := placeOf(name); p != nil {
		return p.Behaviour
	}
	return nil
}

func placeOf(name string) *place {
	if !mayBePlace(name) {
		return nil
	}
	name = path.Clean(name)
	for _, p := range places {
		if p.files.MatchString(name) {
			return p
		}
	}
	return nil
}

// launcherAt also knows a place below another root, which is how a container sees its host.
func launcherAt(name string) *place {
	if !mayBePlace(name) {
		return nil
	}
	for _, p := range places {
		if p.runs && p.mounted.MatchString(name) {
			return p
		}
	}
	return nil
}

func placesWritten(calls []*call) (found []*Behaviour) {
	for _, c := range calls {
		if c.installsCrontab() {
			found = append(found, cronPlace.Behaviour)
		}
		for _, name := range c.targets {
			if behaviour := PlaceOf(name); behaviour != nil {
				found = append(found, behaviour)
			}
		}
	}
	return found
}

func (c *call) installsCrontab() bool { return c.is("crontab") && !c.flag("lr") }
