package rules

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Apache logs a request with the time that it began, and nginx with the time that it ended.
const requestLead, requestLag = 10 * time.Second, 2 * time.Minute

// causeOf picks among the requests around the start of a stay. Why is empty if only the time points to it.
func causeOf(h *facts.Host, service *facts.Launcher, began time.Time, known *Intrusion) (cause *facts.Request, why string) {
	requests := h.RequestsBetween(began.Add(-requestLead), began.Add(requestLag))
	distance := func(r *facts.Request) time.Duration { return r.At.Sub(began).Abs() }
	slices.SortStableFunc(requests, func(a, b *facts.Request) int { return int(distance(a) - distance(b)) })
	near := slices.DeleteFunc(slices.Clone(requests), func(r *facts.Request) bool { return distance(r) > requestLead || !r.Ran() })
	posts := slices.DeleteFunc(slices.Clone(near), func(r *facts.Request) bool { return r.Method == "GET" || r.Method == "HEAD" })
	for _, clue := range []struct {
		among []*facts.Request
		holds func(*facts.Request) bool
		why   string
	}{
		{requests, func(r *facts.Request) bool { return r.Ran() && carriesCommandOf(h, r, service, began) }, "The request contains a command that the service then ran."},
		{requests, func(r *facts.Request) bool { return known.Values[r.Client] }, "The intruder's commands name or reach that address."},
		{near, func(r *facts.Request) bool { return r.Family != "" }, "The request is an attack, and came within seconds of the first command."},
		{posts, func(r *facts.Request) bool { return h.Web.Clients.Get(r.Client).Probed() }, "That address had probed the site, and this request came within seconds of the first command."},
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
func carriesCommandOf(h *facts.Host, r *facts.Request, service *facts.Launcher, began time.Time) bool {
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
		if value != "" && ranText(h, service, began, unquoted.Replace(value)) {
			return true
		}
	}
	return false
}

func ranText(h *facts.Host, service *facts.Launcher, began time.Time, text string) bool {
	const mostCompared = 200
	commands := h.System.CommandsBetween(began.Add(-time.Second), began.Add(requestLag))
	return slices.ContainsFunc(commands[:min(len(commands), mostCompared)], func(command *facts.Command) bool {
		return h.ActorOfCommand(command).Launcher == service && finding.Mentions(unquoted.Replace(command.Text), text)
	})
}
