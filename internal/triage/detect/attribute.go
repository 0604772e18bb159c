package detect

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// attribute picks the login or stay whose doing a trace most likely is: by its process's ancestors if they
// are known, and else by its time. Certain is false if a usual login could have done it too, or if the login had no known right to.
func (in *inquiry) attribute(j *judged) (actor *facts.Login, certain bool) {
	if j.Login != nil {
		return j.Login, !j.Doubtful
	}
	switch {
	case j.Background != "":
		return nil, false
	case j.Actor.Login != nil:
		return j.Actor.Login, true
	case j.Actor.Launcher != nil:
		actor = in.stayOf(j.Actor.Launcher, j)
		return actor, actor != nil
	case j.when().IsZero() && j.User != "":
		actor = in.namedBy(j)
		return actor, actor != nil
	case j.when().IsZero(), j.File == nil && j.User == "":
		return nil, false
	}
	return in.attributeByTime(j)
}

func (in *inquiry) attributeByTime(j *judged) (actor *facts.Login, certain bool) {
	open := in.System.OpenAt(j.when())
	if len(open) == 0 && in.preparedFor(j) != nil {
		return in.preparedFor(j), false
	}
	able := filter(open, func(login *facts.Login) bool { return in.couldDo(login, j) })
	if len(able) > 1 {
		able = in.narrow(able, j)
	}
	if len(able) == 0 {
		if stay := in.intruderAtWork(j); stay != nil {
			return stay, false
		}
		// An intruder may have become root in a way that no log shows.
		if j.User == "" || j.User == "root" {
			able = filter(open, func(login *facts.Login) bool { return login.Trust == facts.Intruder })
		}
		return likeliest(able, j.User), false
	}
	actor = likeliest(able, j.User)
	return actor, !slices.ContainsFunc(able, func(login *facts.Login) bool { return login.Trust == facts.Usual && login != actor })
}

// intruderAtWork finds a launcher in an intruder's hands that ran a command as root at the very time of a trace.
func (in *inquiry) intruderAtWork(j *judged) *facts.Login {
	const lead, mostCompared = 3 * time.Second, 200
	if j.At.IsZero() || j.User != "" && j.User != "root" {
		return nil
	}
	near := in.System.CommandsBetween(j.At.Add(-lead), j.At.Add(time.Second))
	for _, command := range near[max(0, len(near)-mostCompared):] {
		if command.As != "root" || in.ActorOfCommand(command).Launcher == nil {
			continue
		}
		if stay := in.SessionOf(command); stay != nil && stay.Trust == facts.Intruder {
			return stay
		}
	}
	return nil
}

// preparedFor finds the intruder's login that a change to an account made ready: it used that account
// soon after, and its source had been trying to get in since before the change.
func (in *inquiry) preparedFor(j *judged) *facts.Login {
	const soon, trying = time.Hour, 72 * time.Hour
	if !j.hasTechnique("T1098", "T1136") || j.At.IsZero() {
		return nil
	}
	logins := in.System.Logins
	next, _ := slices.BinarySearchFunc(logins, j.At, func(login *facts.Login, at time.Time) int { return login.Start.Compare(at) })
	for _, login := range logins[next:] {
		if login.Start.Sub(j.At) > soon {
			break
		}
		usesAccount := login.Trust == facts.Intruder && slices.Contains(j.IOCs, finding.IOC{Type: finding.Account, Value: login.User})
		if usesAccount && len(in.System.FailedFrom(login.Source, j.At.Add(-trying), j.At)) > 0 {
			return login
		}
	}
	return nil
}

// namedBy finds the stranger's login whose own address an undated command names.
func (in *inquiry) namedBy(j *judged) *facts.Login {
	if in.strangers == nil {
		in.strangers = map[string]*facts.Login{}
		for _, login := range slices.Backward(in.System.Logins) {
			if login.BySource == facts.Unfamiliar {
				in.strangers[login.Source] = login
			}
		}
	}
	for _, ioc := range j.IOCs {
		if login := in.strangers[ioc.Value]; login != nil && ioc.Type == finding.Address && login.ActsAs(j.User, login.End) {
			return login
		}
	}
	return nil
}

func (in *inquiry) couldDo(login *facts.Login, j *judged) bool {
	if j.User != "" {
		return login.ActsAs(j.User, j.when())
	}
	return login.ActsAs("root", j.At) || login.ActsAs(in.Owner(j.File), j.At) || j.File.UID == evidence.Unknown
}

// narrow keeps the logins that the evidence points to: by terminal, or by a command that names the file.
func (in *inquiry) narrow(able []*facts.Login, j *judged) []*facts.Login {
	if j.File != nil && j.namedIn == nil {
		name, users := path.Base(j.File.Path), map[[2]string]bool{}
		j.namedIn = append([]*facts.Command{}, in.System.ChangersOf(j.File)...)
		for _, command := range in.commandsNear(j.At) {
			if session := [2]string{command.User, command.Terminal}; strings.Contains(command.Text, name) && !users[session] {
				j.namedIn, users[session] = append(j.namedIn, command), true
			}
		}
	}
	pointedTo := func(login *facts.Login) bool {
		if j.File == nil {
			return j.Terminal != "" && facts.SameTerminal(j.Terminal, login.Terminal)
		}
		return slices.ContainsFunc(j.namedIn, func(command *facts.Command) bool {
			return command.User == login.User && (command.Terminal == "" || login.Terminal == "" || facts.SameTerminal(command.Terminal, login.Terminal))
		})
	}
	if kept := filter(able, pointedTo); len(kept) > 0 {
		return kept
	}
	if kept := filter(able, func(login *facts.Login) bool {
		return j.File != nil && j.File.UID > 0 && login.User == in.Owner(j.File)
	}); len(kept) > 0 {
		return kept
	}
	return able
}

func (in *inquiry) commandsNear(at time.Time) []*facts.Command {
	const editing, most = 10 * time.Minute, 200
	near := in.System.CommandsBetween(at.Add(-editing), at.Add(5*time.Second))
	return near[max(0, len(near)-most):]
}

func likeliest(logins []*facts.Login, account string) (found *facts.Login) {
	for _, login := range logins {
		if found == nil || login.IsLikelierThan(found, account) {
			found = login
		}
	}
	return found
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
