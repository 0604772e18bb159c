package docker

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// CRIParser reads what containerd, CRI-O and Podman write: "TIME stdout F text", with P for part of a line.
var CRIParser = &artifact.Parser{
	Name: "container_cri", Topic: artifact.Web, TimeIs: "Logged",
	Matches: func(head []byte) bool { return mostly(head, readCRI) },
	Parse:   func(in *artifact.Input) error { return parse(in, readCRI) },
}

func readCRI(line string) (c chunk, ok bool) {
	c.time, line, ok = scan.CutTime(line, time.UTC)
	c.stream, line, _ = strings.Cut(strings.TrimPrefix(line, " "), " ")
	var tags string
	tags, c.text, _ = strings.Cut(line, " ")
	tag, _, _ := strings.Cut(tags, ":")
	c.partial, c.marked = tag == "P", true
	hasStream := c.stream == "stdout" || c.stream == "stderr"
	hasTag := c.partial || tag == "F"
	return c, ok && hasStream && hasTag
}

// TimestampsParser reads what docker, docker compose and kubectl print with logs --timestamps.
var TimestampsParser = &artifact.Parser{
	Name: "container_output", Topic: artifact.Web, TimeIs: "Logged",
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool {
			c, ok := readTimestamped(line)
			return ok && !isSyslog(c.text)
		})
	},
	Parse: func(in *artifact.Input) error { return parse(in, readTimestamped) },
}

func readTimestamped(line string) (c chunk, ok bool) {
	if name, rest, _ := strings.Cut(line, " "); strings.HasPrefix(strings.TrimLeft(rest, " "), "| ") {
		c.container = name
		_, line, _ = strings.Cut(rest, "| ")
	}
	date, text, _ := strings.Cut(line, " ")
	c.time, _, ok = scan.CutTime(date, time.UTC)
	c.text = text
	return c, ok && len(date) == len("2006-01-02T15:04:05.000000000Z") && strings.HasSuffix(date, "Z")
}

// isSyslog reports whether a host and a tag follow the date, as in a syslog file that keeps nanoseconds.
func isSyslog(text string) bool {
	if _, _, dated := message.CutInnerStamp(text); dated {
		return false
	}
	var r artifact.Record
	message.ReadHeader(&r, stamp.Stamp{Priority: -1}, text)
	return r.Host != "" && message.IsSystemHeader(&r)
}
