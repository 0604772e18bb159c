package rules

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var cloudRemote = &Rule{
	Name: "cloud_remote", Agent: "disk", Stage: finding.Exfiltration, Technique: "T1567.002",
	Looks: "An rclone configuration that names remote storage",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Settings(config.CloudRemotes), func(file *evidence.File) *Trace {
			t := fileTrace(h, file, shell.Routine, "Cloud storage remote: %s", file.Path).say("rclone can copy files there. Backups use it too.")
			for _, line := range config.Lines(h.Text(file)) {
				if name, value, _ := strings.Cut(line.Text, "="); slices.Contains([]string{"endpoint", "host", "url"}, strings.TrimSpace(name)) {
					value = strings.TrimSpace(value)
					if !strings.Contains(value, "://") {
						value = "https://" + value
					}
					t.remote(shell.Remotes(value)...).line(file, line)
				}
			}
			return t
		})
	},
}
