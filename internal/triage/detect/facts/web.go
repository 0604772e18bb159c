package facts

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
)

// maxPayload is how much of a payload or command is kept.
const maxPayload = 4 << 10

// Web is what access logs say.
type Web struct {
	Requests int
	// Clients are those that attacked or asked for what is not there.
	Clients *Tally[string, Client]
	// Scripts are the server-side pages that answered.
	Scripts *Tally[string, Script]
	// Hits are the attacks that were not turned away, and what may have written a file.
	Hits []*Hit
	// Attempts are the requests that could make the host call out, whatever the answer to them.
	Attempts []*Hit

	// began is the time of the first request, in seconds.
	began      int64
	fileTimes  map[int64]bool
	limits     webLimits
	agents     map[string]*injection.Attack
	lastWrites lastWrites
	answers    answerSizes
	pages      []*Page
}

// ScannerName is the Family of a request that is only known by its user agent.
const ScannerName injection.Family = "the name of a scanning tool"

// Hit is one request.
type Hit struct {
	Moment
	Client, Method, Path string
	// Server is the address that it went to, if a capture gave it.
	Server string
	Via    Forwarding
	// Attack may be empty.
	injection.Attack
	Status int
	Size   int64
}

func newHit(r *artifact.Record, page string, attack injection.Attack) *Hit {
	keep := func(text string) string { return strings.Clone(text[:min(len(text), maxPayload)]) }
	attack.In, attack.Payload, attack.Command = keep(attack.In), keep(attack.Payload), keep(attack.Command)
	return &Hit{
		Moment: MomentOf(r), Client: strings.Clone(r.Source), Server: strings.Clone(r.Destination), Via: forwardingOf(r),
		Method: strings.Clone(r.Method), Path: keep(page), Attack: attack, Status: r.Status, Size: r.Received,
	}
}

// Answered reports whether its status is one of success.
func (h *Hit) Answered() bool { return isSuccess(h.Status) }

// Hung reports whether a page was given a command, and the client or a proxy gave up waiting for it.
func (h *Hit) Hung() bool { return h.Command != "" && timedOut(h.Status) }

func isSuccess(status int) bool { return status >= 200 && status < 300 }

func timedOut(status int) bool {
	return status == 499 || status == 500 || status == 502 || status == 504
}

func hasBody(method string) bool { return method == "POST" || method == "PUT" || method == "PATCH" }

func followedLink(r *artifact.Record) bool { return len(r.Referrer) > len("-") }

func newWeb(fileTimes map[int64]bool) *Web {
	w := &Web{
		Clients:   newTally[string](func(c *Client) int64 { return int64(c.Attacks.Count*10 + c.Missing) }),
		Scripts:   newTally[string]((*Script).weight),
		fileTimes: fileTimes, agents: map[string]*injection.Attack{},
	}
	w.Clients.onDrop, w.Scripts.onDrop = w.limits.dropClient, w.limits.dropScript
	return w
}

func (w *Web) collect(r *artifact.Record) {
	if r.Action != artifact.Request {
		return
	}
	w.Requests++
	if second := r.Time.Unix(); !r.Time.IsZero() && (w.began == 0 || second < w.began) {
		w.began = second
	}
	page, _ := injection.SplitTarget(r.URL)
	attack := w.attackIn(r)
	var script *Script
	if isSuccess(r.Status) {
		if name, found := scriptIn(page); found {
			page = name
			script = w.countScript(page, r, &attack)
		}
		w.answers.add(r.Received, page)
	}
	isAttack := attack.Family != ""
	if isAttack || isRefusal(r.Status) {
		w.countClient(page, attack.Family, r)
	}
	if attack.Doubtful && script != nil && script.Count <= firstRequests {
		w.keepHit(r, page, attack, false)
	} else if isAttack || hasBody(r.Method) {
		w.noteInput(r, page, attack)
	}
}

// firstRequests is how many requests to a page are kept for what may be a command, in case a sure one follows.
const firstRequests = 40

// noteInput keeps what is needed of a request that may have changed something.
func (w *Web) noteInput(r *artifact.Record, page string, attack injection.Attack) {
	mayWrite := hasBody(r.Method) || attack.Family.RunsCode()
	if mayWrite && r.Status != 404 {
		w.lastWrites.put(r, attack.Family)
	}
	w.noteAttempt(r, page, attack)
	beforeFile := len(w.fileTimes) > 0 && r.Status != 404 && w.fileTimes[r.Time.Unix()]
	mayHaveWorked := attack.Family != "" && (isSuccess(r.Status) || attack.Command != "" && timedOut(r.Status))
	if beforeFile || mayHaveWorked {
		w.keepHit(r, page, attack, beforeFile)
	}
}

func (w *Web) keepHit(r *artifact.Record, page string, attack injection.Attack, beforeFile bool) {
	room := &w.limits.otherHits
	if attack.Family.RunsCode() || attack.Command != "" && !attack.Doubtful {
		room = &w.limits.codeHits
	} else if beforeFile {
		room = &w.limits.writeHits
	}
	if room.take() {
		w.Hits = append(w.Hits, newHit(r, page, attack))
	}
}

// noteAttempt also keeps the POSTs of a client that has attacked, since no log shows a body.
func (w *Web) noteAttempt(r *artifact.Record, page string, attack injection.Attack) {
	switch attack.Family {
	case injection.SSRF, injection.XXE, injection.Inclusion:
	default:
		if !attack.Family.RunsCode() && !w.isAttackersPost(r) {
			return
		}
	}
	if w.repeatsAttempt(r, attack) {
		return
	}
	room := &w.limits.otherAttempts
	if attack.Family.RunsCode() && r.Status == 404 {
		room = &w.limits.missedCodeAttempts
	} else if attack.Family.RunsCode() {
		room = &w.limits.codeAttempts
	}
	if room.take() {
		w.Attempts = append(w.Attempts, newHit(r, page, attack))
	}
}

func (w *Web) isAttackersPost(r *artifact.Record) bool {
	if !hasBody(r.Method) || isRefusal(r.Status) {
		return false
	}
	client := w.Clients.Get(r.Source)
	return client != nil && client.Attacks.Count > 0
}

func (w *Web) repeatsAttempt(r *artifact.Record, attack injection.Attack) bool {
	const seconds = 5
	if len(w.Attempts) == 0 {
		return false
	}
	last := w.Attempts[len(w.Attempts)-1]
	return last.Client == r.Source && last.Payload == attack.Payload && last.Status == r.Status && r.Time.Sub(last.At).Abs().Seconds() < seconds
}

func (w *Web) attackIn(r *artifact.Record) injection.Attack {
	attack := injection.BesideAgent(r)
	inAgent, seen := w.agents[r.Agent]
	if !seen {
		if len(w.agents) == maxTally {
			clear(w.agents)
		}
		agent := strings.Clone(r.Agent)
		inAgent = attackInAgent(agent)
		w.agents[agent] = inAgent
	}
	if inAgent != nil {
		return attack.Or(*inAgent)
	}
	return attack
}

var scanners = []string{
	"sqlmap", "nikto", "nmap", "masscan", "zgrab", "nuclei", "gobuster", "dirbuster", "feroxbuster", "ffuf", "fuzz faster u fool", "wfuzz", "wpscan", "acunetix", "nessus", "openvas",
}

func attackInAgent(agent string) *injection.Attack {
	if attack := injection.InHeader(agent); attack.Family != "" {
		return &attack
	}
	lower := strings.ToLower(agent)
	for _, name := range scanners {
		if strings.Contains(lower, name) {
			return &injection.Attack{Family: ScannerName}
		}
	}
	return nil
}
