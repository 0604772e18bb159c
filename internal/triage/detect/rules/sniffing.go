package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// A port of a bridge is promiscuous by nature.
var bridgePort = regexp.MustCompile(`^(veth|docker|br|vnet|virbr|tap|cni|cali|flannel|ovs|lxc|fw)`)

var sniffing = &Rule{
	Name: "sniffing", Agent: "log", Stage: finding.Credentials, Technique: "T1040",
	Looks: "A real network interface in promiscuous mode, and hidden packet capture files",
	Find: func(h *facts.Host) []*Trace {
		var last time.Time
		traces := collect(h.System.Events(artifact.Promiscuous), func(event *facts.Event) *Trace {
			if bridgePort.MatchString(event.Name) || event.At.Sub(last).Abs() < time.Minute || h.System.NearRestart(event.At, event.At) {
				return nil
			}
			last = event.At
			t := newTrace(shell.Routine, event.At, "%s began to capture all traffic", event.Name).About(event.Name).say("The interface entered promiscuous mode.").cite(event.Mark)
			t.User = "root"
			return t
		})
		return append(traces, collect(handPlaced(h), func(file *evidence.File) *Trace {
			if !isHidden(file) && !shell.InTemp(file.Path) || !startsWith(file, "\xd4\xc3\xb2\xa1", "\x0a\x0d\x0d\x0a") {
				return nil
			}
			t := fileTrace(h, file, shell.Routine, "Packet capture: %s", file.Path).say("Captured traffic may hold passwords.")
			if isHidden(file) {
				t.raise(shell.Odd).say("The file is hidden.")
			}
			return t
		})...)
	},
}

// startsWith looks at the stored bytes, of a file that is not so large that hashing it would hold up the case.
func startsWith(file *evidence.File, magics ...string) bool {
	if file.Size > 64*config.MaxSize {
		return false
	}
	stored, err := file.Open()
	if err != nil {
		return false
	}
	defer stored.Close()
	head := make([]byte, 8)
	n, _ := stored.Read(head)
	return slices.ContainsFunc(magics, func(magic string) bool { return strings.HasPrefix(string(head[:n]), magic) })
}
