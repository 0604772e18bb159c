package facts

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	maxHits = 40_000
	// A file that a request made is there within this.
	requestToFile = 15 * time.Second
)

// Web is what access logs say.
type Web struct {
	Requests int
	// Clients are those that attacked or asked for what is not there.
	Clients *Tally[string, Client]
	// Scripts are the server-side pages that answered.
	Scripts *Tally[string, Script]
	// Hits are the attacks that were not turned away, and what may have written a file.
	Hits []*Hit

	fileTimes                    map[int64]bool
	hitsDropped, commandsDropped bool
	agents                       map[string]bool
}

// Client is one address.
type Client struct {
	Address string
	// Via is that of its first attack.
	Via     Forwarding
	Attacks Stretch
	Kinds   []string
	Missing int
}

// Probed reports whether it behaved like a scanner.
func (c *Client) Probed() bool { return c != nil && (c.Attacks.Count > 0 || c.Missing >= 5) }

// Script is one page.
type Script struct {
	Path string
	Stretch
	Posts, Referred int
	// Clients has the first few.
	Clients []string
	// Visits has the first few too.
	Visits []*Visit

	// claimed has the forwarded address of each of Clients, or nothing.
	claimed []string
}

// Visit is one client's requests for one page, with no long pause between them.
type Visit struct {
	Client string
	// Via is that of its first command, or else of its first request.
	Via Forwarding
	Stretch
	// Commands is set if one followed no link, and had a body or read like an attack.
	Commands bool
}

// FewClients is the most that Script.Clients lists.
const FewClients = 5

// Two of the kinds of attack.
const (
	CommandInjection = "command injection"
	ScannerName      = "a scanner's own name"
)

// Hit is one request.
type Hit struct {
	Moment
	Client, Method, Path string
	Via                  Forwarding
	// Attack is its kind, and Command what it asks a page to run. Either may be empty.
	Attack, Command string
	Status          int
	Size            int64
}

// Hung reports whether a page was given a command, and the client or a proxy gave up waiting for it.
func (h *Hit) Hung() bool { return h.Command != "" && timedOut(h.Status) }

func timedOut(status int) bool {
	return status == 499 || status == 500 || status == 502 || status == 504
}

func newWeb(fileTimes map[int64]bool) *Web {
	return &Web{
		Clients: newTally[string](func(c *Client) int64 { return int64(c.Attacks.Count*10 + c.Missing) }),
		Scripts: newTally[string](func(s *Script) int64 { return int64(s.Count + s.Posts*10) }), fileTimes: fileTimes, agents: map[string]bool{},
	}
}

// IsScript reports whether a web server would run a file of that name.
func IsScript(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".php", ".phtml", ".phar", ".php5", ".php7", ".jsp", ".jspx", ".asp", ".aspx", ".cgi":
		return true
	}
	return strings.Contains(name, ".php.")
}

// WebMade lists the scripts, programs and temporary files that a web server's account owns.
func (h *Host) WebMade() (files []*evidence.File) {
	for _, file := range h.OwnFiles() {
		if h.OwnedByWebServer(file) && !h.Changed(file).IsZero() && (IsScript(file.Path) || file.Mode&0o111 != 0 || shell.InTemp(file.Path) || h.Kind(file) != "") {
			files = append(files, file)
		}
	}
	return files
}

// webFileTimes are the seconds in which a request could have made one of WebMade.
func (h *Host) webFileTimes() map[int64]bool {
	seconds := map[int64]bool{}
	for _, file := range h.WebMade() {
		for before := -time.Second; before <= requestToFile; before += time.Second {
			seconds[h.Changed(file).Add(-before).Unix()] = true
		}
	}
	return seconds
}

func (w *Web) collect(r *artifact.Record) {
	if r.Action != artifact.Request {
		return
	}
	w.Requests++
	page, query, _ := strings.Cut(withoutSite(r.URL), "?")
	attack, command := attackIn(page, query), ""
	if attack == "" && w.isScanner(r.Agent) {
		attack = ScannerName
	}
	answered, writes := r.Status >= 200 && r.Status < 300, r.Method == "POST" || r.Method == "PUT"
	if IsScript(page) {
		if command = commandIn(query); command != "" {
			attack = "a command for a web shell"
		}
		if answered {
			w.countScript(page, r, attack != "")
		}
	}
	if attack != "" || r.Status == 404 {
		w.countClient(attack, r)
	}
	beforeFile := len(w.fileTimes) > 0 && (writes || attack != "") && r.Status != 404 && w.fileTimes[r.Time.Unix()]
	if !beforeFile && (attack == "" || !answered) && (command == "" || !timedOut(r.Status)) {
		return
	}
	if room := maxHits; len(w.Hits) < room || len(w.Hits) < 2*room && (command != "" || beforeFile) {
		w.Hits = append(w.Hits, &Hit{
			Moment: MomentOf(r), Client: strings.Clone(r.Source), Via: forwardingOf(r), Method: strings.Clone(r.Method), Path: strings.Clone(page),
			Attack: attack, Command: strings.Clone(command), Status: r.Status, Size: r.Received,
		})
	} else {
		w.hitsDropped = true
		w.commandsDropped = w.commandsDropped || command != ""
	}
}

// withoutSite is for load balancers, which log a target as a whole URL.
func withoutSite(target string) string {
	if !strings.HasPrefix(target, "http") {
		return target
	}
	scheme, rest, _ := strings.Cut(target, "://")
	if slash := strings.IndexByte(rest, '/'); slash >= 0 && len(scheme) <= len("https") {
		return rest[slash:]
	}
	return target
}

func (w *Web) countClient(attack string, r *artifact.Record) {
	client := w.Clients.Get(r.Source)
	if client == nil {
		address := strings.Clone(r.Source)
		client = w.Clients.put(address, &Client{Address: address})
	}
	if attack == "" {
		client.Missing++
		return
	}
	if client.Attacks.Count == 0 {
		client.Via = forwardingOf(r)
	}
	client.Attacks.add(r)
	if !slices.Contains(client.Kinds, attack) {
		client.Kinds = append(client.Kinds, attack)
	}
}

func (w *Web) countScript(page string, r *artifact.Record, attack bool) {
	script := w.Scripts.Get(page)
	if script == nil {
		page = strings.Clone(page)
		script = w.Scripts.put(page, &Script{Path: page})
	}
	if script.add(r); r.Method == "POST" {
		script.Posts++
	}
	if len(r.Referrer) > 1 {
		script.Referred++
	}
	if len(script.Clients) < FewClients && !slices.Contains(script.Clients, r.Source) {
		script.addClient(r)
	}
	if len(script.Clients) < FewClients {
		script.visit(r, attack)
	}
}

// addClient counts one client once, through however many of a CDN's servers it came. A forged header can
// then make a page look less used than it is, but never more.
func (s *Script) addClient(r *artifact.Record) {
	claimed := forwardingOf(r).Claimed
	if claimed == "" || !slices.Contains(s.claimed, claimed) {
		s.Clients = append(s.Clients, strings.Clone(r.Source))
		s.claimed = append(s.claimed, claimed)
	}
}

func (s *Script) visit(r *artifact.Record, attack bool) {
	const pause, mostVisits = 30 * time.Minute, 16
	i := slices.IndexFunc(s.Visits, func(v *Visit) bool { return v.Client == r.Source && r.Time.Sub(v.Last.At).Abs() < pause })
	if i < 0 {
		if i = len(s.Visits); i == mostVisits {
			return
		}
		s.Visits = append(s.Visits, &Visit{Client: strings.Clone(r.Source), Via: forwardingOf(r)})
	}
	v := s.Visits[i]
	v.add(r)
	if isCommand := len(r.Referrer) <= 1 && (r.Method == "POST" || attack); isCommand && !v.Commands {
		v.Commands, v.Via = true, forwardingOf(r)
	}
}

var scanners = strings.Fields("sqlmap nikto nmap masscan zgrab nuclei gobuster dirbuster feroxbuster ffuf wpscan acunetix nessus openvas ${jndi:")

func (w *Web) isScanner(agent string) bool {
	known, seen := w.agents[agent]
	if !seen {
		if len(w.agents) == maxTally {
			clear(w.agents)
		}
		known = containsAny(strings.ToLower(agent), scanners)
		w.agents[strings.Clone(agent)] = known
	}
	return known
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

var attacks = []struct {
	kind  string
	signs []string
}{
	{CommandInjection, []string{";id", "|id", "`id`", "$(", ";cat ", "|cat ", ";wget", ";curl", "; wget", "; curl", "|sh", "| sh", "|bash", "/bin/sh", "/bin/bash", "/dev/tcp/", "${jndi:", "<?php", "shell_exec"}},
	{"path traversal", []string{"../..", `..\..`, "/etc/passwd", "php://", "/proc/self/"}},
	{"SQL injection", []string{"union select ", "union select(", "union all select", "' or '", "' or 1", " or 1=1", "' and ", "sleep(", "information_schema", "extractvalue("}},
	{"script injection", []string{"<script"}},
	{"a search for exposed files", []string{"/.env", "/.git/", "/.aws/", "/.ssh/"}},
}

func attackIn(page, query string) string {
	plain := func(text string) bool {
		return !strings.ContainsAny(text, "%+'<;|$` :") && !strings.Contains(text, "/.") && !strings.Contains(text, "/etc/")
	}
	if plain(page) && plain(query) {
		return ""
	}
	text := strings.ToLower(unescape(unescape(page + "?" + query)))
	for _, attack := range attacks {
		if containsAny(text, attack.signs) {
			return attack.kind
		}
	}
	return ""
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

var shellWords = regexp.MustCompile(`(^|[;|&]\s*)(/\S*/)?(id|whoami|uname|pwd|ls|cat|wget|curl|nc|bash|sh|ps|ifconfig|hostname|python\d?|perl|chmod|echo|find|netstat|crontab|rm)(\s+[-/.\w]|\s*[;|&]|$)`)

// commandIn returns the value of a parameter that is named like a command and reads like one.
func commandIn(query string) string {
	for pair := range strings.SplitSeq(query, "&") {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "cmd", "c", "exec", "execute", "command", "shell", "run", "system", "x", "0", "1":
			if value = unescape(value); shellWords.MatchString(value) {
				return value
			}
		}
	}
	return ""
}
