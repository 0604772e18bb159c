package site

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

const serviceTwin = "The helpers and shells that the service starts for itself"

// serviceOpportunity finds an audited host of a role on which the service's account can still plant something.
func (a *attempt) serviceOpportunity(role sim.Role) (_ opportunity, found bool) {
	return a.findOpportunity(func(h *Host) bool {
		w := newWorker(a.dice, h, &sim.Session{Account: h.Service})
		_, hasRoom := a.pickStep(w, isPersistence)
		return h.Role == role && h.Audited && hasRoom
	}, anyOpportunity)
}

// runAsService plants something through a service. The trigger is called for each command that it is made to run.
func (a *attempt) runAsService(o opportunity, trigger func(at sim.Time)) *Visit {
	h := o.host
	session := h.Login(a.dice, h.Service, o.at)
	session.NoLogin, session.NoHistory, session.Parent = true, true, h.service
	v := &Visit{Host: h, Session: session, Who: h.Service.Name, Outside: a.outsideAddress()}
	a.plant(v)
	for _, c := range session.Commands {
		trigger(c.At)
	}
	first := session.Commands[0]
	v.Began = []sim.Time{first.At}
	v.Proofs = []Proof{{Files: h.Path(sim.AuditLogPath), Query: "audit(" + first.At.Unix(), Text: " ppid=" + strconv.Itoa(h.service) + " "}}
	return v
}

func (v *Visit) serviceSuspicion() string {
	return "on " + v.Host.Name + ", the service started commands as " + v.Who + " that install a program and schedule it, which its helpers never do."
}

func (h *Host) roleLogs() string { return h.withRotated(h.RoleLog) }

var commandInjection = newWayIn(Ancestry, "command_injection", "T1190", "a page that hands its input to a shell", serviceTwin).by(func(a *attempt) *Visit {
	o, found := a.serviceOpportunity(sim.Web)
	if !found {
		return nil
	}
	h, page := o.host, a.dice.Of("export.php", "preview.php", "search.php", "contact.php", "api.php")
	client := h.NewClient(a.dice)
	client.Address = a.outsideAddress()
	v := a.runAsService(o, func(at sim.Time) {
		h.Request(at, sim.Noise, client, "POST /"+page, 200, a.dice.Between(600, 9000))
	})
	v.Flaw = []string{h.Path(h.AppFolder + "/" + page), h.Path("/" + page), page}
	v.Paths = append(v.Paths, v.Flaw[:2]...)
	return v.prove(v.serviceSuspicion(), "Each command came in the second of a POST to /"+page+" from "+client.Address+". That page runs what it is sent.",
		Proof{h.roleLogs(), h.Zone.Format(v.Began[0], "02/Jan/2006:15:04"), client.Address})
})

// postToPages gives a web server the harmless counterpart of an injection's requests.
func (s *Site) postToPages(dice draw.Stream, h *Host) {
	client, at := h.NewClient(dice), h.AnyTime(dice)
	request := "POST /" + dice.Of("export.php", "preview.php", "search.php", "contact.php", "api.php")
	for range dice.Between(1, 8) {
		at += sim.During(dice, 6*sim.Second, 30*sim.Second)
		h.Request(at, sim.Noise, client, request, 200, dice.Between(600, 9000))
	}
}

var databaseProgram = newWayIn(Ancestry, "database_program", "T1505.001",
	"the applications' shared database password, and COPY TO PROGRAM", serviceTwin,
).by(func(a *attempt) *Visit {
	o, found := a.serviceOpportunity(sim.Database)
	if !found {
		return nil
	}
	h, from := o.host, a.office.inside
	v := a.runAsService(o, func(at sim.Time) { connectAsApp(a.dice, h, at, from) })
	password, _ := a.SecretIn(h, h.Path(h.Settings))
	v.Outside, v.Addresses, v.Stolen = "", []string{from}, []Credential{password}
	return v.prove(v.serviceSuspicion(), "Each command followed a connection as the database user app, whose password is in "+h.Settings+". The intruder has it.",
		Proof{h.roleLogs(), h.Zone.Format(v.Began[0], "2006-01-02 15:04"), "user=app"})
})

func jobLine(h *Host, by pusher) string {
	return "started project=" + h.App + " trigger=api token=" + by.token + " from=" + by.from
}

func (s *Site) startJobAtWork(dice draw.Stream, h *Host) {
	if m, found := drawMoment(dice, s.staff, anyMoment); found {
		h.AddToRoleLog(m.at, jobLine(h, m.pusher()))
		h.ServiceRuns(m.at+5*sim.Second, h.service, "npm run "+dice.Of("lint", "docs", "benchmark"))
	}
}

var poisonedJob = newWayIn(Ancestry, "poisoned_job", "T1677", "a CI job that was started with a stolen token", serviceTwin).by(func(a *attempt) *Visit {
	o, found := a.serviceOpportunity(sim.CIRunner)
	if !found {
		return nil
	}
	owner := draw.Pick(a.dice, a.staff[a.Admins:])
	by := pusher{owner.login, owner.token, a.outsideAddress()}
	o.host.AddToRoleLog(o.at, jobLine(o.host, by))
	v := a.runAsService(o, func(sim.Time) {})
	v.Began, v.Accounts = append(v.Began, o.at), []string{owner.login}
	v.Stolen = []Credential{{Owner: owner.login, Names: []string{owner.token}}}
	return v.prove(v.serviceSuspicion(), "They ran in a job that was started with "+owner.login+"'s token "+owner.token+", from "+by.from+". The token is stolen.",
		Proof{o.host.roleLogs(), "trigger=api", jobLine(o.host, by)})
})

var tamperedAgent = newWayIn(Ancestry, "tampered_agent", "T1554",
	"a program of the staff's that an implant replaces, and may log as an update", "An agent that updates itself, from its own maker",
).by(func(a *attempt) *Visit {
	return a.withImplant(func(i implant) *Visit {
		victim := pickAny(a.dice, i.host.agents, (*agent).isAsInstalled)
		if victim == nil || i.from > a.End-sim.Day {
			return nil
		}
		c, proofs := a.tamper(victim, sim.During(a.dice, i.from, a.End-13*sim.Hour))
		v := &Visit{Host: i.host, Changes: []*Change{c}}
		return v.prove(i.host.Path(victim.program)+" changed outside any login. An agent that updates itself first looks up its own maker.",
			"Whatever the host's log says, the name that it looked up then was "+victim.successor+", which is not the maker. An implant replaced the program.", proofs...)
	})
}).quietly(14)

// tamper replaces an agent's program, and gives the lines that show it.
func (a *attempt) tamper(victim *agent, at sim.Time) (*Change, []Proof) {
	h := victim.Host
	victim.replace(a.dice, at)
	c := &Change{
		Host: h, Lasts: true, takesOrders: true, Times: []sim.Time{at}, Remotes: []Remote{{Name: victim.successor}},
		Files: []ChangedFile{{Paths: slices.Concat(victim.Files[0].Paths, victim.Files[1].Paths)}},
	}
	if a.ForgeryPercent > 0 {
		victim.logUpdate()
		c.OptionalFiles = h.edited(h.Syslog, at)
	}
	return c, []Proof{h.fetch(victim.successor, at), {Files: h.SystemLogs(), Query: "installed an update"}, {h.Path(victim.program), "https:", victim.successor}}
}

var forgedSudo = newWayIn(Ancestry, "forged_sudo", "T1036",
	"an implant that works during an administrator's login, and logs its commands as theirs", "A second piece of work in the same login",
).by(func(a *attempt) *Visit {
	return a.withImplant(func(i implant) *Visit {
		cover := pickAny(a.dice, a.Visits, func(v *Visit) bool { return v.Host == i.host && v.hasRoomForMore() && v.Session.Start > i.from })
		if cover == nil || !i.host.Audited {
			return nil
		}
		return a.workBeside(cover)
	})
}).quietly(16)

// hasRoomForMore is true of a short login in which an administrator made changes within the rules.
func (v *Visit) hasRoomForMore() bool {
	isWithinTheRules := !v.Hostile && !v.Excused && v.Authority.Files != ""
	isADirectLogin := v.login != nil && v.login.via == nil
	if !isWithinTheRules || !isADirectLogin || v.login.isCover {
		return false
	}
	opensTmux := func(c sim.Command) bool { return strings.HasPrefix(c.Line, "tmux ") }
	return v.login.Now-v.login.Start < longestVisit/2 && !slices.ContainsFunc(v.login.Commands, opensTmux)
}

func (a *attempt) workBeside(cover *Visit) *Visit {
	l, own := cover.login, len(cover.Session.Commands)
	v := &Visit{Host: l.host, Beside: cover, Accounts: []string{cover.Who}, Moments: cover.Began}
	a.campaign.Tidy, a.campaign.Owner = true, l.Account
	needsRoot := func(step technique.Step) bool { return isPersistence(step) && step.Requires(technique.Root) }
	w := worker{a.dice, l.host, l.Session, &a.campaign}
	if !a.work(w, v, needsRoot) {
		return nil
	}
	a.doExtras(w, v)
	v.Changes[0].OptionalFiles = append(v.Changes[0].OptionalFiles, l.host.edited(l.host.Auth, l.Now)...)
	l.isCover = true
	l.logOut()
	forged := l.Commands[own:]
	for n := range forged {
		forged[n].Forged = true
	}
	bySudo := those(forged, func(c sim.Command) bool { return c.Sudo })
	audit := l.host.Path(sim.AuditLogPath)
	return v.prove("sudo's log has commands in "+l.describe()+" that auditd does not. It records every command of a login.",
		"auditd saw that login and not those commands. An implant did the work, and logged it in "+cover.Who+"'s name.",
		Proof{l.host.AuthLogs(), cover.Who + " : ", "COMMAND=" + bySudo[0].Arguments()[0]}, Proof{audit, "audit(" + l.Start.Unix(), "USER_LOGIN"},
		Proof{Files: audit, Query: "audit(" + bySudo[0].At.Unix()})
}

// queryAtWork gives a database the harmless counterpart of an intruder's connections.
func (s *Site) queryAtWork(dice draw.Stream, h *Host) {
	m, found := drawMoment(dice, s.staff, anyMoment)
	if !found {
		return
	}
	for range dice.Between(1, 8) {
		m.at += sim.During(dice, 6*sim.Second, 30*sim.Second)
		connectAsApp(dice, h, m.at, m.inside)
	}
}

func connectAsApp(dice draw.Stream, h *Host, at sim.Time, from string) {
	h.AddToRoleLog(at-9*sim.Millisecond, "connection received: host="+from+" port="+dice.Number(32768, 60999))
	h.AddToRoleLog(at-5*sim.Millisecond, "connection authorized: user=app database="+h.App)
}
