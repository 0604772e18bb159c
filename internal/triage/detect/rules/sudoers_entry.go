package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxIncluded bounds the files that sudoers is followed into.
const maxIncluded = 256

var sudoersEntry = &Rule{
	Name: "sudoers_entry", Agent: "disk", Stage: finding.Escalation, Technique: "T1548.003",
	Looks: "A sudo or doas rule that no package installed, especially one for a service account or for everyone. Aliases and includes are followed",
	Find: func(h *facts.Host) []*Trace {
		files := sudoersFiles(h)
		s := sudoers{Host: h, aliases: config.Aliases{}, members: groupMembers(h), firstUse: map[string]*facts.Command{}}
		for _, file := range files {
			s.aliases.Add(h.Text(file))
		}
		for _, command := range slices.Backward(h.System.Commands) {
			if command.Action == artifact.Sudo {
				s.firstUse[command.User] = command
			}
		}
		sudo := collect(files, func(file *evidence.File) *Trace { return s.trace(file, "Sudo", config.ParseGrants(h.Text(file))) })
		doas := collect(filesAt(h, "/etc/doas.conf", "/etc/doas.d", "/usr/local/etc/doas.conf"), func(file *evidence.File) *Trace {
			return s.trace(file, "Doas", config.ParseDoas(h.Text(file)))
		})
		return append(sudo, doas...)
	},
}

func sudoersFiles(h *facts.Host) []*evidence.File {
	files := h.Settings(config.Sudoers)
	most := len(files) + maxIncluded
	for i := 0; i < len(files); i++ {
		for _, name := range config.Includes(h.Text(files[i])) {
			if !path.IsAbs(name) {
				name = path.Join(path.Dir(files[i].Path), name)
			}
			for _, file := range filesAt(h, name) {
				if h.Kind(file) == config.Sudoers || slices.Contains(files, file) {
					continue
				}
				if len(files) == most {
					h.NoteGap(artifact.HostFiles, "sudoers includes too many files, and not all were read.")
					return files
				}
				files = append(files, file)
			}
		}
	}
	return files
}

// filesAt lists the regular files that have those names, or are directly in folders that do.
func filesAt(h *facts.Host, names ...string) (files []*evidence.File) {
	for _, name := range names {
		for _, file := range append([]*evidence.File{h.Stat(name)}, h.List(name)...) {
			if file != nil && file.Mode.IsRegular() {
				files = append(files, file)
			}
		}
	}
	return files
}

func groupMembers(h *facts.Host) map[string][]string {
	members := map[string][]string{}
	for _, file := range h.Settings(config.Groups) {
		for _, group := range config.ParseGroups(h.Text(file)) {
			members[group.Name] = group.Members
		}
	}
	return members
}

// sudoers is what is needed to weigh a host's grants.
type sudoers struct {
	*facts.Host
	aliases config.Aliases
	members map[string][]string
	// firstUse has each account's first command through sudo.
	firstUse map[string]*facts.Command
}

var asksNoPassword = regexp.MustCompile(`^Defaults\s.*!\s*authenticate\b`)

func (s *sudoers) trace(file *evidence.File, program string, grants []config.Grant) *Trace {
	if s.Origin(file) == facts.Stock {
		return nil
	}
	t := fileTrace(s.Host, file, shell.Trivial, "%s rule: %s", program, file.Path).say("%s", provenance(s.Host, file))
	t.ByPackage = true
	t.Deed = "the rule was written"
	var exposed []string
	for _, grant := range grants {
		grant = s.aliases.Expand(grant)
		grant.Users = slices.DeleteFunc(grant.Users, func(user string) bool { return isDefaultGrant(user, grant) })
		if len(grant.Users) > 0 {
			exposed = append(exposed, s.weigh(t.line(file, grant.Line), grant)...)
		}
	}
	for _, line := range config.Lines(s.Text(file)) {
		if asksNoPassword.MatchString(line.Text) {
			t.raise(shell.Routine).say("It turns off the password for all who may use sudo.").line(file, line)
		}
	}
	if len(t.Marks) == 0 {
		return nil
	}
	if len(exposed) > 0 {
		s.weighExposure(t, exposed)
	}
	return t
}

// isDefaultGrant is for what distributions ship. SUSE lets everyone in with root's own password.
func isDefaultGrant(user string, grant config.Grant) bool {
	return user == "root" || !grant.NoPassword && slices.Contains([]string{"%sudo", "%wheel", "%admin", "ALL"}, user)
}

// weigh returns those whom a grant makes root and who are not people.
func (s *sudoers) weigh(t *Trace, grant config.Grant) (exposed []string) {
	what := "anything"
	if !grant.Everything {
		i := slices.IndexFunc(grant.Commands, runsAnything)
		if i < 0 {
			return nil
		}
		what = grant.Commands[i] + ", which can be used to run any command,"
	}
	if grant.NoPassword {
		what += " without a password"
	}
	t.raise(shell.Routine).say("It lets %s run %s.", facts.Some(grant.Users, 4), strings.TrimSuffix(what, ","))
	for _, user := range grant.Users {
		group, isGroup := strings.CutPrefix(user, "%")
		if user == "ALL" || s.IsService(group) {
			exposed = append(exposed, group)
		} else if isGroup {
			exposed = append(exposed, slices.DeleteFunc(slices.Clone(s.members[group]), func(member string) bool { return !s.IsService(member) })...)
		}
		if user != "ALL" && !strings.ContainsAny(user[:1], "%+#") {
			t.ioc(finding.Account, user)
		}
	}
	return exposed
}

// runsAnything is for a program that can start others, and that may be given any arguments.
func runsAnything(command string) bool {
	program := strings.TrimSuffix(command, " *")
	return !strings.Contains(program, " ") && (shell.GivesShell(path.Base(program)) || path.Base(program) == "su")
}

// weighExposure calls a rule for a daemon a weakness. It is more only where the logs can tell who wrote it, or show a server using it.
func (s *sudoers) weighExposure(t *Trace, exposed []string) {
	t.say("%s is not a person's account, so this is a weakness: whoever can run a command as that account can become root.", exposed[0])
	t.say("Narrow or remove the rule, whoever wrote it.")
	t.Weakness = true
	for _, user := range exposed {
		if use := s.firstUse[user]; use != nil && s.isServersUse(use) {
			t.raise(shell.Odd).say("%s has used it, first for %s.", user, brief(use.Text)).cite(use.Mark)
			return
		}
	}
	logins := s.System.Logins
	switch {
	case len(logins) == 0 || t.At.IsZero():
	case t.At.After(logins[0].Start):
		t.raise(shell.Odd)
	default:
		t.rate(oldSudoRule) // unlike other things from before the logs, it still wants mending
		t.say("The rule is older than the login records, and no record shows a network service using it.")
	}
}

// isServersUse is false of an account for deploys or settings, whose rule is there to be used.
func (s *sudoers) isServersUse(use *facts.Command) bool {
	launcher := s.ActorOfCommand(use).Launcher
	return launcher != nil && launcher.Exposed
}
