package policy

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// visit is a login, a push, or a run of changes that neither explains.
type visit struct {
	login
	host *host
	// record is the file that shows it.
	record string
	// sourceRecord is set if only another file has its true address.
	sourceRecord string
	// isLogged means that more than wtmp survives of a login, so that its key, ticket and commands are known.
	isLogged    bool
	key, ticket string
	commands    []string
	commit      *commit
	// files holds what it changed, by the host's own paths.
	files []string

	// clues holds what a check found out, and secrets the files that it was seen to send.
	clues   clues
	secrets []string
}

// isUnattended tells a run of changes that no login or push explains.
func (v *visit) isUnattended() bool { return v.from == "" }

func (v *visit) hidesItsSource() bool { return v.sourceRecord != "" }

func (v *visit) changed(file string) {
	if !slices.Contains(v.files, file) {
		v.files = append(v.files, file)
	}
}

func (s *site) readVisits(h *host) {
	logins := s.readLogins(h)
	pushes := s.pushesTo(h)
	h.changes = s.readChanges(h)
	var unattended []*visit
	for _, c := range h.changes {
		if s.isFromAConfigRun(h, c) {
			continue
		}
		if author := authorOf(logins, c); author != nil {
			author.changed(c.path)
			continue
		}
		if last := len(unattended) - 1; last < 0 || c.at.Sub(unattended[last].end) > pause {
			unattended = append(unattended, &visit{login: login{account: c.owner, start: c.at}, host: h, record: h.path(c.path)})
		}
		run := unattended[len(unattended)-1]
		run.end = c.at
		run.changed(c.path)
	}
	for _, v := range logins {
		v.noteEdits()
	}
	s.logins = append(s.logins, logins...)
	s.visits = append(s.visits, those(slices.Concat(logins, pushes, unattended), func(v *visit) bool { return v.files != nil })...)
}

var (
	foundFile = regexp.MustCompile(`(?m)^(\d+)\S* (\d+)\S* (\S+) \.(/.*)$`)
	// byProduct matches what comes along with a change that is reported by another file.
	byProduct = regexp.MustCompile(`^/etc/(g?shadow|group)$|\.wants/|^/home/[^/]+/\.(bashrc|profile|bash_profile)$`)
)

// readChanges gives when each file was born and last changed, within the records and in order.
func (s *site) readChanges(h *host) (changes []change) {
	listing := s.run("cd " + h.path("") + "; find . -path ./var/log -prune -o -path ./srv/releases -prune -o ! -type d -newerct " +
		s.alert.since.Format(time.RFC3339) + ` -printf '%B@ %C@ %u %p\n' | sed -E 's/\.[0-9]+ / /g'`)
	for _, match := range foundFile.FindAllStringSubmatch(listing, -1) {
		born, changed := time.Unix(number(match[1]), 0), time.Unix(number(match[2]), 0)
		if born.After(s.alert.since) {
			changes = append(changes, change{born, "...b", match[3], match[4]})
		}
		changes = append(changes, change{changed, "..c.", match[3], match[4]})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	return those(withoutChores(changes), func(c change) bool { return !byProduct.MatchString(c.path) })
}

func (h *host) isNew(file string) bool {
	return slices.ContainsFunc(h.changes, func(c change) bool { return c.path == file && c.times == "...b" })
}

func (s *site) pushesTo(h *host) (pushes []*visit) {
	for _, c := range s.commits {
		for _, run := range c.runs {
			if run.host == h.name && c.file == h.name+run.file {
				pushes = append(pushes, &visit{login: login{c.account, c.from, c.at, run.at}, host: h, record: pushesLog, commit: c, files: []string{run.file}})
			}
		}
	}
	return pushes
}

func (s *site) isFromAConfigRun(h *host, c change) bool {
	wroteIt := func(run configRun) bool {
		return run.host == h.name && run.file == c.path && run.at.Sub(c.at).Abs() <= time.Second
	}
	return slices.ContainsFunc(s.commits, func(pushed *commit) bool { return slices.ContainsFunc(pushed.runs, wroteIt) })
}

// authorOf picks, of the logins that were open, the one with most to do with a change.
func authorOf(logins []*visit, c change) (author *visit) {
	best := 0
	for _, v := range logins {
		if claim := v.claimTo(c); v.covers(c.at) && claim > best {
			author, best = v, claim
		}
	}
	return author
}

func (v *visit) claimTo(c change) int {
	typed := strings.Join(v.commands, "\n") + "\n"
	switch {
	case v.account == c.owner, accountsFor(typed, c.path):
		return 4
	case v.ticket != "":
		return 3
	case !v.isLogged:
		return 2
	case v.commands != nil && c.owner == "root" && v.account != robotAccount:
		return 1
	}
	return 0
}

var (
	editCommand    = regexp.MustCompile(`/(?:vi|nano|tee)(?: -a)? (/\S+)$`)
	accountCommand = regexp.MustCompile(`/useradd .* (\S+)$`)
)

// noteEdits adds the files whose times a later change has overwritten.
func (v *visit) noteEdits() {
	for _, command := range v.commands {
		if edit := editCommand.FindStringSubmatch(command); edit != nil {
			v.changed(edit[1])
		} else if accountCommand.MatchString(command) {
			v.changed("/etc/passwd")
		}
	}
}

// alertedVisit gives the visit that changed the alert's file on its day, or else the last that changed it, or nil.
func (s *site) alertedVisit() (alerted *visit) {
	h, file := s.hostOf(s.alert.file)
	for _, v := range s.visits {
		if v.host != h || !slices.Contains(v.files, file) {
			continue
		}
		alerted = v
		if v.start.UTC().Format(time.DateOnly) == s.alert.day || v.end.UTC().Format(time.DateOnly) == s.alert.day {
			break
		}
	}
	return alerted
}
