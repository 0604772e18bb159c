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
	smallTalk = regexp.MustCompile(`\?|not touching|as usual|standup|\bcall\b`)
)

var daysAhead = map[string]int{"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}

// readExcuses leaves out those from a device that was signed in from where its owner was not.
func (s *site) readExcuses() {
	text := s.run("cat " + devicesFile + "; grep -E 'yesterday|today|tomorrow|day the ' " + chatLog)
	forged := map[string]bool{}
	for _, row := range deviceRow.FindAllStringSubmatch(text, -1) {
		enrolled := utc(row[1])
		forged[row[3]] = enrolled.After(s.alert.since) && !s.worksFrom(row[2], row[4], enrolled)
	}
	for _, line := range chatLine.FindAllStringSubmatch(text, -1) {
		p, found := s.person(line[2])
		if found && !forged[line[3]] && !smallTalk.MatchString(line[4]) {
			s.excuses = append(s.excuses, excuse{p.account, dayMeant(line[4], utc(line[1]).In(p.zone)), line[4]})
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
		return e.account == v.account && slices.Contains(dates, e.date) && !slices.ContainsFunc(s.hosts, isForAnother)
	})
}
