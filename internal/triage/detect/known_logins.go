package detect

import (
	"cmp"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// usualLogin is a login that an entry made usual.
type usualLogin struct {
	*facts.Login
	host *facts.Host
}

// vouchForLogins makes usual the logins of known accounts, addresses and keys. The rules have run by then,
// and saw each source as it is, so a guessed password does not pass for an owner's typing mistakes.
func (in *inquiry) vouchForLogins() {
	k := in.knowledge
	if k == nil {
		return
	}
	accused := in.gravelyAccused()
	vouched := map[*facts.Login]*known.Entry{}
	for _, login := range in.System.Logins {
		if login.Trust == facts.Usual || accused[login] {
			continue
		}
		if entry := k.entryForLogin(login); entry != nil {
			login.Trust, login.BySource = facts.Usual, facts.Usual
			vouched[login] = entry
			in.isVouchedFor[login] = true
			k.usual[entry] = append(k.usual[entry], usualLogin{login, in.Host})
		}
	}
	in.remove(func(j *judged) *known.Entry {
		if isAboutItsSource(j) {
			return vouched[j.Login]
		}
		return nil
	})
}

func isAboutItsSource(j *judged) bool {
	switch j.rule.Name {
	case "unfamiliar_source", "changed_method", "overlapping_login":
		return true
	}
	return false
}

func (k *knowledge) entryForLogin(login *facts.Login) *known.Entry {
	// Any other stay was made by a rule that saw an attack.
	if len(login.In) == 0 {
		return nil
	}
	if entry := cmp.Or(k.file.Address(login.Source), k.file.Key(login.Key), k.file.Login(login.User, login.Source)); entry != nil {
		return entry
	}
	return k.baseline.source(login.Source)
}

// gravelyAccused has the logins that began with guessing, or could have left a grave trace. No entry speaks for those.
func (in *inquiry) gravelyAccused() map[*facts.Login]bool {
	accused := map[*facts.Login]bool{}
	for _, j := range in.traces {
		beganAsAttack := j.Forced && j.Weight >= shell.Odd
		if j.Weight < shell.Grave && !beganAsAttack {
			continue
		}
		if j.Login != nil {
			accused[j.Login] = true
			continue
		}
		for _, login := range in.System.OpenAt(j.when()) {
			if j.User == "" || j.User == "root" || login.ActsAs(j.User, j.when()) {
				accused[login] = true
			}
		}
	}
	return accused
}
