package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/sigma"
)

var sigmaMatch = &Rule{
	Name: "sigma", Agent: "log", Stage: finding.Execution,
	Looks: "Matches of your [Sigma rules](sigma.md). The ATT&CK id comes from the Sigma rule",
	Find: func(h *facts.Host) []*Trace {
		search, given := facts.WatcherOf[*sigma.Search](h)
		if !given {
			return nil
		}
		inLogs := sigmaInLogs(h, search, func(*facts.Login) bool { return true })
		return slices.Concat(inLogs, sigmaInProcesses(h, search), sigmaInFiles(h, search))
	},
	// When a service was in an intruder's hands is known only now. What it matched then gets a finding of its own.
	Follow: func(h *facts.Host, _ *Intrusion) []*Trace {
		search, given := facts.WatcherOf[*sigma.Search](h)
		if !given {
			return nil
		}
		return sigmaInLogs(h, search, func(login *facts.Login) bool { return login != nil && login.Trust == facts.Intruder })
	},
}

// sigmaTrace weighs a match by the table in docs/sigma.md, and credits the rule.
func sigmaTrace(rule *sigma.Rule, origin sigma.Origin, at time.Time) *Trace {
	t := newTrace(shell.Trivial, at, "Sigma: %s", clip(rule.Title, 200)).as(cmp.Or(taggedStage(rule), finding.Execution), sigmaTechnique(rule))
	t.Sigma, t.Signature = new(rule.Credit()), cmp.Or(rule.ID, rule.Title)
	t.Grounds = "the Sigma rule's own level is " + string(rule.Level)
	switch {
	case rule.Level == sigma.Informational:
		t.rate(informationalSigma)
	case origin.Refused:
		t.rate(refusedSigmaMatch)
	case rule.Level == sigma.Low:
		t.AtLeast = finding.Info
	case rule.Level == sigma.Critical && len(rule.FalsePositives) == 0:
		t.Weight = shell.Grave
		t.Grounds += " and it lists no false positives (which makes a match grave)"
	case rule.Level == sigma.Critical:
		t.AtLeast = finding.Medium
		t.Grounds += " (treated as high, since the rule lists false positives)"
	case rule.Level == sigma.High && origin.Inbound:
		t.AtLeast = finding.Low
		t.Grounds += " (treated as medium for a web request, since scanners try every attack)"
	case rule.Level == sigma.Medium:
		t.AtLeast = finding.Low
	default:
		t.AtLeast = finding.Medium
	}
	t.say("This matches the %s-level Sigma rule “%s” (%s), by %s.",
		rule.Level, clip(rule.Title, 200), clip(cmp.Or(rule.ID, "no id"), 80), clip(cmp.Or(rule.Author, "an unnamed author"), 400))
	if taggedStage(rule) == "" {
		return t.say("No ATT&CK tag of the rule maps to a stage, so execution is assumed.")
	}
	return t.say("The stage shown comes from the rule's own ATT&CK tags.")
}

func sayFalsePositives(t *Trace, rule *sigma.Rule) *Trace {
	if len(rule.FalsePositives) > 0 {
		t.say("Its author knows of false positives: %s.", strings.TrimRight(clip(strings.Join(rule.FalsePositives, "; "), 240), "."))
	}
	return t
}

func clip(text string, most int) string {
	if letters := []rune(strings.Join(strings.Fields(text), " ")); len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

// sigmaTechnique prefers a tag that the reports have a name for.
func sigmaTechnique(rule *sigma.Rule) string {
	for _, id := range rule.Techniques {
		if _, known := finding.Techniques[id]; known {
			return id
		}
	}
	return cmp.Or(rule.Techniques...)
}

var stageOfTactic = map[string]finding.Stage{
	"reconnaissance": finding.Access, "initial-access": finding.Access, "execution": finding.Execution,
	"persistence": finding.Persistence, "privilege-escalation": finding.Escalation, "credential-access": finding.Credentials,
	"stealth": finding.Evasion, "defense-impairment": finding.Evasion, "defense-evasion": finding.Evasion,
	"lateral-movement": finding.Lateral, "command-and-control": finding.Control,
	"collection": finding.Exfiltration, "exfiltration": finding.Exfiltration, "impact": finding.Impact,
}

// taggedStage goes by the technique's own tactic, since a rule is often tagged with several. It is empty if no tag gives one.
func taggedStage(rule *sigma.Rule) finding.Stage {
	own := finding.Techniques[sigmaTechnique(rule)].Tactic
	for _, tactic := range slices.Concat([]string{own}, rule.Tactics) {
		if stage := stageOfTactic[tactic]; stage != "" {
			return stage
		}
	}
	return ""
}

func sigmaInProcesses(h *facts.Host, search *sigma.Search) (traces []*Trace) {
	type alike struct {
		rule        *sigma.Rule
		as, command string
	}
	grouped := map[alike]*Trace{}
	for _, process := range h.System.Processes {
		if !process.Running {
			continue
		}
		details, command := process.Process, commandLineOf(process)
		if parent := parentOf(process); parent != nil {
			details.ParentProgram = cmp.Or(details.ParentProgram, parent.Program)
			details.ParentCommand = cmp.Or(details.ParentCommand, commandLineOf(parent))
		}
		for _, rule := range search.MatchProcess(process.PID, process.As, command, details) {
			key := alike{rule, process.As, command}
			if grouped[key] == nil {
				t := sigmaTrace(rule, sigma.Origin{}, process.At).say("A process was running %s.", brief(cmp.Or(command, process.Program)))
				t.User, t.Terminal, t.Process = process.LoggedIn, process.Terminal, process
				grouped[key] = sayFalsePositives(t, rule).ioc(finding.Command, command)
				traces = append(traces, t)
			}
			grouped[key].cite(process.Mark)
		}
	}
	return traces
}

func commandLineOf(process *facts.Process) string {
	if process.Command == nil {
		return ""
	}
	return process.Command.Text
}

// parentOf passes over the programs that the same process ran before.
func parentOf(process *facts.Process) *facts.Process {
	for ancestor := range process.Lineage() {
		if ancestor.PID != process.PID {
			return ancestor
		}
	}
	return nil
}

// sigmaInFiles takes a file that no package explains for the event that wrote it.
func sigmaInFiles(h *facts.Host, search *sigma.Search) (traces []*Trace) {
	for _, file := range h.OwnFiles() {
		if !isOwn(h, file) && h.Kind(file) == "" {
			continue
		}
		for _, rule := range search.MatchFile(file.Path) {
			t := sigmaTrace(rule, sigma.Origin{}, h.Changed(file)).say("The file %s is on the disk, and no package is known to own it.", file.Path)
			t.File = file
			traces = append(traces, sayFalsePositives(t, rule).path(file.Path))
		}
	}
	return traces
}
