package detect

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// stayOf finds the stay of a launcher that a trace falls in. One that is more than trivial may open it.
func (in *inquiry) stayOf(launcher *facts.Launcher, j *judged) *facts.Login {
	if j.Weight == shell.Trivial || len(j.Marks) == 0 {
		return in.StayAt(launcher, j.At)
	}
	stay := in.OpenStay(launcher, facts.Moment{Mark: j.Marks[0], At: j.At})
	if stay.Launcher != nil && !in.hasStay[stay] {
		in.hasStay[stay] = true
		in.stays = append(in.stays, stay)
	}
	return stay
}

// admitStays lets a service that was taken answer for what its account changed meanwhile, as a login does.
// A job, or one of root's many daemons, answers only for what its own processes did.
func (in *inquiry) admitStays() {
	const aftermath = 5 * time.Minute
	in.stays = slices.DeleteFunc(in.stays, func(stay *facts.Login) bool {
		ownsAccount := stay.Launcher.Exposed || stay.Method == facts.ViaService && stay.User != "root"
		if stay.Trust != facts.Intruder || !ownsAccount || stay.Start.IsZero() {
			return false
		}
		stay.End = stay.End.Add(aftermath)
		in.System.AddStay(stay)
		return true
	})
}

// intruders lists the logins and stays that are an intruder's, in time order.
func (in *inquiry) intruders() []*facts.Login {
	found := filter(slices.Concat(in.System.Logins, in.stays), func(login *facts.Login) bool { return login.Trust == facts.Intruder })
	slices.SortStableFunc(found, func(a, b *facts.Login) int { return a.Start.Compare(b.Start) })
	return found
}
