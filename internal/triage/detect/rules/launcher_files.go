package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// reach says how sure it is that the commands in a file are run.
type reach int

const (
	notSettings reach = iota
	// byName files are named like settings, but may be any program's data.
	byName
	// byFolder files are where settings are kept.
	byFolder
	// byProgram files belong to a program that is known to run the commands in them.
	byProgram
)

const (
	maxSettingsFiles = 20_000
	maxSettingsBytes = 128 << 20
	// Larger files that only their name marks are data.
	maxNamedSize = 256 << 10
)

var knownLaunchers = regexp.MustCompile(`^(/usr/local)?/etc/(logrotate\.|rsyslog\.|syslog-ng/|x?inetd\.|supervisor|sysctl\.|ssh/ssh_config|(mail/|postfix/)?aliases$|postfix/master\.cf|` +
	`fail2ban/action\.d/|inittab$|init/|incron\.d/|xdg/autostart/|X11/|NetworkManager/|network/interfaces|dhcp/|ppp/|wireguard/|openvpn/|kernel/|monit|acpi/|pm/|sv/|` +
	`gitconfig$|vim/|vimrc$|tmux\.conf$|snmp/|binfmt\.d/|request-key\.|audit/plugins\.d/|default/|sysconfig/)|^/var/spool/incron/|/dbus-1/(system-)?services/|` +
	`/\.(git/(config|hooks/[a-z-]+)|gitconfig|ssh/config|forward|procmailrc|g?vimrc|exrc|emacs|tmux\.conf|screenrc|xinitrc|xsession(rc)?|xprofile|gdbinit)$|` +
	`/\.config/(nvim/init\.|git/config)|/(docker-)?compose[\w.-]*\.ya?ml$`)

// notLaunchers are documents, examples, records of what was done, and the rules of security tools.
var notLaunchers = regexp.MustCompile(`(?i)/(docs?|man|examples?|samples?|tests?|testdata|fixtures|wordlists|payloads|signatures|ruleset|atomics|[\w-]+-templates|` +
	`falco|sigma|yara|suricata|snort|modsecurity[\w.-]*|[\w-]*crs|clamav|rkhunter|apparmor\.d|selinux|ssl|pki|alternatives|\.mozilla|chromium|google-chrome|trash)/|` +
	`(readme|changelog|license|history|hst|viminfo|known_hosts|motd|issue)[^/]*$|\.(md|rst|txt|adoc|html?|log|sample|example|dist|yara?|sig|pem|crt|pub|swp|jsonl)$`)

var settingsEndings = strings.Fields(".conf .config .cfg .cnf .cf .ini .yml .yaml .json .toml .xml .properties .env .desktop .service .ovpn .hcl")

func reachOf(h *facts.Host, file *evidence.File) reach {
	name := file.Path
	inFolder := strings.HasPrefix(name, "/etc/") || strings.HasPrefix(name, "/usr/local/etc/") || isDotSetting(h, file)
	named := slices.Contains(settingsEndings, strings.ToLower(path.Ext(name)))
	repository, inGit, isGits := strings.Cut(name, "/.git/")
	switch {
	case isGits && (facts.IsBulk(repository+"/") || inGit != "config" && !strings.HasPrefix(inGit, "hooks/")):
		return notSettings
	case !isGits && (facts.IsBulk(name) || !inFolder && !named && !strings.HasPrefix(name, "/var/spool/incron/")):
		return notSettings
	case !inFolder && !file.Loose() && !isOwn(h, file):
		return notSettings
	case knownLaunchers.MatchString(name):
		return byProgram
	case notLaunchers.MatchString(name):
		return notSettings
	case inFolder:
		return byFolder
	case file.Size <= maxNamedSize:
		return byName
	}
	return notSettings
}

// isDotSetting is for ~/.name, and what is near the top of such a folder.
func isDotSetting(h *facts.Host, file *evidence.File) bool {
	home, rest, hidden := strings.Cut(file.Path, "/.")
	if !hidden || strings.Count(home, "/") > 3 || strings.Count(rest, "/") > 2 || file.Size > maxNamedSize {
		return false
	}
	user := h.HomeOf(file.Path)
	return user != "" && (home == "/root" || home == "/home/"+user || h.Account(user) != nil && h.Account(user).Home == home)
}

// hasOwnRule is for the kinds whose commands another rule reads.
func hasOwnRule(kind config.Kind) bool {
	return kind != "" && kind != config.Container && kind != config.CloudRemotes
}

type settingsFile struct {
	*evidence.File
	reach reach
}

// otherSettings lists the files that may be settings and have no rule of their own, the surest first.
func otherSettings(h *facts.Host) []settingsFile {
	var files []settingsFile
	for _, file := range h.Files() {
		if !file.Mode.IsRegular() || file.Size == 0 || !file.Readable() || file.Output || hasOwnRule(h.Kind(file)) {
			continue
		}
		if r := reachOf(h, file); r != notSettings {
			files = append(files, settingsFile{file, r})
		}
	}
	slices.SortStableFunc(files, func(a, b settingsFile) int { return int(b.reach - a.reach) })
	var size int64
	for i, file := range files {
		if size += min(file.Size, config.MaxSize); i == maxSettingsFiles || size > maxSettingsBytes {
			h.Assumptions = append(h.Assumptions, fmt.Sprintf("Of %d files that may be settings, only %d were searched for commands; those in /etc and in home folders were searched first.", len(files), i))
			if file.reach > byName {
				h.Gaps |= artifact.HostFiles
			}
			return files[:i]
		}
	}
	return files
}
