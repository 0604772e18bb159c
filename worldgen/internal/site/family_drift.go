package site

import "github.com/postmortem/postmortem/worldgen/internal/sim"

const driftTwin = "A hot fix, committed in its author's next shift"

func driftProofs(h *Host, f *managedFile, e entry) []Proof {
	return []Proof{{Files: h.Path(f.pathOn(h)), Text: e.line}, {Files: f.repositoryPath(h), Text: "# Managed"}, {Files: HistoryPath, Query: f.repositoryName(h)}}
}

func driftSuspicion(h *Host, f *managedFile) string {
	return "the managed file " + h.Path(f.pathOn(h)) + " has a line that the repository lacks."
}

var uncommittedEdit = newWayIn(Drift, "uncommitted_edit", "T1078.003",
	"a line added to a managed file from an administrator's own laptop, and never committed", driftTwin,
).by(func(a *attempt) *Visit {
	hasALaterShift := func(o opportunity) bool { return o.person.shifts[len(o.person.shifts)-1].from > o.to }
	o, found := a.findOpportunity(anyHost, func(o opportunity) bool { return isLogged(o) && hasALaterShift(o) })
	if !found {
		return nil
	}
	h, f := o.host, a.pickManaged(a.dice, o.host, true)
	if f == nil || f.editedByHand {
		return nil
	}
	l := a.logInAs(a.dice, h, o.person, o.at, o.inside)
	a.authorise(a.dice, l, o.person)
	v := l.visit()
	v.Stolen, o.person.abused = []Credential{a.credentialOf(o.person, l.Key)}, true
	h.busy = append(h.busy, visitFrom(l.Start))
	l.LookAround(0, 3)
	e := f.editByHand(a.dice, h, l.Session)
	v.Changes, v.Paths = []*Change{f.add(h, e)}, []string{f.repositoryPath(h)}
	a.doExtras(a.workerIn(v), v)
	l.logOut()
	edit := Proof{h.AuthLogs(), f.pathOn(h), f.pathOn(h)}
	return v.prove(driftSuspicion(h, f), "No commit on any branch holds the line. It was added in "+l.describe()+", so that login was not its owner's.",
		append(driftProofs(h, f, e), edit)...)
})

var oldEdit = newWayIn(Drift, "old_edit", "T1556", "a line added to a managed file before the records begin", driftTwin).by(func(a *attempt) *Visit {
	h := a.pickHost(anyHost)
	f := a.pickManaged(a.dice, h, true)
	if f == nil || f.editedByHand {
		return nil
	}
	e := f.newEntry(a.dice, h)
	e.onHost, f.editedByHand = sim.During(a.dice, a.Start-15*sim.Day, a.Start-sim.Day), true
	v := &Visit{Host: h, Changes: []*Change{f.add(h, e)}, Paths: []string{f.repositoryPath(h)}}
	return v.prove(driftSuspicion(h, f), "No commit on any branch holds the line, so the staff did not add it.", driftProofs(h, f, e)...)
}).quietly(1)
