package rules

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var runsCode = regexp.MustCompile(`\b(subprocess|os\.(system|popen|exec\w*|fork)|socket|urllib|urlopen|b64decode)\b`)

var pythonHook = &Rule{
	Name: "python_hook", Agent: "disk", Stage: finding.Persistence, Technique: "T1546.018",
	Looks: "An unpackaged `.pth` file or `sitecustomize.py` that starts programs or uses the network",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Settings(config.PythonHook), func(file *evidence.File) *Trace {
			if h.Origin(file) == facts.Stock {
				return nil
			}
			t := fileTrace(h, file, shell.Trivial, "Python start-up hook: %s", file.Path).say("%s", provenance(h, file))
			for _, line := range config.Lines(h.Text(file)) {
				if (strings.HasSuffix(file.Path, ".py") || strings.HasPrefix(line.Text, "import")) && runsCode.MatchString(line.Text) {
					t.raise(shell.Odd).say("Every Python program runs %s.", brief(line.Text)).line(file, line).remote(shell.Remotes(line.Text)...)
				}
			}
			return t
		})
	},
}
