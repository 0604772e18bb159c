package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	chatLog     = "/site/chat/ops.log"
	devicesFile = "/site/chat/devices.txt"
)

// excuse is a message in which someone says that they bend a rule on some day.
type excuse struct{ account, date, text string }

var (
	chatLine  = regexp.MustCompile(`(?m)^(\S+Z) (\S+) \[(\S+)\] (.*)$`)
	deviceRow = regexp.MustCompile(`(?m)^(\S+Z) (\S+) (\S+) from=(\S+)$`)
	namedDay  = regexp.MustCompile(`day before yesterday|day after tomorrow|yesterday|today|tomorrow|day the (\d+)`)
	// smallTalk matches what mentions a day and excuses nothing.
	smallTalk = regexp.MustCompile(`\?|quiet|as usual|standup|\bcall\b`)
	// question matches a colleague who asks someone, by first name, about what the rules cover.
	question   = regexp.MustCompile(`^(\w+), .*\b(?:login|edit|change|ticket|push)\b.*\?`)
	retraction = regexp.MustCompile(`what I (said|wrote)|my note`)
	aboutAKey  = regexp.MustCompile(`\bkey\b`)
	aboutDrift = regexp.MustCompile(`repository|committing`)
)

var daysAhead = map[string]int{"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}

type post struct {
	author       person
	at           time.Time
	device, text string
}

func (m post) date() string { return dayMeant(m.text, m.at.In(m.author.zone)) }

// readChat leaves out what came from a device that was signed in from where its owner was not,
// unless another of their devices vouches for it.
func (s *site) readChat() (posts []post) {
	text := s.run("cat " + devicesFile + "; grep -E 'yesterday|today|tomorrow|day the |\\] [A-Z][a-z]+: |[^[]d[0-9a-f]{5}|what I|my note' " + chatLog)
	doubted := map[string]bool{}
	for _, row := range deviceRow.FindAllStringSubmatch(text, -1) {
		enrolled := utc(row[1])
		doubted[row[3]] = enrolled.After(s.alert.since) && !s.worksFrom(row[2], row[4], enrolled)
	}
	for _, line := range chatLine.FindAllStringSubmatch(text, -1) {
		if author, found := s.person(line[2]); found {
			posts = append(posts, post{author, utc(line[1]), line[3], line[4]})
		}
	}
	return those(posts, func(m post) bool {
		vouches := func(other post) bool {
			return other.author.account == m.author.account && !doubted[other.device] && strings.Contains(other.text, m.device)
		}
		return !doubted[m.device] || slices.ContainsFunc(posts, vouches)
	})
}

// readExcuses keeps what people announced and did not take back, and what they confirmed when asked.
func (s *site) readExcuses() {
	posts := s.readChat()
	for i, m := range posts {
		later := posts[i+1:]
		if asked := question.FindStringSubmatch(m.text); asked != nil {
			answers := func(reply post) bool {
				return reply.author.firstName == asked[1] && strings.HasPrefix(reply.text, m.author.firstName+": ")
			}
			if reply, found := first(later, answers); found {
				s.excuses = append(s.excuses, excuse{reply.author.account, m.date(), m.text})
			}
			continue
		}
		takesItBack := func(next post) bool {
			isInBoth := func(h *host) bool { return strings.Contains(m.text, h.name) && strings.Contains(next.text, h.name) }
			return next.author.account == m.author.account && retraction.MatchString(next.text) && slices.ContainsFunc(s.hosts, isInBoth)
		}
		if !smallTalk.MatchString(m.text) && !slices.ContainsFunc(later, takesItBack) {
			s.excuses = append(s.excuses, excuse{m.author.account, m.date(), m.text})
		}
	}
}

// dayMeant gives the date that a message speaks of, or "".
func dayMeant(text string, posted time.Time) string {
	const week = 7
	named := namedDay.FindStringSubmatch(text)
	if named == nil {
		return ""
	}
	if ahead, isRelative := daysAhead[named[0]]; isRelative {
		return posted.AddDate(0, 0, ahead).Format(time.DateOnly)
	}
	for ahead := -week; ahead <= week; ahead++ {
		if day := posted.AddDate(0, 0, ahead); strconv.Itoa(day.Day()) == named[1] {
			return day.Format(time.DateOnly)
		}
	}
	return ""
}

// isExcused reports whether the account's owner spoke for the day of a visit, or of its ticket.
func (s *site) isExcused(v *visit) bool {
	p, found := s.person(v.account)
	if !found {
		return false
	}
	dates := []string{v.start.In(p.zone).Format(time.DateOnly)}
	if t := s.tickets[v.ticket]; t != nil && t.author == v.account && !s.worksFrom(t.author, t.from, t.raised) {
		dates = []string{t.raised.In(p.zone).Format(time.DateOnly)}
	}
	return slices.ContainsFunc(s.excuses, func(e excuse) bool {
		isForAnother := func(h *host) bool { return h != v.host && strings.Contains(e.text, h.name) }
		return e.account == v.account && slices.Contains(dates, e.date) && s.couldMean(e, v) && !slices.ContainsFunc(s.hosts, isForAnother)
	})
}

// couldMean is false of an excuse for a key or a managed file, if the visit had to do with neither.
func (s *site) couldMean(e excuse, v *visit) bool {
	switch {
	case aboutAKey.MatchString(e.text):
		return v.key != "" && v.key != s.keys[v.account]
	case aboutDrift.MatchString(e.text):
		return v.isLogged && slices.ContainsFunc(v.files, func(file string) bool { return !v.host.isNew(file) })
	}
	return true
}
