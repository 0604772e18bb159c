package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// updateLead is how long before an update its maker may have been looked up.
const updateLead = 5 * time.Second

const loggedUpdates = `zgrep -Ha 'update from' $(ls -d /hosts/*/var/log/{syslog*,messages*,journal/*}) /dev/null`

var localProgram = regexp.MustCompile(`^/(usr/local|opt)/`)

// falseUpdates flags a program that was replaced outside any person's login, unless it had just looked up the maker that it logged.
func falseUpdates(s *site) []*visit {
	replaced := s.flag(func(v *visit) bool {
		// Where the logs are lost, their silence says nothing.
		isLoggedBefore := func(l *visit) bool { return l.host == v.host && l.isLogged && l.start.Before(v.start) }
		isAProgram := len(v.files) == 1 && localProgram.MatchString(v.files[0])
		return v.isUnattended() && isAProgram && slices.ContainsFunc(s.logins, isLoggedBefore)
	})
	if replaced == nil {
		return nil
	}
	updates, lookUps := byFile(s.run(loggedUpdates)), s.lookUpsBefore(replaced)
	return slices.DeleteFunc(replaced, func(v *visit) bool {
		for log, lines := range updates {
			maker := group(regexp.QuoteMeta(path.Base(v.files[0]))+`\W.*update from ([\w.-]+)`, lines)
			if strings.HasPrefix(log, v.host.path("/")) && maker != "" {
				return slices.ContainsFunc(lookUps, func(l lookUp) bool { return l.name == maker && l.leadsTo(v) })
			}
		}
		return false
	})
}

type lookUp struct {
	at   time.Time
	name string
}

func (l lookUp) leadsTo(v *visit) bool {
	return !l.at.After(v.start) && v.start.Sub(l.at) <= updateLead
}

var lookUpLine = regexp.MustCompile(`(?m)^(\S+Z) query\S+ (\S+)`)

func (s *site) lookUpsBefore(visits []*visit) (lookUps []lookUp) {
	var minutes []string
	for _, v := range visits {
		for _, at := range []time.Time{v.start.Add(-updateLead), v.start} {
			minutes = append(minutes, "-e "+at.UTC().Format("2006-01-02T15:04"))
		}
	}
	for _, line := range lookUpLine.FindAllStringSubmatch(s.run("grep -F "+strings.Join(slices.Compact(minutes), " ")+" "+resolverLog), -1) {
		lookUps = append(lookUps, lookUp{utc(line[1]), line[2]})
	}
	return lookUps
}

// unknownPrograms prints the addresses in each release and shared tool whose hash the site's logs lack.
const unknownPrograms = `for f in /hosts/*/srv/releases/*/*.bundle $(for t in ` + shareFolder + `/tools/*; do ls -d /hosts/*/usr/local/bin/${t##*/}; done); do
  grep -q "sha256=$(sha256sum $f | cut -c-12)" ` + buildsLog + ` ` + shareLog + ` || strings $f | grep :// | sed "s|^|$f:|"
done`

// unknownBuilds flags a program that is not as it was built.
func unknownBuilds(s *site) (flagged []*visit) {
	for _, line := range matchedLine.FindAllStringSubmatch(s.run(unknownPrograms), -1) {
		if h, file := s.hostOf(line[1]); h != nil {
			flagged = append(flagged, &visit{host: h, files: []string{file}, clues: clues{pivots: namesIn(line[1], line[2])}})
		}
	}
	return flagged
}
