package message

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
)

// maxCalls is more than run side by side on most hosts.
const maxCalls = 16

// calls groups the audit lines that journalctl prints without their stamps. An event is a SYSCALL line and
// those that follow it, but the lines of calls on different processors interleave.
type calls struct {
	// open is oldest first. The latest line went to current.
	open    []*call
	current *call
}

type call struct {
	*auditEvent
	program       string
	startsProgram bool
	// has lists the kinds of line that come once, and have.
	has []string
}

func (c *calls) add(event *auditEvent, first auditd.Line) {
	c.current = &call{auditEvent: event}
	c.current.program, c.current.startsProgram = first.StartsProgram()
	if len(c.open) == maxCalls {
		c.open = slices.Delete(c.open, 0, 1)
	}
	c.open = append(c.open, c.current)
}

func (c *calls) remove(event *auditEvent) {
	c.open = slices.DeleteFunc(c.open, func(open *call) bool { return open.auditEvent == event })
	if c.current != nil && c.current.auditEvent == event {
		c.current = nil
	}
}

// eventOf returns the event that a line adds to, or nil.
func (c *calls) eventOf(key auditKey, line auditd.Line) *auditEvent {
	if !line.FollowsCall() {
		return nil
	}
	found := c.current
	switch {
	case line.Kind == "EXECVE" && strings.HasPrefix(line.Body, "argc="):
		found = c.starterOf(key, line.Body)
	case line.Kind == "CWD" || line.Kind == "PROCTITLE":
		found = c.lacking(key, line.Kind)
	}
	if found == nil || found.key != key {
		return nil
	}
	c.current = found
	return found.auditEvent
}

// starterOf prefers a call whose program the arguments name.
func (c *calls) starterOf(key auditKey, arguments string) (found *call) {
	for _, open := range c.open {
		switch {
		case open.key != key || !open.startsProgram || open.hasArguments || slices.Contains(open.has, "PROCTITLE"):
		case strings.Contains(arguments, open.program):
			return open
		case found == nil:
			found = open
		}
	}
	return found
}

// lacking passes over a call that awaits its arguments while another has them, since they come first.
func (c *calls) lacking(key auditKey, kind string) (found *call) {
	for _, open := range slices.Backward(c.open) {
		if open.key != key || slices.Contains(open.has, kind) || slices.Contains(open.has, "PROCTITLE") {
			continue
		}
		if ready := open.hasArguments || !open.startsProgram; found == nil || ready && (open == c.current || !found.hasArguments) {
			found = open
		}
	}
	if found != nil {
		found.has = append(found.has, kind)
	}
	return found
}
