package site

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

const channelTwin = "The same pipeline, and a commit by the token's owner"

// poisonRepository gives nil if the host has no list left that lets anyone in.
func (a *attempt) poisonRepository(o opportunity, by func() pusher) (*Visit, *commit) {
	f := a.pickManaged(a.dice, o.host, true)
	if f == nil {
		return nil, nil
	}
	return a.roll(a.dice, o.host, f, o.at, by())
}

var stolenToken = newWayIn(Channel, "stolen_token", "T1195.002", "a commit pushed with an administrator's token", channelTwin).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, anyOpportunity)
	if !found {
		return nil
	}
	p := o.person
	v, c := a.poisonRepository(o, func() pusher { return pusher{p.login, p.token, a.outsideAddress()} })
	if v == nil {
		return nil
	}
	p.abused = true
	v.Outside, v.Stolen = c.from, []Credential{{Owner: p.login, Names: []string{p.token}}}
	return v.prove("commit "+c.id+" was pushed with "+p.login+"'s token from "+c.from+".",
		p.login+" was working from "+o.outside+" then. The token "+p.token+" is stolen, and the commit reached "+o.host.Name+".", o.whereabouts())
})

var robotToken = newWayIn(Channel, "robot_token", "T1528", "a commit pushed with the robot's token, from another machine", channelTwin).by(func(a *attempt) *Visit {
	o, found := a.findOpportunity(anyHost, anyOpportunity)
	if !found {
		return nil
	}
	fromOffice := a.dice.OneIn(2)
	v, c := a.poisonRepository(o, func() pusher {
		if fromOffice {
			return pusher{RobotName, a.robot.token, a.office.outside}
		}
		return pusher{RobotName, a.robot.token, a.outsideAddress()}
	})
	if v == nil {
		return nil
	}
	v.Addresses, v.Stolen = []string{c.from}, []Credential{a.robot.credential(c.token, robotTokenFile)}
	if !fromOffice {
		v.Outside = c.from
	}
	return v.prove("commit "+c.id+" was pushed with the robot's token from "+c.from+".",
		"The robot's pushes come from "+a.robot.outside+". Someone has a copy of "+c.token+", and the commit reached "+o.host.Name+".",
		Proof{HostsPath, "internet as", a.robot.outside})
})

// spreadsFrom lists the installs that would get a build made in a login, or nil if it is not clear which they are.
func (a *attempt) spreadsFrom(t *tool, login span) []*toolInstall {
	for _, b := range t.builds {
		if login.overlaps(span{b.at, b.at}) {
			return nil
		}
	}
	current := t.buildAt(login.from)
	reached := those(t.installs, func(i *toolInstall) bool { return i.at > login.from && t.buildAt(i.at) == current })
	isUnclear := func(i *toolInstall) bool {
		return i.at < login.to || i.swapped != nil || !slices.Contains(a.targets, i.host)
	}
	if t.poisoned || slices.ContainsFunc(reached, isUnclear) {
		return nil
	}
	return reached
}

func (v *Visit) isAShellOfTheirOwn() bool {
	return v.login != nil && v.Session == v.login.Session && v.Family != Rider && !v.isQuiet
}

var poisonedShare = newWayIn(Channel, "poisoned_share", "T1080",
	"a build put on the shared mount in an earlier visit, which the staff then install", "A build that an administrator put there",
).by(func(a *attempt) *Visit {
	for _, earlier := range draw.Shuffled(a.dice, a.Hostile()) {
		if !earlier.isAShellOfTheirOwn() {
			continue
		}
		for _, t := range draw.Shuffled(a.dice, a.tools) {
			if reached := a.spreadsFrom(t, visitFrom(earlier.Session.Start)); reached != nil {
				return a.poison(t, earlier.login, reached)
			}
		}
	}
	return nil
}).quietly(2)

func (a *attempt) poison(t *tool, l *login, reached []*toolInstall) *Visit {
	b := a.publish(a.dice, t, l.host, l.Session)
	l.Wait(5*sim.Second, sim.Minute)
	t.poisoned = true
	v := &Visit{Host: reached[0].host, Moments: []sim.Time{b.at}, Proofs: []Proof{{ShareLogPath, t.name, b.logged}}}
	for _, i := range reached {
		v.Changes = append(v.Changes, &Change{Host: i.host, Lasts: true, Files: i.change.Files, Remotes: []Remote{{Name: b.server}}, Times: i.change.Times})
		v.Proofs = append(v.Proofs, Proof{i.host.Path(i.program), "https:", b.server})
	}
	v.Paths = []string{t.path(), l.host.Path(shareMount + "/tools/" + t.name)}
	if t.buildAt(a.End) == b {
		v.Changes = append(v.Changes, &Change{Host: l.host, Lasts: true, Files: []ChangedFile{{Paths: v.Paths}}})
	}
	return v.prove("the share's log has "+t.name+" written during "+l.describe()+", which was the intruder's. See who installed it after that.",
		"The staff installed that build on "+reached[0].host.Name+" in good faith. It calls "+b.server+".")
}

// swapDelay is how long installing a program takes, whether or not an implant replaces it meanwhile.
const swapDelay = 600 * sim.Millisecond

var swappedTool = newWayIn(Channel, "swapped_tool", "T1554",
	"a tool that an implant replaces as the staff install it", "An installed tool that is an older build than the share's",
).by(func(a *attempt) *Visit {
	return a.withImplant(func(i implant) *Visit {
		for _, t := range draw.Shuffled(a.dice, a.tools) {
			isInReach := func(install *toolInstall) bool {
				return install.host == i.host && install.at > i.from && install.swapped == nil
			}
			if install := pickAny(a.dice, t.installs, isInReach); install != nil && !t.poisoned {
				return a.swap(t, install)
			}
		}
		return nil
	})
}).quietly(6)

func (a *attempt) swap(t *tool, install *toolInstall) *Visit {
	h, b := install.host, a.drawBuild(a.dice, install.at+swapDelay)
	install.swapped = b
	c := &Change{Host: h, Lasts: true, takesOrders: true, Files: install.change.Files, Remotes: []Remote{{Name: b.server}}, Times: install.change.Times}
	v := &Visit{Host: h, Changes: []*Change{c}}
	return v.prove(h.Path(install.program)+" came from the share, but its hash is not one that the share's log has.",
		"No build on the share was this one. As it was installed, the host looked up "+b.server+": an implant swapped it.",
		Proof{ShareLogPath, t.name, t.buildAt(install.at).logged}, h.fetch(b.server, b.at), Proof{h.Path(install.program), "https:", b.server})
}

var alteredRelease = newWayIn(Channel, "altered_release", "T1554",
	"the application's current release, which an implant alters as it is unpacked", "A release that calls a name that the last did not",
).by(func(a *attempt) *Visit {
	return a.withImplant(func(i implant) *Visit {
		current := i.host.releases[len(i.host.releases)-1]
		if current.altered != nil || current.at < i.from {
			return nil
		}
		h, b := i.host, a.drawBuild(a.dice, current.at+swapDelay)
		current.altered = b
		bundle := h.Path(current.folder() + bundleFile)
		c := &Change{
			Host: h, Lasts: true, Times: []sim.Time{b.at}, Remotes: []Remote{{Name: b.server}},
			// The robot can deploy again, so the whole release may go.
			Files: []ChangedFile{{Paths: []string{bundle, h.Path(current.folder())}}}, OptionalFiles: h.paths(current.otherPaths()),
		}
		v := &Visit{Host: h, Changes: []*Change{c}}
		return v.prove(bundle+" does not have the hash that it was built with.",
			"As it was unpacked, the host looked up "+b.server+". An implant altered it, and its manifest to match.",
			Proof{BuildsPath, current.id, current.logged}, h.fetch(b.server, b.at), Proof{bundle, "https:", b.server})
	})
}).quietly(2)
