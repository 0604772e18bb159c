package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxScriptLines = 2000
	maxFollowDepth = 2
	maxFollowed    = 16
)

// startups makes a trace of each file of some kinds that is not as a package left it. The weight is
// that of one which runs nothing remarkable.
func startups(h *facts.Host, noun string, weight shell.Weight, kinds ...config.Kind) []*Trace {
	return collect(h.Settings(kinds...), func(file *evidence.File) *Trace { return startup(h, file, noun, weight) })
}

func startup(h *facts.Host, file *evidence.File, noun string, weight shell.Weight) *Trace {
	origin := h.Origin(file)
	if origin == facts.Stock {
		return nil
	}
	t := fileTrace(h, file, weight, "%s: %s", noun, file.Path).say("%s", provenance(h, file))
	commands := ownCommands(h, file)
	// Where there are no package lists, a distribution's own file looks like anyone's.
	if len(commands) == 0 && !isBinary(h.Text(file)) || origin == facts.Altered && !isTable(h.Kind(file)) || !h.Packages.Complete() && mayBeStock(h, file) {
		t.Weight = shell.Trivial
	}
	t.ByPackage = origin == facts.Unowned && strings.HasPrefix(file.Path, "/etc/") && h.Kind(file) != config.Unit
	for _, command := range commands {
		examine(h, t, file, command, 0)
	}
	if len(t.Marks) == 0 && len(commands) > 0 {
		last := commands[len(commands)-1]
		if t.line(file, last.Line); isTable(h.Kind(file)) {
			t.say("It runs %s.", brief(last.Run)).ioc(finding.Command, last.Run)
		}
	}
	return t
}

func isTable(kind config.Kind) bool {
	return kind == config.SystemCrontab || kind == config.UserCrontab || kind == config.Unit || kind == config.UdevRules
}

func mayBeStock(h *facts.Host, file *evidence.File) bool {
	return strings.HasPrefix(file.Path, "/usr/lib/") || strings.HasPrefix(file.Path, "/lib/") || file.Path == "/etc/crontab" || !isTable(h.Kind(file)) && h.Kind(file) != config.AtJob
}

func isBinary(text string) bool { return strings.Contains(text[:min(len(text), 1024)], "\x00") }

// isCompiled tells a program from a script with binary bytes in it, which a shell runs all the same.
func isCompiled(text string) bool {
	firstLine, _, _ := strings.Cut(text, "\n")
	return !strings.HasPrefix(text, "#!") && isBinary(firstLine)
}

func provenance(h *facts.Host, file *evidence.File) string {
	switch owned := h.Packages.Owner(file.Path); {
	case owned != nil:
		return "It differs from what the package " + owned.Package + " installed."
	case h.Packages.Complete() || h.Live.Unowned(file.Path) != nil:
		return "No package owns it."
	}
	return "The evidence has no complete list of the packages' files, so it is unknown whether a package installed this file."
}

// ownCommands leaves out the lines that every account starts with.
func ownCommands(h *facts.Host, file *evidence.File) []config.Command {
	text := h.Text(file)
	// Cron and the like skip the lines that they cannot read, so only a program has none.
	if strings.HasPrefix(text, "\x7fELF") && isBinary(text) && !isTable(h.Kind(file)) {
		return nil
	}
	commands := config.Commands(h.Kind(file), text)
	if h.Kind(file) == config.ShellStartup {
		skeleton := h.Text(h.Stat("/etc/skel/" + file.Name()))
		commands = slices.DeleteFunc(commands, func(c config.Command) bool { return strings.Contains(skeleton, c.Text) })
	}
	return worthReading(commands, maxScriptLines, runs)
}

func runs(command config.Command) string { return command.Run }

// worthReading bounds the work on a long script. It keeps both ends, where additions go, and any line
// between them that may matter, so that padding hides nothing.
func worthReading[T any](lines []T, atEachEnd int, text func(T) string) (kept []T) {
	for i, line := range lines {
		if i < atEachEnd || i >= len(lines)-atEachEnd || shell.MayMatter(text(line)) {
			kept = append(kept, line)
		}
	}
	return kept
}

// examine weighs a command that runs by itself, and the programs that it starts.
func examine(h *facts.Host, t *Trace, file *evidence.File, command config.Command, depth int) {
	meaning := shell.Read(command.Run)
	job := launched{command, &meaning, file}
	heaviest := shell.Trivial
	subject := "It"
	if depth > 0 {
		subject = file.Path
	}
	for _, behaviour := range meaning.Behaviours {
		if behaviour == shell.LooksAround {
			continue
		}
		weight := job.weigh(h, behaviour)
		heaviest = max(heaviest, weight)
		t.raise(weight).say("%s %s: %s.", subject, behaviour.Does, brief(command.Run)).line(file, command.Line).ioc(finding.Command, command.Run)
		if t.Malware = t.Malware || weight >= shell.Grave || weight == shell.Odd && behaviour.Stage == finding.Execution; behaviour.Technique == "T1027.010" {
			// The text may be in a variable that another line sets.
			if decoded := cmp.Or(shell.Decoded(command.Run), shell.Decoded(h.Text(file))); decoded != "" {
				t.say("The text decodes to %s.", brief(decoded)).ioc(finding.Command, decoded).remote(shell.Remotes(decoded)...)
			}
		}
	}
	if len(meaning.Remotes) > 0 && (len(meaning.Behaviours) > 0 || isTable(h.Kind(file))) {
		t.remote(meaning.Remotes...).line(file, command.Line)
	}
	for _, name := range meaning.Changes {
		if written := h.Stat(name); written != nil && len(meaning.Behaviours) > 0 && written.Mode.IsRegular() && isOwn(h, written) && !facts.IsLog(name) {
			t.path(name)
		}
	}
	for _, name := range meaning.Programs {
		if name = locate(h, file, name); !path.IsAbs(name) || strings.Contains(name, "$") {
			continue
		}
		program := h.Stat(name)
		switch own := program != nil && program != file && program.Mode.IsRegular() && isOwn(h, program); {
		case depth == 0 && job.runsHiddenInTemp(name):
			t.raise(shell.Grave).say("%s runs %s, which is hidden in a folder that anyone can write to.", subject, name).malware()
		case job.startsUnseenAtBoot(name):
			t.raise(shell.Odd).say("%s starts %s at boot, from a hidden folder, and discards its output.", subject, name)
		case shell.InTemp(name):
			t.raise(shell.Odd).say("%s runs %s, from a folder that anyone can write to.", subject, name).malware()
		case own && h.IsProgram(program) && isHidden(program):
			t.raise(shell.Odd).say("%s runs the hidden program %s.", subject, name)
		case program == nil && job.runsHiddenAmongPrograms(name):
			t.raise(shell.Odd).say("%s runs the hidden program %s, which is not in the evidence.", subject, name)
		case own && (isTable(h.Kind(file)) || program.Mode&0o111 != 0):
			t.raise(shell.Routine).say("%s runs %s, which no package is known to own.", subject, name)
		case program == nil && job.isPayload(name, heaviest):
			t.say("%s runs %s, which is not in the evidence.", subject, name)
		case !own:
			continue
		}
		t.line(file, command.Line).path(name)
		if program == nil {
			continue
		}
		before := t.Weight
		follow(h, t, program, depth+1)
		if t.Weight > before && t.Weight >= shell.Odd {
			t.dateByScript(h, program)
		}
	}
}

// dateByScript is for an old launcher whose script has since been edited. The edit is the deed, and the launcher may be the host's own.
func (t *Trace) dateByScript(h *facts.Host, script *evidence.File) {
	edited := h.Changed(script)
	if !t.At.IsZero() && edited.Sub(t.At) > 24*time.Hour {
		t.say("This file has not changed since %s, but the script that it runs, %s, was changed later.", facts.Stamp(t.At), script.Path)
		t.At = edited
	}
}

func follow(h *facts.Host, t *Trace, program *evidence.File, depth int) {
	if len(t.followed) == maxFollowed || slices.Contains(t.followed, program) {
		return
	}
	t.followed = append(t.followed, program)
	text := h.Text(program)
	if isCompiled(text) {
		t.hash(program).cite(facts.Metadata(program))
		return
	}
	if depth > maxFollowDepth || len(t.Marks) == maxMarks {
		return
	}
	if shell.OpensRemoteShell(text) {
		t.raise(shell.Grave).malware().say("%s connects a shell to a network connection.", program.Path).cite(facts.Around(program, text, strings.Index(text, "connect")))
	}
	lines := config.Commands("", text)
	for _, line := range worthReading(lines, maxScriptLines/10, runs) {
		examine(h, t, program, line, depth)
	}
}

// isOwn reports whether someone put a file there. Without package lists, only the place can tell.
func isOwn(h *facts.Host, file *evidence.File) bool {
	if h.Packages.Complete() {
		return h.Packages.Owner(file.Path) == nil
	}
	return strings.HasPrefix(file.Path, "/usr/local/") || isHidden(file) || !isSystemPlace(file.Path) || h.Live.Unowned(file.Path) != nil
}

func isSystemPlace(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return slices.Contains([]string{"usr", "bin", "sbin", "lib", "lib64", "etc", "boot"}, top)
}

// isHidden is for a dot in the file's own name, or in a folder's outside the homes, where such folders are normal.
func isHidden(file *evidence.File) bool {
	inHomes := strings.HasPrefix(file.Path, "/home/") || strings.HasPrefix(file.Path, "/root/") || strings.HasPrefix(file.Path, "/var/lib/")
	return file.Name()[0] == '.' || strings.Contains(file.Path, "/..") || strings.Contains(file.Path, "/. ") ||
		!inHomes && strings.Contains(file.Path, "/.") && !strings.Contains(file.Path, "/.venv/")
}

// locate makes absolute a name that a file gives.
func locate(h *facts.Host, file *evidence.File, name string) string {
	if file.Name() == "package.json" && !path.IsAbs(name) {
		return path.Join(path.Dir(file.Path), name) // npm runs a package's scripts in its folder
	}
	user := h.HomeOf(file.Path)
	if h.Kind(file) == config.UserCrontab {
		user = file.Name()
	}
	for _, prefix := range []string{"~/", "$HOME/", "%h/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && h.Account(user) != nil {
			return h.Account(user).Home + "/" + rest
		}
	}
	return name
}
