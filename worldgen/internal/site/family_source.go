package site

var outsideLogin = newWayIn(Source, "outside_login", "T1078.003",
	"a stolen key or password, from an address that is nobody's", "An administrator at a new address, with the VPN open from it",
).by(func(a *attempt) *Visit {
	o, found := a.findOpening(isPublic, func(o opening) bool { return !o.atOffice })
	if !found {
		return nil
	}
	l := a.logInAs(a.dice, o.host, o.person, o.at, a.outsideAddress())
	v := a.passFor(l, o.person)
	v.Outside = l.From
	return v.prove(l.describe()+" came straight from the internet. Its owner should have had the VPN open from the same address.",
		o.person.login+" was on the VPN from "+o.outside+" then, and not from "+l.From+". The login is an intruder's.", o.connection())
})
