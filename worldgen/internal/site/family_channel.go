package site

const channelTwin = "The same pipeline, and a commit by the token's owner"

// poisonRepository gives nil if the host has no list left that lets anyone in.
func (a *attempt) poisonRepository(o opening, by func() pusher) (*Visit, *commit) {
	f := a.pickManaged(a.dice, o.host, true)
	if f == nil {
		return nil, nil
	}
	return a.roll(a.dice, o.host, f, o.at, by())
}

var stolenToken = newWayIn(Channel, "stolen_token", "T1195.002", "a commit pushed with an administrator's token", channelTwin).by(func(a *attempt) *Visit {
	o, found := a.findOpening(anyHost, anyOpening)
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
	o, found := a.findOpening(anyHost, anyOpening)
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
		Ground{HostsPath, "internet as", a.robot.outside})
})
