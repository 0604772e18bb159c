package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var retiredKey = newWayIn(Key, "retired_key", "T1078.003",
	"a key that was replaced, on a host that still accepts it", "A new key, announced by a commit",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, func(o opportunity) bool {
		r := o.person.rotation
		return isLogged(o) && r != nil && r.stale == o.host && o.at > r.commit.at+sim.Day
	})
	if !found {
		return nil
	}
	p := o.person
	l := a.logIn(a.dice, o.host, p.login, o.at, o.inside, p.key)
	v := a.passFor(l, p)
	v.Stolen = []Credential{listedKey(o, p.key)}
	v.Paths = append(v.Paths, v.Stolen[0].ListedIn)
	return v.prove(l.describe()+" used a key that is not their current one.",
		"Commit "+p.rotation.commit.id+" had retired that key before the login. Someone else holds it.",
		Proof{HistoryPath, p.login + " SHA256", "-" + keyRow(p.login, p.key)})
})

// listedKey is one that a single host accepts.
func listedKey(o opportunity, key *sim.Key) Credential {
	return Credential{Owner: o.person.login, Names: []string{key.Fingerprint}, Opens: []*Host{o.host}, ListedIn: o.host.Path(o.person.keysFile())}
}

var unlistedKey = newWayIn(Key, "unlisted_key", "T1098.004",
	"a key that was slipped into an account long ago: the intruder's own, or a colleague's", "A new key, announced by a commit",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, func(o opportunity) bool {
		return isLogged(o) && o.person.rotation == nil && o.host.hasOneKeyFor(o.person)
	})
	if !found {
		return nil
	}
	p, key, whose := o.person, sim.NewKey(a.dice), "nobody's"
	lender := draw.Pick(a.dice, a.staff[a.Admins:])
	isLent := lender.rotation == nil && !lender.abused
	if isLent {
		key, whose, lender.abused = lender.key, lender.login+"'s", true
	}
	slipIn(a.dice, o.host, p, key)

	l := a.logIn(a.dice, o.host, p.login, o.at, o.inside, key)
	v := a.passFor(l, p)
	v.Stolen = []Credential{listedKey(o, key)}
	if isLent {
		v.Stolen = append(v.Stolen, a.credentialOf(lender, key))
		v.Accounts = append(v.Accounts, lender.login)
	}
	v.Changes = append(v.Changes, &Change{Host: o.host, Files: []ChangedFile{{Paths: []string{o.host.Path(p.keysFile())}, Existed: true}}})
	return v.prove(l.describe()+" used a key that is not their current one.",
		"The key is "+whose+", and no commit ever gave it to "+p.login+". Someone added it to their authorized_keys.",
		Proof{Files: KeysPath, Text: keyRow(p.login, p.key)})
})

var robotKey = newWayIn(Key, "robot_key", "T1552.004",
	"the robot's key, used from somewhere other than its machine", "The robot's own deploys",
).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, isLogged)
	if !found {
		return nil
	}
	from := a.office.inside
	// A host with auditd would have to show the ssh, and what started it.
	canLaunchIt := func(v *Visit) bool { return v.Host != o.host && v.Host != a.robot.home && !v.Host.Audited }
	if taken := pickAny(a.dice, a.Hostile(), canLaunchIt); taken != nil {
		from = taken.Host.Address
	}
	l := a.logIn(a.dice, o.host, RobotName, o.at, from, a.robot.key)
	l.announce(a.ticketFor(a.dice, o.host, o.at))
	v := l.visit()
	v.Stolen = []Credential{a.robot.credential(a.robot.key.Fingerprint, robotKeyFile)}
	a.plant(v)
	l.logOut()
	return v.prove(l.describe()+" is unlike the robot's others.",
		"The robot runs on "+a.robot.homeName+" alone, so someone has a copy of its key.",
		Proof{HostsPath, "robot", "The robot runs on " + a.robot.homeName})
})

var falseDeploy = newWayIn(Key, "false_deploy", "T1021.004",
	"the robot's key, used by an implant on its machine to replace an agent elsewhere", "A deploy of a release that was built",
).by(func(a *attempt) *Visit {
	return a.withImplant(func(i implant) *Visit {
		if i.host != a.robot.home {
			return nil
		}
		isOpen := func(o opportunity) bool {
			return isLogged(o) && o.at > i.from && a.isDeployTime(o.at) && o.host.isBetweenReleases(o.at)
		}
		o, found := a.findOpportunity(func(h *Host) bool { return h != i.host && slices.ContainsFunc(h.agents, (*agent).isAsInstalled) }, isOpen)
		if !found {
			return nil
		}
		h, id := o.host, a.dice.Token(draw.Hex, 7)
		// A program that is started on a schedule is no daemon, so the process list lacks it.
		l, unpacked := a.deploy(a.dice, h, id, o.at, i.host.PID(o.at-sim.Second))
		h.redeploy(id, unpacked)
		victim := pickAny(a.dice, h.agents, (*agent).isAsInstalled)
		c, proofs := a.tamper(victim, l.Now+sim.During(a.dice, 3*sim.Second, 10*sim.Minute))
		c.OptionalFiles = append(c.OptionalFiles, h.Path(ReleasesFolder+"/"+id))
		v := l.visit()
		v.Changes, v.Stolen = []*Change{c}, []Credential{a.robot.credential(a.robot.key.Fingerprint, robotKeyFile)}
		v.Proofs = append(v.Proofs, Proof{h.AuthLogs(), "release@", id}, Proof{Files: BuildsPath, Query: "for=" + h.Name})
		return v.prove(l.describe()+" deploys like the others, but "+h.Path(victim.program)+" changed soon after. See if the release was ever built.",
			"It was not, and the new program did not come from its maker. The robot's key is on "+i.host.Name+", where an implant could read it.", proofs...)
	})
}).quietly(14)

var dormantKey = newWayIn(Key, "dormant_key", "T1098.004",
	"a key that was slipped into an account long ago, and not used since", "A retired key that a host still lists",
).by(func(a *attempt) *Visit {
	h := a.pickHost(anyHost)
	p := pickAny(a.dice, a.staff, func(p *person) bool { return h.hasOneKeyFor(p) && p.rotation == nil })
	if p == nil {
		return nil
	}
	key, keys := sim.NewKey(a.dice), h.File(p.keysFile())
	slipIn(a.dice, h, p, key)
	c := &Change{Host: h, Lasts: true, Key: key.Fingerprint, Opens: p.login, Files: []ChangedFile{{Paths: []string{h.Path(keys.Path)}, Existed: true}}}
	v := &Visit{Host: h, Changes: []*Change{c}, Accounts: []string{p.login}}
	return v.prove(p.login+" has two keys on "+h.Name+". One may be a retired key of theirs.",
		"No commit ever changed "+p.login+"'s key, so the second was never theirs.",
		Proof{Files: h.Path(keys.Path), Text: key.Public}, Proof{Files: HistoryPath, Query: p.login + " SHA256"})
}).quietly(1)

func slipIn(dice draw.Stream, h *Host, p *person, key *sim.Key) {
	keys := h.File(p.keysFile())
	keys.Rewrite(max(keys.MTime, h.LongAgo()), sim.Text(keys.Text+key.Public+" "+sim.KeyComment(dice, p.login)+"\n"))
}

func (h *Host) hasOneKeyFor(p *person) bool {
	return strings.Count(h.File(p.keysFile()).Text, "\n") == 1
}
