package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var launcher = &Rule{
	Name: "launcher", Agent: "disk", Stage: finding.Persistence, Technique: "T1546", Fallback: true,
	Looks: "A hostile command in [any other settings file](#settings-files-of-any-format) that no package installed, or in a script that such a file starts",
	Find: func(h *facts.Host) []*Trace {
		return collect(otherSettings(h), func(file settingsFile) *Trace { return launcherTrace(h, file) })
	},
}

var (
	// A key says that its value is run, or that it is only words to show or to match.
	runningKey = regexp.MustCompile(`command|cmd|exec|\brun|script|program|binary|hook|action|handler|entrypoint|start|stop|shell|helper|args|(^|[^a-z])(up|down|on)[^a-z]|[|!^]\s*$`)
	wordsKey   = regexp.MustCompile(`(?:^|[^a-z])(description|desc|comment|example|usage|help|title|summary|message|msg|notes?|text|doc|label|` +
		`(fail|ignore)?regexp?|pcre2?|patterns?|match(es)?|contains|(starts|ends)with|keywords|signatures?|condition|deny|(deny|black|block)list|blocked|forbidden|secrule|alert|query)s?(?:[^a-z]|$)`)
	servedShell = regexp.MustCompile(`^\S*/(ba|da|z|a|k)?sh(\s+(\S*/)?(ba|da|z|a|k)?sh)?(\s+-[a-z]*[ilp])*$`)
	// xinetd takes its settings in any order.
	scriptThenServer = regexp.MustCompile(`(?m)^\s*server_args\s*=\s*(-c\s|/)[^{}]*\z`)
)

// maxPlanted is more hostile commands than anyone plants in a file. A list of them is a catalogue.
const maxPlanted = 8

func launcherTrace(h *facts.Host, file settingsFile) *Trace {
	text := h.Text(file.File)
	if isCompiled(text) || file.reach < byProgram && isDetectionRule(text) {
		return nil
	}
	hostile := slices.DeleteFunc(commandsIn(file, text), func(c config.Embedded) bool { return !startsHostileCode(h, file, c) })
	if len(hostile) == 0 || h.Origin(file.File) == facts.Stock {
		return nil
	}
	t := fileTrace(h, file.File, shell.Trivial, "Setting that starts suspect code: %s", file.Path).say("%s", provenance(h, file.File))
	hostile = slices.CompactFunc(hostile, func(a, b config.Embedded) bool { return a.Offset == b.Offset })
	for _, c := range hostile[:min(len(hostile), maxPlanted)] {
		if servesShell(h, file, c) {
			t.raise(shell.Grave).malware().say("It gives a shell to whoever connects: %s.", brief(c.Run)).line(file.File, c.Line)
		}
		examine(h, t, file.File, c.Command, 0)
	}
	switch {
	case file.reach == byProgram:
	case len(hostile) > maxPlanted && file.reach == byFolder && slices.ContainsFunc(hostile, isUnderRunningKey):
		t.Weight = min(t.Weight, shell.Odd) // repeating a command must not hide it
		t.say("It holds %d such commands, so it may be a list of examples or signatures, and not a setting that runs them.", len(hostile))
	case len(hostile) > maxPlanted:
		t.Weight, t.Malware = shell.Routine, false
		t.say("It holds %d such commands, so it is more likely a list of examples or signatures than a setting that runs them.", len(hostile))
	case file.reach == byName && !slices.ContainsFunc(hostile, isUnderRunningKey):
		t.Weight = min(t.Weight, shell.Odd)
		fallthrough
	default:
		t.say("It is unknown which program reads this file, so check whether the command is ever run.")
	}
	return t
}

func commandsIn(file settingsFile, text string) (commands []config.Embedded) {
	if !isShellScript(file, text) {
		return config.EmbeddedIn(text, shell.StartsCommands)
	}
	for _, command := range worthReading(config.Commands("", text), maxScriptLines, runs) {
		commands = append(commands, config.Embedded{Command: command, Key: "script"})
	}
	return commands
}

func isShellScript(file settingsFile, text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") || path.Ext(file.Path) == ".sh"
}

// isDetectionRule knows the rules of Sigma, Falco and Nuclei wherever they are kept.
func isDetectionRule(text string) bool {
	has := func(key string) bool { return strings.HasPrefix(text, key) || strings.Contains(text, "\n"+key) }
	return has("logsource:") && has("detection:") || has("- rule:") && has("  condition:") || has("id:") && has("info:") && strings.Contains(text, "matchers:")
}

func isUnderRunningKey(c config.Embedded) bool { return runningKey.MatchString(c.Key) }

func servesShell(h *facts.Host, file settingsFile, c config.Embedded) bool {
	if !strings.Contains(file.Path, "inetd") || file.reach != byProgram || !servedShell.MatchString(c.Run) {
		return false
	}
	const nearby = 400
	before := h.Text(file.File)[max(0, c.Offset-nearby):c.Offset]
	return !scriptThenServer.MatchString(before)
}

// startsHostileCode asks more than the rules for cron and systemd do, since any value may only look like a command.
func startsHostileCode(h *facts.Host, file settingsFile, c config.Embedded) bool {
	if servesShell(h, file, c) {
		return true
	}
	if !mayStartHostileCode(h, file, c) || file.reach < byProgram && wordsKey.MatchString(c.Key) {
		return false
	}
	meaning := shell.Read(c.Run)
	return slices.ContainsFunc(meaning.Behaviours, func(b *shell.Behaviour) bool { return isHostileIn(file, b, &meaning) }) ||
		slices.ContainsFunc(meaning.Programs, func(name string) bool { return isHostileProgram(h, file, c, locate(h, file.File, name)) })
}

// mayStartHostileCode spares the parser the many values that are only a path.
func mayStartHostileCode(h *facts.Host, file settingsFile, c config.Embedded) bool {
	if strings.ContainsAny(c.Run, " \t;|") || shell.InTemp(c.Run) {
		return true
	}
	program := h.Stat(locate(h, file.File, c.Run))
	return program != nil && program.Mode.IsRegular() && isOwn(h, program)
}

func isHostileIn(file settingsFile, b *shell.Behaviour, meaning *shell.Meaning) bool {
	switch {
	case b.Weight == shell.Grave:
		return true
	case b.Weight < shell.Odd:
		return false
	case b.Stage == finding.Execution:
		// Build files and recipes do install over plain HTTP, but from a name.
		return file.reach > byName || slices.ContainsFunc(meaning.Remotes, func(host string) bool { return !isName(host) })
	}
	return b.Technique == "T1027.010" && file.reach > byName || file.reach == byProgram && (b.Stage == finding.Persistence || b.Stage == finding.Control)
}

func isHostileProgram(h *facts.Host, file settingsFile, c config.Embedded, name string) bool {
	program := h.Stat(name)
	if program == nil {
		// A socket or a pid file in /tmp is no program, and what runs in a container is not on the host.
		isNamedToRun := isUnderRunningKey(c) && !dataKey.MatchString(c.Key) && !dataFile.MatchString(name)
		return shell.InTemp(name) && file.reach == byProgram && isNamedToRun && c.Key != "script" && !strings.Contains(file.Name(), "compose")
	}
	isGivenToInterpreter := !strings.HasPrefix(c.Run, name) && program.Mode.IsRegular()
	if program == file.File || !isOwn(h, program) || !h.IsProgram(program) && !isGivenToInterpreter {
		return false
	}
	if shell.InTemp(name) || isHidden(program) && h.HomeOf(name) == "" {
		return file.reach > byName
	}
	return holdsGraveCode(h, program)
}

var (
	dataKey  = regexp.MustCompile(`(dir|file|path|log|pid|sock|socket|opts|options)\W*$`)
	dataFile = regexp.MustCompile(`[*$%]|\.(log|pid|sock|socket|lock|txt|tmp|out|err)$`)
)

func holdsGraveCode(h *facts.Host, program *evidence.File) bool {
	trial := &Trace{}
	follow(h, trial, program, 1)
	return trial.Weight == shell.Grave
}
