package shell

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// What ssh is told to run happens elsewhere, so it is never told as done to this host.
var (
	runsHostileElsewhere = &Behaviour{Does: "runs hostile code on another machine", Stage: finding.Lateral, Technique: "T1021.004", Weight: Grave}
	runsSuspectElsewhere = &Behaviour{Does: "runs a suspect command on another machine", Stage: finding.Lateral, Technique: "T1021.004", Weight: Odd}
)

var sshClient = starter{valued: strings.Fields("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"), operands: 1}

// remoteWords are the arguments that ssh hands to the other machine's shell.
func (c *call) remoteWords() []string {
	if !c.is("ssh") {
		return nil
	}
	return sshClient.rest(c.args)
}

func (c *call) localArgs() []string { return c.args[:len(c.args)-len(c.remoteWords())] }

func (p *parser) weighRemote(c *call, depth int) *Behaviour {
	calls := p.parseInner(strings.Join(c.remoteWords(), " "), depth)
	if len(calls) == 0 {
		return nil
	}
	planted, _ := p.planted(calls)
	found := behavioursOf(calls, planted)
	switch {
	case len(found) > 0 && found[0].Weight == Grave:
		return runsHostileElsewhere
	case slices.ContainsFunc(found, isSuspectElsewhere):
		return runsSuspectElsewhere
	}
	return nil
}

// isSuspectElsewhere spares backups, which read secrets and delete older backups over SSH every night.
func isSuspectElsewhere(b *Behaviour) bool {
	isHousekeeping := b.Stage == finding.Credentials || b.Stage == finding.Impact || b.Stage == finding.Exfiltration
	return b.Weight == Odd && !isHousekeeping
}
