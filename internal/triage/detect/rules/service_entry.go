package rules

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var serviceEntry = &Rule{
	Name: "service_entry", Agent: "log", Stage: finding.Access, Technique: "T1190",
	Looks: "The service through which an intruder ran commands, and the request that made it run them",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		// Each one costs a second reading of part of the web logs.
		const mostExplained = 20
		explained := 0
		return collect(known.Logins, func(stay *facts.Login) *Trace {
			service := stay.Launcher
			if service == nil || known.Judged[stay] {
				return nil
			}
			// An intruder who is already in may have started any other service themselves.
			mayBeWayIn := service.Exposed || stay == known.Logins[0] && hasOwnAccount(service)
			if !mayBeWayIn {
				return nil
			}
			t := newTrace(shell.Trivial, stay.Start, "Commands were run through %s", service).ioc(finding.Account, service.Account).cite(stay.Marks...)
			t.Login = stay
			explained++
			if explained <= mostExplained && !stay.Start.IsZero() {
				t.nameCause(h, stay, known)
			}
			if stay.Source == "" && !showsBeginning(h, stay) {
				return nil
			}
			return t
		})
	},
}

// showsBeginning is false if the stay's first process had a terminal already, or is known only from a listing.
func showsBeginning(h *facts.Host, stay *facts.Login) bool {
	return slices.ContainsFunc(h.System.CommandsBetween(stay.Start.Add(-time.Second), stay.Start.Add(time.Second)), func(command *facts.Command) bool {
		return command.Terminal == "" && command.Action != artifact.Typed && h.ActorOfCommand(command).Launcher == stay.Launcher
	})
}

// nameCause adds the request that most likely made a service begin.
func (t *Trace) nameCause(h *facts.Host, stay *facts.Login, known *Intrusion) {
	cause, why := causeOf(h, stay, known)
	if cause == nil {
		t.say("No record shows who asked it to.")
		return
	}
	if why == "" {
		t.say("The only client that was served within seconds of the first command was %s, which sent %s %s. Nothing but the time ties the two.",
			clientName(cause.Client, cause.Via), cause.Method, brief(cause.Target)).cite(cause.Mark)
		return
	}
	stay.Source = cause.Client
	t.Title = "A request from " + clientName(cause.Client, cause.Via) + " made " + stay.Launcher.String() + " run commands"
	t.say("It sent %s %s at %s. %s", cause.Method, brief(cause.Target), facts.Stamp(cause.At), why).client(cause.Client, cause.Via)
	t.Marks = slices.Insert(t.Marks, 0, cause.Mark)
	if cause.At.Before(t.At) {
		t.At = cause.At
	}
}

// Apache logs a request with the time that it began, and nginx with the time that it ended.
const requestLead, requestLag = 10 * time.Second, 2 * time.Minute

// causeOf picks among the requests around the start of a stay. Why is empty if only the time points to it.
func causeOf(h *facts.Host, stay *facts.Login, known *Intrusion) (cause *facts.Request, why string) {
	requests := h.RequestsBetween(stay.Start.Add(-requestLead), stay.Start.Add(requestLag))
	distance := func(r *facts.Request) time.Duration { return r.At.Sub(stay.Start).Abs() }
	slices.SortStableFunc(requests, func(a, b *facts.Request) int { return int(distance(a) - distance(b)) })
	near := slices.DeleteFunc(slices.Clone(requests), func(r *facts.Request) bool { return distance(r) > requestLead || !r.Ran() })
	posts := slices.DeleteFunc(slices.Clone(near), func(r *facts.Request) bool { return r.Method == "GET" || r.Method == "HEAD" })
	for _, clue := range []struct {
		among []*facts.Request
		holds func(*facts.Request) bool
		why   string
	}{
		{requests, func(r *facts.Request) bool { return r.Ran() && carriesCommandOf(h, r, stay) }, "The request holds a command that the service then ran."},
		{requests, func(r *facts.Request) bool { return known.Values[r.Client] }, "The intruder's commands name or reach that address."},
		{near, func(r *facts.Request) bool { return r.Family != "" }, "It is an attack, and came within seconds of the first command."},
		{posts, func(r *facts.Request) bool { return h.Web.Clients.Get(r.Client).Probed() }, "That address had probed the site, and this came within seconds of the first command."},
	} {
		if i := slices.IndexFunc(clue.among, clue.holds); i >= 0 {
			return clue.among[i], clue.why
		}
	}
	if len(posts) > 0 && isOnlyClient(posts[0].Client, near) {
		return posts[0], ""
	}
	return nil, ""
}

func isOnlyClient(client string, requests []*facts.Request) bool {
	return !slices.ContainsFunc(requests, func(r *facts.Request) bool { return r.Client != client })
}

// carriesCommandOf reports whether one of a request's values, or what it decodes to, is in a command that the service began with.
func carriesCommandOf(h *facts.Host, r *facts.Request, stay *facts.Login) bool {
	_, query, _ := strings.Cut(r.Target, "?")
	sent := []string{r.Command}
	for pair := range strings.SplitSeq(query, "&") {
		_, value, _ := strings.Cut(pair, "=")
		// An application passes plain words to its helpers all day.
		if value, _ = url.QueryUnescape(value); strings.ContainsAny(value, ";|&`$\n") {
			sent = append(sent, value)
		}
	}
	for _, value := range sent {
		if value != "" && ranText(h, stay, unquoted.Replace(value)) {
			return true
		}
	}
	return false
}

func ranText(h *facts.Host, stay *facts.Login, text string) bool {
	const mostCompared = 200
	commands := h.System.CommandsBetween(stay.Start.Add(-time.Second), stay.Start.Add(requestLag))
	return slices.ContainsFunc(commands[:min(len(commands), mostCompared)], func(command *facts.Command) bool {
		return h.ActorOfCommand(command).Launcher == stay.Launcher && finding.Mentions(unquoted.Replace(command.Text), text)
	})
}
