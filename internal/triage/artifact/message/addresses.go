package message

import (
	"strings"
	"time"
)

// With UseDNS, PAM's failures name the client, while sshd's other lines on the same connection give its address.

// RemoteHostField is the Extra that keeps the name of a client whose address was found.
const RemoteHostField = "remote_host"

// loginGrace is well over the time that sshd gives a client to log in.
const loginGrace = 10 * time.Minute

// prompt is what sshd logs before it asks for a password.
type prompt struct {
	host, address string
	at            time.Time
}

// prompted reads "keyboard-interactive for ana from 192.0.2.7 port 4000 ssh2 [preauth]", after "Postponed".
func (a *attempts) prompted(e *Entry, text string) {
	address := addressBeforePort(text)
	if address == "" || e.PID == 0 || !strings.HasPrefix(text, "keyboard-interactive") {
		return
	}
	if a.prompts == nil || len(a.prompts) == maxWaiting {
		a.prompts = map[int]prompt{}
	}
	a.prompts[e.PID] = prompt{strings.Clone(e.Host), strings.Clone(address), e.logged}
	a.locate(e, address)
}

// ended reads "closed by authenticating user ana 192.0.2.7 port 4000 [preauth]" and its like.
func (a *attempts) ended(e *Entry, text string) {
	if a.namesClients {
		a.locate(e, addressBeforePort(text))
	}
	delete(a.prompts, e.PID)
}

// addressBeforePort takes the last port, since a name that the client chose comes before it.
func addressBeforePort(text string) string {
	text = text[:max(0, strings.LastIndex(text, " port "))]
	if address := text[strings.LastIndexByte(text, ' ')+1:]; isAddress(address) {
		return address
	}
	return ""
}

// noteSource gives a failure that names its client the address of the prompt before it.
func (a *attempts) noteSource(e *Entry) {
	if e.attempt.by == byVerdict || e.Source == "" || isAddress(e.Source) {
		return
	}
	a.namesClients = true
	e.named = true
	if p, found := a.prompts[e.PID]; found && p.host == e.Host && e.logged.Sub(p.at).Abs() < loginGrace {
		e.address = p.address
	}
}

// locate gives an address to the waiting failures of the same process.
func (a *attempts) locate(e *Entry, address string) {
	if !a.namesClients || !isAddress(address) {
		return
	}
	for _, earlier := range a.open[max(0, len(a.open)-maxCompared):] {
		if earlier.named && earlier.address == "" && sameProcess(earlier, e) {
			earlier.address = address
		}
	}
}

func (e *Entry) useAddress() {
	if e.address != "" {
		addExtra(&e.Record, RemoteHostField, e.Source)
		e.Source = e.address
	}
}
