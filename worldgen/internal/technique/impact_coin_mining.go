package technique

import (
	"path"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var coinMining = &Technique{
	Name: "coin_mining", Stage: stage.Impact, ID: "T1496.001",
	Twin: "A batch worker that takes jobs from a pool",
	Variations: []Variation{
		{Is: "a miner and its settings", Do: func(a *Act) { a.launch(addWorker(a)) }},
		{Is: "with huge pages turned on", Needs: Root, Do: func(a *Act) {
			command := addWorker(a)
			a.write(a.inFolder("/etc/sysctl.d", ".conf"), 0o644, "vm.nr_hugepages = "+a.Number(128, 1280)+"\n")
			a.run("sysctl --system")
			a.launch(command)
		}},
		{Is: "kept alive by a watchdog job", Needs: Root, Do: func(a *Act) {
			command := addWorker(a)
			a.cronEntry("pidof " + path.Base(strings.Fields(command)[0]) + " || " + command)
		}},
	},
}

func addWorker(a *Act) (command string) {
	program := a.programPath()
	a.install(program, sim.Program(a.Stream, "pthread_setaffinity_np", a.Of("job.submit", "job.subscribe"), "huge pages"))
	settings := `{"pools": [{"url": "` + a.Of("tcp", "ssl", "tls", a.either("stratum+tcp", "tcp")) + "://" + a.newRemote() + ":" + a.Of("3333", "443", "5672") +
		`", "user": "` + a.Token(draw.Mixed, a.Between(24, 95)) + `"}], "threads": ` + a.Number(2, 16) + "}\n"
	return program + " -c " + a.write(program+".json", 0o600, settings).Values[0]
}
