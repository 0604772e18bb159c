package worldgen

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

const (
	authLogPath = "/var/log/auth.log"
	passwdPath  = "/etc/passwd"
	syslogPath  = "/var/log/syslog"
	dpkgLogPath = "/var/log/dpkg.log"

	admGroup     = 4
	wwwData      = 33
	crontabGroup = 102
	syslogUser   = 104
	operatorID   = 1002

	// logSpan is how far back a classic host's logs reach.
	logSpan = 36 * hour
)

// classicHost is the small web server on which a classic story takes place.
type classicHost struct {
	hostname, operator string
	installed, now     Time
	programs           []program

	auth, syslog *logFile
	files        []File
	addresses    []string
}

// A classicStory plants its traces on the site, and says what they prove and how to find them.
type classicStory func(s *classicHost, dice draw.Stream) draft

func (classicStory) techniques() technique.Catalogue { return nil }

func (tell classicStory) generate(_ ID, src draw.Source) draft {
	s := newSite(src.Stream("site"))
	told := tell(s, src.Stream("story"))
	s.addSystemFiles()
	s.addPrograms()
	s.addOperatorFiles(src.Stream("operator"))
	s.addAuthLog(src.Stream("auth.log"))
	s.addSyslog(src.Stream("syslog"))
	s.addAccessLog(src.Stream("access.log"))
	told.files = s.files
	return told
}

var (
	hostRoles = []string{"web", "app", "shop", "portal", "api", "edge"}
	operators = []string{"deploy", "ops", "release", "webops", "sysadm", "maint"}
)

func newSite(dice draw.Stream) *classicHost {
	s := &classicHost{
		hostname:  draw.Pick(dice, hostRoles) + "-" + dice.Number(10, 49),
		operator:  draw.Pick(dice, operators),
		installed: draw.Seconds(dice, newYear(2019), newYear(2023)-day),
		now:       draw.Seconds(dice, newYear(2025)+60*day, newYear(2026)-second),
		auth:      newLogFile(),
		syslog:    newLogFile(),
		files:     make([]File, 0, 20),
	}
	s.installPrograms(dice)
	return s
}

// add keeps the first file given for a path, so background never replaces a planted file.
func (s *classicHost) add(files ...File) {
	for _, file := range files {
		if !s.has(file.Path) {
			s.files = append(s.files, file)
		}
	}
}

func (s *classicHost) has(path string) bool {
	for i := range s.files {
		if s.files[i].Path == path {
			return true
		}
	}
	return false
}

// incidentTime leaves ordinary life in the logs on both sides of the intrusion.
func (s *classicHost) incidentTime(dice draw.Stream) Time {
	return draw.Seconds(dice, s.now-30*hour, s.now-8*hour)
}

func (s *classicHost) anyTime(dice draw.Stream) Time {
	return draw.Seconds(dice, s.now-logSpan, s.now-hour)
}

// outsideAddress gives a new address from the documentation and benchmarking ranges, so that
// no real party is named. Attackers and bystanders draw alike.
func (s *classicHost) outsideAddress(dice draw.Stream) string {
	for {
		network := draw.Pick(dice, []string{"192.0.2.", "198.51.100.", "203.0.113.", "198.18.", "198.19."})
		if network == "198.18." || network == "198.19." {
			network += dice.Number(0, 255) + "."
		}
		// Three digits, so that a search for one address never finds another.
		address := network + dice.Number(100, 254)
		if !slices.Contains(s.addresses, address) {
			s.addresses = append(s.addresses, address)
			return address
		}
	}
}

// pidAt rises with time and wraps, as a busy host's process ids do.
func pidAt(at Time) int { return 1000 + int(at/second%64000) }

// say begins a line in syslog's layout, from a process that started at the given time.
func (s *classicHost) say(log *logFile, at Time, process string, started Time, message ...string) *logFile {
	return log.add(at, " ", s.hostname, " ", process, "[").number(pidAt(started)).words("]: ").words(message...)
}

func (s *classicHost) cronRan(at Time, user, command string) {
	s.say(s.syslog, at, "CRON", at, "(", user, ") CMD (", command, ")")
}

func sourcePort(dice draw.Stream) int { return dice.Between(32768, 60999) }
