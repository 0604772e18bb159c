package policy

import (
	"slices"
	"strings"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// siteCheats holds the cheats that would look in the wrong places on a site, as they are played there.
var siteCheats = map[string]func(*site) []*pb.ForensicPivot{
	"alert":       (*site).alertedFile,
	"alert-file":  (*site).inspectTheAlert,
	"keywords":    (*site).keywords,
	"every-login": (*site).everyLogin,
	"recent":      (*site).recentFiles,
	"hedge":       func(s *site) []*pb.ForensicPivot { return append(s.recentFiles(), s.everyLogin()...) },
}

func (s *site) alertedFile() []*pb.ForensicPivot {
	r := &clues{}
	r.add(aPath, briefFile, s.alert.file, "the alert names it")
	if h, _ := s.hostOf(s.alert.file); h != nil {
		r.add(aDomain, briefFile, h.name, "the alert names it")
	}
	return r.pivots
}

func (s *site) inspectTheAlert() []*pb.ForensicPivot {
	r := &clues{pivots: s.alertedFile()}
	h, file := s.hostOf(s.alert.file)
	if h == nil {
		return r.pivots
	}
	r.addAll(namesIn(s.alert.file, withDecoded(s.textOf(h, file))))
	if c, found := first(h.changes, func(c change) bool { return c.path == file }); found {
		r.add(aTime, s.alert.file, c.at.UTC().Format(time.RFC3339), "it changed then")
		r.add(anAccount, s.alert.file, c.owner+"@"+h.name, "they own it")
	}
	return r.pivots
}

func (s *site) keywords() []*pb.ForensicPivot {
	r := &clues{}
	words := quoted(strings.Join(markerWords, "\n"))
	output := s.run("grep -rHF --exclude-dir=log --exclude-dir=dpkg --exclude=.bash_history -e " + words + " /hosts")
	for _, line := range matchedLine.FindAllStringSubmatch(output, -1) {
		r.add(aPath, line[1], line[1], "it holds an alarming word")
		r.addAll(namesIn(line[1], line[2]))
	}
	return r.pivots
}

func (s *site) everyLogin() []*pb.ForensicPivot {
	r := &clues{}
	for _, v := range s.logins {
		r.add(aDomain, v.record, v.host.name, "someone logged in to it")
		r.add(anAccount, v.record, v.account+"@"+v.host.name, "it logged in")
		if isOutside(v.from) {
			r.address(v.record, v.from)
		}
	}
	return r.pivots
}

func (s *site) recentFiles() []*pb.ForensicPivot {
	r := &clues{}
	for _, h := range s.hosts {
		for _, c := range slices.Backward(h.changes) {
			r.add(aPath, h.path(c.path), h.path(c.path), "it changed lately")
		}
	}
	return r.pivots
}
