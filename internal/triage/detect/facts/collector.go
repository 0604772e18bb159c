package facts

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// collector is the tool that made the listings, and so is in them. It is known by its own log, since any process can take its name.
type collector struct {
	pid    int
	folder string
}

var (
	uacPID    = regexp.MustCompile(`(?m) Current PID: (\d+)`)
	uacFolder = regexp.MustCompile(`(?m) UAC directory: (/[^\r\n]+)`)
)

func (h *Host) findCollector() (c collector) {
	if len(h.Live.byPID) == 0 {
		return c
	}
	for _, file := range h.Files() {
		if !file.Output || file.Name() != "uac.log" {
			continue
		}
		head, _ := file.Head(artifact.HeadSize) // without it, the collector's processes are judged like any others
		if groups := uacPID.FindSubmatch(head); groups != nil {
			c.pid, _ = strconv.Atoi(string(groups[1]))
		}
		if groups := uacFolder.FindSubmatch(head); groups != nil {
			c.folder = string(groups[1])
		}
	}
	return c
}

// owns reports whether a process is the collector or descends from it.
func (c collector) owns(l *Live, p *RunningProcess) bool {
	if c.pid <= 1 {
		return false
	}
	// What ends within moments may be only in a listing that gives no parents.
	if p.ParentPID == 0 && (c.isCopy(l, p) || c.folder != "" && strings.HasPrefix(p.ownName(), c.folder+"/bin/")) {
		return true
	}
	for range maxAncestors {
		if p.PID == c.pid || p.ParentPID == c.pid {
			return true
		}
		parents := l.byPID[p.ParentPID]
		if len(parents) == 0 {
			break
		}
		p = parents[0]
	}
	return false
}

// isCopy knows a subshell, which has its parent's command line.
func (c collector) isCopy(l *Live, p *RunningProcess) bool {
	own := l.byPID[c.pid]
	return len(own) > 0 && p.commandLine != "" && p.commandLine == own[0].commandLine
}
