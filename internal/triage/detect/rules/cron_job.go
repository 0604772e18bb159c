package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var cronJob = &Rule{
	Name: "cron_job", Agent: "disk", Stage: finding.Persistence, Technique: "T1053.003",
	Looks: "A crontab, or a script in a folder such as `cron.daily`, that no package installed",
	Find: func(h *facts.Host) []*Trace {
		traces := startups(h, "Cron job", shell.Routine, config.SystemCrontab, config.UserCrontab, config.CronScript)
		traces = withoutListings(h, traces)
		for _, t := range traces {
			t.weighDump(h)
			if user := t.File.Name(); h.Kind(t.File) == config.UserCrontab && h.IsService(user) && t.Weight > shell.Trivial {
				t.say("It is the crontab of %s, a service account.", user).ioc(finding.Account, user)
			}
		}
		return traces
	},
}

// withoutListings drops a collector's listing of a crontab, if the host's own files have all its jobs.
func withoutListings(h *facts.Host, traces []*Trace) []*Trace {
	onHost := map[string]bool{}
	for _, file := range h.Settings(config.SystemCrontab, config.UserCrontab) {
		for _, job := range ownCommands(h, file) {
			onHost[job.Text] = onHost[job.Text] || !file.Output
		}
	}
	isNew := func(job config.Command) bool { return !onHost[job.Text] }
	return slices.DeleteFunc(traces, func(t *Trace) bool {
		return t.File.Output && !slices.ContainsFunc(ownCommands(h, t.File), isNew)
	})
}
