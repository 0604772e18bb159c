package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// A login touches these whoever it is.
var bookkeeping = regexp.MustCompile(`(_history|/\.(viminfo|lesshst|Xauthority|sudo_as_admin_successful)|^/etc/(g?shadow|passwd|group|subuid|subgid)-?|^/etc/ld\.so\.cache|\.log)$`)

var intruderFiles = &Rule{
	Name: "intruder_files", Agent: "disk", Stage: finding.Execution, Technique: "T1105",
	Looks: "Other files that changed while the intruder was logged in, or that the intruder's files refer to",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		files := slices.Clone(h.OwnFiles())
		for _, file := range h.Under("/etc") {
			if file.Readable() && h.Packages.Owner(file.Path) != nil {
				files = append(files, file)
			}
		}
		files = append(files, tuckedAway(h, known)...)
		return collect(files, func(file *evidence.File) *Trace {
			if !duringIntrusion(h, file) && !known.Values[file.Path] || known.Reported[file.Path] || bookkeeping.MatchString(file.Path) || h.Origin(file) == facts.Stock && h.Packages.Owner(file.Path) != nil {
				return nil
			}
			if isFromSkeleton(h, file) {
				return nil
			}
			t := fileTrace(h, file, shell.Trivial, "File written: %s", file.Path).say("Its size is %s.", facts.Size(file.Size))
			switch {
			case h.Kind(file) == config.KnownHosts:
				t.Title = "A new SSH server was contacted, by " + file.Path
				if lines := config.Lines(h.Text(file)); len(lines) > 0 {
					t.line(file, lines[len(lines)-1]).remote(knownHost(lines[len(lines)-1].Text)...)
				}
				t.as(finding.Lateral, "T1021.004")
			case firewallRules.MatchString(file.Path):
				t.as(finding.Evasion, "T1686").Title = "Firewall rules changed: " + file.Path
			case strings.HasPrefix(file.Path, "/etc/audit/"):
				t.as(finding.Evasion, "T1685.004").Title = "Audit settings changed: " + file.Path
			case h.IsProgram(file):
				t.hash(file).malware().Title = "Program written: " + file.Path
			}
			return t
		})
	},
}

// isFromSkeleton is true of what every new account is given.
func isFromSkeleton(h *facts.Host, file *evidence.File) bool {
	original := h.Stat("/etc/skel/" + file.Name())
	return original != nil && original != file && original.Size == file.Size && h.Text(original) == h.Text(file)
}

var firewallRules = regexp.MustCompile(`^/etc/(nftables|iptables/|ufw/|firewalld/|sysconfig/(ip6?|nf)tables)`)

// knownHost is empty for a hashed entry.
func knownHost(line string) []string {
	name := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t,[]", r) })
	if len(name) == 0 || strings.ContainsAny(name[0], "|@*") {
		return nil
	}
	return name[:1]
}

// tuckedAway lists files in caches and daemons' folders that a command wrote, that are programs, or that the intruder's files name.
func tuckedAway(h *facts.Host, known *Intrusion) (files []*evidence.File) {
	for _, file := range h.Files() {
		if file.Mode.IsRegular() && !file.Loose() && h.Packages.Owner(file.Path) == nil && !h.IsOwnFile(file) && !facts.IsLog(file.Path) &&
			(known.Values[file.Path] || h.System.WasWritten(file.Path) || duringIntrusion(h, file) && !inCrowd(h, file) && (file.Mode&0o111 != 0 || isTakenHome(h, known, file))) {
			files = append(files, file)
		}
	}
	return files
}

func duringIntrusion(h *facts.Host, file *evidence.File) bool {
	return slices.ContainsFunc(h.System.OpenAt(h.Changed(file)), func(login *facts.Login) bool { return login.Trust == facts.Intruder })
}

// isTakenHome is for a daemon whose home is among the daemons' folders.
func isTakenHome(h *facts.Host, known *Intrusion, file *evidence.File) bool {
	return slices.ContainsFunc(known.Logins, func(login *facts.Login) bool {
		account := h.Account(login.User)
		return login.User == h.Owner(file) && account != nil && strings.HasPrefix(file.Path, account.Home+"/")
	})
}
