package facts

import (
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// maxOfKind is how many requests of one kind are kept.
const maxOfKind = 40_000

// quota counts the requests of one kind. Each kind has its own, so that junk cannot crowd out a command.
type quota struct{ asked int }

func (q *quota) take() bool {
	q.asked++
	return q.asked <= maxOfKind
}

func (q *quota) dropped() int { return max(0, q.asked-maxOfKind) }

// webLimits says what a Web had no room for.
type webLimits struct {
	// writeHits came just before the web server wrote a file.
	codeHits, writeHits, otherHits quota
	// missedCodeAttempts were answered with 404, as most are.
	codeAttempts, missedCodeAttempts, otherAttempts quota

	droppedProber, droppedSuspectPage bool
}

func (l *webLimits) dropClient(c *Client) { l.droppedProber = l.droppedProber || c.Probed() }

func (l *webLimits) dropScript(s *Script) {
	l.droppedSuspectPage = l.droppedSuspectPage || s.isSuspect()
}

// noteWebLimits says what was dropped, and makes a gap of whatever might have been a finding.
func (h *Host) noteWebLimits(w *Web) {
	note := func(gap artifact.Kinds, format string, args ...any) {
		h.NoteGap(gap, "To stay within a memory limit, "+fmt.Sprintf(format, args...)+". The command postmortem timeline lists every record.")
	}
	l := &w.limits
	if n := l.codeHits.dropped() + l.writeHits.dropped(); n > 0 {
		note(artifact.Requests, "%s that may have run code or written a file could not be analysed", Count(n, "web request"))
	}
	if n := l.otherHits.dropped(); n > 0 {
		note(0, "%s with lesser attacks, such as SQL injection, could not be analysed", Count(n, "web request"))
	}
	uncompared := l.codeAttempts.dropped() + l.missedCodeAttempts.dropped()
	if h.hasContacts() {
		uncompared += l.otherAttempts.dropped()
	}
	if uncompared > 0 {
		note(artifact.Requests, "the analysis did not look for a connection back to the attacker after %s", Count(uncompared, "hostile web request"))
	}
	if len(w.Attempts) > 0 && h.forgotContacts() {
		note(artifact.Connections, "flows or DNS names that may have been connections back to an attacker were left out")
	}
	switch {
	case l.droppedSuspectPage:
		note(artifact.Requests, "some pages that were sent commands, or may have been uploaded, were left out")
	case l.droppedProber && len(w.fileTimes) > 0:
		note(artifact.Requests, "some clients that had probed the site and may have written files were left out")
	case w.Clients.pruned || w.Scripts.pruned:
		note(0, "the web clients and pages with the fewest requests were left out")
	}
}

func (h *Host) hasContacts() bool {
	return len(h.System.Connections)+len(h.System.Domains.entries)+len(h.Network.Pairs.entries)+len(h.Network.Domains.entries) > 0
}

func (h *Host) forgotContacts() bool {
	return h.Network.Pairs.pruned || h.Network.Domains.pruned || h.System.Domains.pruned
}
