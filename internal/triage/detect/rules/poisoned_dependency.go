package rules

import (
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var installScript = regexp.MustCompile(`"(?:pre|post)?install"\s*:\s*("(?:[^"\\]|\\.)*")`)

var poisonedDependency = &Rule{
	Name: "poisoned_dependency", Agent: "disk", Stage: finding.Access, Technique: "T1195.001",
	Looks: "An npm package whose install script runs downloaded or encoded code",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Files(), func(file *evidence.File) *Trace {
			if !strings.HasSuffix(file.Path, "/package.json") || !strings.Contains(file.Path, "/node_modules/") || h.Packages.Owner(file.Path) != nil {
				return nil
			}
			text := h.Text(file)
			t := fileTrace(h, file, shell.Trivial, "Install script of a dependency: %s", file.Path)
			for _, match := range installScript.FindAllStringSubmatchIndex(text, 3) {
				var script string
				if json.Unmarshal([]byte(text[match[2]:match[3]]), &script) == nil {
					examine(h, t, file, config.Command{Line: config.Line{Offset: int64(match[0]), Length: int64(match[1] - match[0])}, Run: script}, 0)
				}
			}
			if t.Weight < shell.Odd {
				return nil
			}
			// What a person installed is weighed as their work. A job has nobody at its keyboard.
			if !t.At.IsZero() && h.Owner(file) != "" && h.System.LoginOf(h.Owner(file), t.At) == nil {
				t.Login = &facts.Login{User: h.Owner(file), Method: facts.ViaPackage, Start: t.At, End: t.At.Add(15 * time.Minute), Marks: t.Marks, Trust: facts.Unfamiliar}
				t.account(h, t.Login.User).Forced = true
				h.System.AddStay(t.Login)
			}
			return t
		})
	},
}
