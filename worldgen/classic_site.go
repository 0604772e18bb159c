package worldgen

import "slices"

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

// site is the small web server on which a classic story takes place.
type site struct {
	hostname, operator string
	installed, now     Time
	programs           []program

	auth, syslog *logFile
	files        []File
	addresses    []string
}

// A story plants its traces on the site and says what they prove.
type story func(s *site, draw stream) (brief string, truth Truth)

func classic(tell story) func(source) (string, []File, Truth) {
	return func(src source) (string, []File, Truth) {
		s := newSite(src.stream("site"))
		brief, truth := tell(s, src.stream("story"))
		s.addSystemFiles()
		s.addPrograms()
		s.addOperatorFiles(src.stream("operator"))
		s.addAuthLog(src.stream("auth.log"))
		s.addSyslog(src.stream("syslog"))
		s.addAccessLog(src.stream("access.log"))
		return brief, s.files, truth
	}
}

var (
	hostRoles = []string{"web", "app", "shop", "portal", "api", "edge"}
	operators = []string{"deploy", "ops", "release", "webops", "sysadm", "maint"}
)

func newSite(draw stream) *site {
	s := &site{
		hostname:  pick(draw, hostRoles) + "-" + draw.number(10, 49),
		operator:  pick(draw, operators),
		installed: draw.during(newYear(2019), newYear(2023)-day),
		now:       draw.during(newYear(2025)+60*day, newYear(2026)-second),
		auth:      newLogFile(),
		syslog:    newLogFile(),
		files:     make([]File, 0, 20),
	}
	s.installPrograms(draw)
	return s
}

// add keeps the first file given for a path, so background never replaces a planted file.
func (s *site) add(files ...File) {
	for _, file := range files {
		if !s.has(file.Path) {
			s.files = append(s.files, file)
		}
	}
}

func (s *site) has(path string) bool {
	for i := range s.files {
		if s.files[i].Path == path {
			return true
		}
	}
	return false
}

// incidentTime leaves ordinary life in the logs on both sides of the intrusion.
func (s *site) incidentTime(draw stream) Time { return draw.during(s.now-30*hour, s.now-8*hour) }

func (s *site) anyTime(draw stream) Time { return draw.during(s.now-logSpan, s.now-hour) }

// outsideAddress gives a new address from the documentation and benchmarking ranges, so that
// no real party is named. Attackers and bystanders draw alike.
func (s *site) outsideAddress(draw stream) string {
	for {
		network := pick(draw, []string{"192.0.2.", "198.51.100.", "203.0.113.", "198.18.", "198.19."})
		if network == "198.18." || network == "198.19." {
			network += draw.number(0, 255) + "."
		}
		// Three digits, so that a search for one address never finds another.
		address := network + draw.number(100, 254)
		if !slices.Contains(s.addresses, address) {
			s.addresses = append(s.addresses, address)
			return address
		}
	}
}

// pidAt rises with time and wraps, as a busy host's process ids do.
func pidAt(at Time) int { return 1000 + int(at/second%64000) }

// say begins a line in syslog's layout, from a process that started at the given time.
func (s *site) say(log *logFile, at Time, process string, started Time, message ...string) *logFile {
	return log.add(at, " ", s.hostname, " ", process, "[").number(pidAt(started)).words("]: ").words(message...)
}

func (s *site) cronRan(at Time, user, command string) {
	s.say(s.syslog, at, "CRON", at, "(", user, ") CMD (", command, ")")
}

func sourcePort(draw stream) int { return draw.between(32768, 60999) }
