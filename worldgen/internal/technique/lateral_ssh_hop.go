package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var sshHop = &Technique{
	Name: "ssh_hop", Stage: stage.Lateral, ID: "T1021.004",
	Twin: "An administrator who goes on to another host",
	Variations: []Variation{
		{Is: "a login", Touches: "known_hosts", Do: func(a *Act) {
			peer := a.peer()
			a.connect(peer, "ssh", a.Owner.Name+"@"+peer)
			a.Session.Linger(20*sim.Second, 2*sim.Minute)
		}},
		{Is: "a tool copied across", ID: "T1570", Needs: Root, Touches: "root's known_hosts", Do: func(a *Act) {
			program, peer := a.payload(), a.peer()
			a.connect(peer, "scp", program+" "+peer+":")
		}},
		{Is: "a script that visits several hosts", Do: func(a *Act) {
			script := a.write(a.programPath(), 0o755, a.script("for host in "+a.peer()+" "+a.peer()+"; do",
				`  ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "$host" id`, "done"))
			a.contacted(a.run(script.Values[0]))
		}},
	},
}

// peer gives another host of the network, by name or by address.
func (a *Act) peer() string {
	peer := a.Host.NewPeer(a.Stream)
	return a.trace(Remote, a.Of(peer.Name, peer.Address)).Values[0]
}

// connect runs ssh or scp, which records the host's key. A service's account has no .ssh to keep it in.
func (a *Act) connect(host, program, arguments string) {
	known := a.as.Home + "/.ssh/known_hosts"
	if a.as == a.Host.Service {
		known = a.scratchPath("")
		program += " -o UserKnownHostsFile=" + known
	}
	at := a.run(program + " " + arguments)
	a.create(known, 0o600, at, sim.Text(host+" "+sim.NewKey(a.Stream).Public+"\n"))
	a.contacted(at)
}
