package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var scripts = &Rule{
	Name: "scripts", Agent: "disk", Stage: finding.Execution, Technique: "T1059.004",
	Looks: "The [behaviours below](#behaviours-of-commands), in scripts that no package owns",
	Find: func(h *facts.Host) (traces []*Trace) {
		for _, file := range handPlaced(h) {
			if h.Kind(file) != "" || file.Size > 256<<10 || !h.IsProgram(file) && !slices.Contains([]string{".sh", ".py", ".pl"}, path.Ext(file.Path)) {
				continue
			}
			if text := h.Text(file); !isCompiled(text) {
				traces = append(traces, scriptTraces(h, file, text)...)
			}
		}
		return traces
	},
}

func scriptTraces(h *facts.Host, file *evidence.File, text string) (traces []*Trace) {
	if shell.OpensRemoteShell(text) {
		return []*Trace{fileTrace(h, file, shell.Grave, "Script that opens a remote shell: %s", file.Path).as(finding.Control, "T1059.004").malware().hash(file).
			say("It connects a shell to a network connection, so the other end can run commands.").remote(shell.Remotes(text)...).cite(facts.Around(file, text, strings.Index(text, "connect")))}
	}
	seen := map[*shell.Behaviour]bool{}
	lines := config.Commands("", text)
	for _, line := range worthReading(lines, maxScriptLines, runs) {
		meaning := shell.Read(line.Run)
		for _, behaviour := range meaning.Behaviours {
			if seen[behaviour] || behaviour == shell.LooksAround {
				continue
			}
			seen[behaviour] = true
			// A script that is only lying there is a step less than a command that ran.
			weight := behaviour.Weight
			if weight < shell.Grave && !shell.InTemp(file.Path) && !isHidden(file) {
				weight = max(shell.Trivial, weight-1)
			}
			t := fileTrace(h, file, weight, "Script that %s: %s", behaviour.Does, file.Path).as(behaviour.Stage, behaviour.Technique)
			t.Malware = weight == shell.Grave
			traces = append(traces, t.say("It contains %s.", brief(line.Run)).line(file, line.Line).remote(meaning.Remotes...).hash(file))
		}
	}
	return traces
}

const maxHandPlaced = 20_000

// handPlaced lists the files whose content is worth reading: those near the top of where people put
// things, and those that changed while a stranger was logged in.
func handPlaced(h *facts.Host) []*evidence.File {
	var likely, others []*evidence.File
	for _, file := range h.OwnFiles() {
		depth, tucked := strings.Count(file.Path, "/"), shell.InTemp(file.Path) || strings.Contains(file.Path, "/.")
		stranger := slices.ContainsFunc(h.System.OpenAt(h.Changed(file)), func(login *facts.Login) bool { return login.Trust != facts.Usual })
		switch {
		case file.Size == 0 || !isOwn(h, file) || !stranger && depth > 4 && (depth > 5 || !tucked):
		case stranger || tucked || file.Mode&0o111 != 0:
			likely = append(likely, file)
		default:
			others = append(others, file)
		}
	}
	files := slices.Concat(likely, others)
	limit := fmt.Sprintf("Of the files that no package owns, only %d were searched for scripts, miners and stolen data; temporary, hidden and executable ones came first.", maxHandPlaced)
	if len(files) > maxHandPlaced && !slices.Contains(h.Assumptions, limit) {
		h.Assumptions = append(h.Assumptions, limit)
	}
	return files[:min(len(files), maxHandPlaced)]
}
