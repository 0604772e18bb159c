package rules

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var grantedRights = &Rule{
	Name: "granted_rights", Agent: "disk", Stage: finding.Escalation, Technique: "T1548",
	Looks: "Rights granted through polkit, NFS exports, `.rhosts`, `capability.conf`, the library path or an unpackaged NSS module, and loose permissions on files that protect root",
	Find: func(h *facts.Host) []*Trace {
		return slices.Concat(grantingLines(h), polkitRules(h), nameServices(h), openModes(h))
	},
}

type grantingLine struct {
	line    *regexp.Regexp
	weight  shell.Weight
	meaning string
}

// grantingFiles has, for each file, the heavier lines first. A ~ stands for every account's home.
var grantingFiles = []struct {
	names string
	lines []grantingLine
}{
	{"/etc/exports /etc/exports.d", []grantingLine{
		{regexp.MustCompile(`^"?/(etc|root|usr|bin)?/?"?\s+(.*\s)?(\*|0\.0\.0\.0/0)?\([^)]*(rw[^)]*no_root_squash|no_root_squash[^)]*rw)`), shell.Odd, "It lets root on any machine write the system's files over NFS."},
		{regexp.MustCompile(`no_root_squash`), shell.Routine, "It lets root on another machine act as root in a shared folder."},
	}},
	{"/etc/hosts.equiv /etc/ssh/shosts.equiv ~/.rhosts ~/.shosts", []grantingLine{
		{regexp.MustCompile(`^\+(\s|$)`), shell.Odd, "It trusts every machine to log in without a password."},
		{regexp.MustCompile(`^[^-]`), shell.Routine, "It trusts another machine to log in without a password."},
	}},
	{"/root/.k5login /etc/ssh/auth_principals/root /root/.ssh/authorized_principals", []grantingLine{
		{regexp.MustCompile(`.`), shell.Routine, "It names who may log in as root with a ticket or a certificate."},
	}},
	{"/etc/security/capability.conf", []grantingLine{
		{regexp.MustCompile(`(?i)(^|[,^])(all|cap_(setuid|sys_admin|sys_module|sys_ptrace|dac_override|dac_read_search|chown|fowner))[,\s]`), shell.Odd, "It gives an account capabilities that are as good as root."},
	}},
	{"/etc/ld.so.conf /etc/ld.so.conf.d", []grantingLine{
		{regexp.MustCompile(`^(include\s+)?(/tmp|/var/tmp|/dev/shm)(/|$)`), shell.Odd, "It makes every program look for libraries in a folder that anyone can write to."},
	}},
	{"/etc/sudo.conf", []grantingLine{
		{regexp.MustCompile(`^Plugin\s+\S+\s+(/tmp/|/var/tmp/|/dev/|/home/|\S*/\.)`), shell.Odd, "It makes sudo load a plugin from an unusual place."},
	}},
}

func grantingLines(h *facts.Host) (traces []*Trace) {
	for _, kind := range grantingFiles {
		for _, file := range unexplained(h, inEveryHome(h, strings.Fields(kind.names))...) {
			t := rightsTrace(h, file)
			for _, line := range config.Lines(h.Text(file)) {
				if i := slices.IndexFunc(kind.lines, func(g grantingLine) bool { return g.line.MatchString(line.Text) }); i >= 0 {
					t.raise(kind.lines[i].weight).say("%s", kind.lines[i].meaning).line(file, line)
				}
			}
			if len(t.Marks) > 0 {
				traces = append(traces, t)
			}
		}
	}
	return traces
}

func rightsTrace(h *facts.Host, file *evidence.File) *Trace {
	return fileTrace(h, file, shell.Routine, "Setting that grants rights: %s", file.Path).say("%s", provenance(h, file))
}

func inEveryHome(h *facts.Host, names []string) (all []string) {
	for _, name := range names {
		rest, inHome := strings.CutPrefix(name, "~")
		if !inHome {
			all = append(all, name)
			continue
		}
		for _, account := range h.Accounts() {
			all = append(all, strings.TrimSuffix(account.Home, "/")+rest)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// unexplained is filesAt, without those that are as a package left them.
func unexplained(h *facts.Host, names ...string) []*evidence.File {
	return slices.DeleteFunc(filesAt(h, names...), func(file *evidence.File) bool { return h.Origin(file) == facts.Stock })
}

var (
	polkitAllows = regexp.MustCompile(`polkit\.Result\.YES|return\s+["']yes["']|(?m:^Result(Any|Inactive|Active)\s*=\s*yes)`)
	// polkitGivesRoot is for every action, or one of those that run a command as root.
	polkitGivesRoot = regexp.MustCompile(`(?m)^Action\s*=\s*\*\s*$|policykit\.exec|systemd1\.manage-unit`)
	polkitNarrows   = regexp.MustCompile(`\baction\.lookup\b`)
	polkitNamesSome = regexp.MustCompile(`(?m)\bsubject\.\w|^Identity\s*=\s*unix-\w+:[^*]`)
	polkitComment   = regexp.MustCompile(`(?m)^\s*(//|#).*`)
)

func polkitRules(h *facts.Host) []*Trace {
	folders := []string{"/etc/polkit-1/rules.d", "/usr/share/polkit-1/rules.d"}
	for _, folder := range slices.Concat(h.List("/etc/polkit-1/localauthority"), h.List("/var/lib/polkit-1/localauthority")) {
		folders = append(folders, folder.Path)
	}
	return collect(unexplained(h, folders...), func(file *evidence.File) *Trace {
		text := polkitComment.ReplaceAllStringFunc(h.Text(file), func(comment string) string { return strings.Repeat(" ", len(comment)) })
		at := polkitAllows.FindStringIndex(text)
		isForAnyAction := !strings.Contains(text, "action.") && !strings.Contains(text, "Action")
		if at == nil || !isForAnyAction && !polkitGivesRoot.MatchString(text) || polkitNarrows.MatchString(text) {
			return nil
		}
		t := rightsTrace(h, file).say("It tells polkit to allow commands as root without a password.").cite(facts.Around(file, h.Text(file), at[0]))
		if !polkitNamesSome.MatchString(text) {
			t.raise(shell.Odd).say("That applies to every account.")
		}
		return t
	})
}

// nameServices finds a library that nsswitch.conf loads into every program that looks a name up.
func nameServices(h *facts.Host) []*Trace {
	return collect(unexplained(h, "/etc/nsswitch.conf"), func(file *evidence.File) *Trace {
		libraries := map[string]*evidence.File{}
		for _, own := range h.OwnFiles() {
			if rest, found := strings.CutPrefix(own.Name(), "libnss_"); found && isSystemPlace(own.Path) && isOwn(h, own) {
				service, _, _ := strings.Cut(rest, ".so")
				libraries[service] = own
			}
		}
		t := rightsTrace(h, file).raise(shell.Odd).as(finding.Credentials, "T1556")
		for _, line := range config.Lines(h.Text(file)) {
			_, services, _ := strings.Cut(line.Text, ":")
			services, _, _ = strings.Cut(services, "#")
			for service := range strings.FieldsSeq(services) {
				if library := libraries[service]; library != nil {
					t.say("It makes the system look up names, such as accounts or hosts, with %s, which no package owns.", library.Path).line(file, line).path(library.Path).hash(library)
				}
			}
		}
		if len(t.Marks) == 0 {
			return nil
		}
		return t
	})
}

const (
	anyoneReads  fs.FileMode = 0o004
	anyoneWrites fs.FileMode = 0o002
)

// guardsOfRoot are the files, and the folders with their files, that give root to whoever can write them.
var guardsOfRoot = strings.Fields(`/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/sudoers.d /etc/doas.conf /etc/pam.d /etc/ld.so.preload /etc/ld.so.conf.d
	/etc/crontab /etc/cron.d /etc/cron.hourly /etc/cron.daily /etc/systemd/system /etc/profile /etc/profile.d /etc/ssh/sshd_config`)

func openModes(h *facts.Host) []*Trace {
	if !keepsModes(h) {
		return nil
	}
	files := filesAt(h, guardsOfRoot...)
	for _, name := range guardsOfRoot {
		if folder := h.Stat(name); folder != nil && folder.Mode.IsDir() {
			files = append(files, folder)
		}
	}
	return collect(files, func(file *evidence.File) *Trace {
		var t *Trace
		switch {
		case file.Mode&anyoneWrites != 0:
			t = fileTrace(h, file, shell.Odd, "Anyone can write %s", file.Path).say("Whoever writes there can become root.")
		case file.Mode&anyoneReads != 0 && file.Path == "/etc/shadow":
			t = fileTrace(h, file, shell.Odd, "Anyone can read %s", file.Path).say("It holds the password hashes.")
		default:
			return nil
		}
		t.Victims = true
		if file.Changed.IsZero() {
			t.At = time.Time{} // a change of mode leaves the other times alone
		}
		return t.as(finding.Escalation, "T1222.002")
	})
}

// keepsModes tells a host's own modes from those of a copy, which gives every file the same or opens them all to be read.
func keepsModes(h *facts.Host) bool {
	isClosed := func(file *evidence.File) bool {
		return file.Mode.IsRegular() && file.UID == 0 && file.Mode&anyoneReads == 0
	}
	return slices.ContainsFunc(h.List("/etc"), isClosed)
}
