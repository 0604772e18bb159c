package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var minerSetting = regexp.MustCompile(`stratum\d?\+(tcp|ssl|tls)://[\w-]+\.[\w.-]+|"donate-level"\s*:`)

var poolAddress = regexp.MustCompile(`"url"\s*:\s*"([\w.-]+):\d+"`)

var coinMiner = &Rule{
	Name: "coin_miner", Agent: "disk", Stage: finding.Impact, Technique: "T1496.001",
	Looks: "A cryptocurrency miner's settings, or a program that names a mining pool",
	Find: func(h *facts.Host) []*Trace {
		return collect(handPlaced(h), func(file *evidence.File) *Trace {
			isSettings := file.Size < 64<<10 && slices.Contains([]string{".json", ".conf", ".cfg", ".ini", ".toml", ""}, path.Ext(strings.TrimLeft(file.Name(), ".")))
			if strings.HasSuffix(file.Path, "_history") || !isSettings && !h.IsProgram(file) {
				return nil
			}
			text := h.Text(file)
			at := findNear(text, minerSetting, "stratum", "donate-level")
			if at < 0 || strings.HasPrefix(text, "#!") { // scripts are read as commands
				return nil
			}
			mark := facts.Around(file, text, at)
			t := fileTrace(h, file, shell.Grave, "Coin miner: %s", file.Path).say("It names a mining pool or a miner's option.").cite(mark).hash(file).malware()
			if pool := poolAddress.FindStringSubmatchIndex(text); pool != nil {
				t.remote(text[pool[2]:pool[3]]).cite(facts.Around(file, text, pool[0]))
			}
			return t.remote(shell.Remotes(text[mark.Offset : mark.Offset+mark.Length])...)
		})
	},
}
