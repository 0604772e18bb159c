package technique

import (
	"fmt"
	"strconv"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var atJob = &Technique{
	Name: "at_job", Stage: stage.Persistence, ID: "T1053.002",
	Twin: "A timed rollback or a delayed update",
	Variations: []Variation{
		{Is: "a line that calls out", Do: func(a *Act) { queueJob(a, a.callout()) }},
		{Is: "a planted program", Do: func(a *Act) { queueJob(a, a.payload()) }},
		{Is: "root's, and queues itself again", Needs: Root, Do: func(a *Act) {
			program := a.programPath()
			a.write(program, 0o755, a.script(a.callout(), "echo "+program+" | at now + 20 days"))
			queueJob(a, program)
		}},
	},
}

// The job is due after the collection, so its file is still in the queue.
func queueJob(a *Act, command string) {
	days := a.Between(20, 40)
	at := a.run("at now + " + strconv.Itoa(days) + " days")
	// The name is the queue, the job's number and the minute at which it is due.
	name := a.freePath(func(string) string {
		return fmt.Sprintf("%s/a%05x%08x", a.Host.Distro.AtJobs, a.Between(1, 300), int64(at/sim.Minute)+int64(days)*24*60)
	})
	a.create(name, 0o700, at, sim.Text(fmt.Sprintf("#!/bin/sh\n# atrun uid=%d gid=%d\n# mail %s 0\numask 22\ncd %s || exit 1\n%s\n",
		a.as.UID, a.as.GID, a.as.Name, a.as.Home, command)))
}
