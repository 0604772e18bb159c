package policy

import (
	"regexp"
	"strings"
	"time"
)

// rota is the site's rota as its notes leave it.
type rota struct {
	// onCall gives an account by date.
	onCall map[string]string
	away   map[accountDay]bool
}

type accountDay struct{ account, date string }

var (
	onCallRow  = regexp.MustCompile(`(?m)^(\d{4}-\d\d-\d\d) \w+ +(\S+)$`)
	leaveRow   = regexp.MustCompile(`(?m)^(\S+) +(\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)$`)
	spokenDate = regexp.MustCompile(`day (\d+ [A-Z][a-z]+)`)
)

func (s *site) readRota() {
	text := s.run("cat " + rotaFile)
	s.rota = rota{map[string]string{}, map[accountDay]bool{}}
	for _, row := range onCallRow.FindAllStringSubmatch(text, -1) {
		s.rota.onCall[row[1]] = row[2]
	}
	for _, row := range leaveRow.FindAllStringSubmatch(text, -1) {
		last := utc(row[3] + "T00:00:00Z")
		for day := utc(row[2] + "T00:00:00Z"); !day.After(last); day = day.AddDate(0, 0, 1) {
			s.rota.away[accountDay{row[1], day.Format(time.DateOnly)}] = true
		}
	}
	for note := range strings.Lines(text) {
		if date := spokenDate.FindStringSubmatch(note); date != nil {
			s.applyNote(note, s.dateOf(date[1]))
		}
	}
}

// applyNote takes a note about one person to reverse their day, and one about two to pass the pager between them.
func (s *site) applyNote(note, date string) {
	named := those(s.staff, func(p person) bool {
		return regexp.MustCompile(`\b` + regexp.QuoteMeta(p.firstName) + `\b`).MatchString(note)
	})
	if len(named) == 1 {
		day := accountDay{named[0].account, date}
		s.rota.away[day] = !s.rota.away[day]
	} else if cover, found := first(named, func(p person) bool { return p.account != s.rota.onCall[date] }); found {
		s.rota.onCall[date] = cover.account
	}
}

func (s *site) isOnCall(v *visit) bool {
	return s.rota.onCall[v.start.In(s.office.zone).Format(time.DateOnly)] == v.account
}

func (s *site) isOnLeave(v *visit) bool {
	p, found := s.person(v.account)
	return found && s.rota.away[accountDay{v.account, v.start.In(p.zone).Format(time.DateOnly)}]
}
