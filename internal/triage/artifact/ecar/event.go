package ecar

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// event is one line. What it does not give is empty or 0.
type event struct {
	time                                      time.Time
	host, object, action, objectID, principal string
	pid, parentPID                            int

	image, command, folder, parentImage, parentCommand string
	path, newPath                                      string
	source, destination, transport, direction          string
	sourcePort, destinationPort                        int
	session                                            int64
	logon                                              string
	failed                                             bool
}

func readEvent(line string) (e event, ok bool) {
	whole := scan.Members(line, func(name, raw string) {
		switch name {
		case "timestamp", "timestamp_ms":
			e.time = timeOf(scan.Text(raw))
		case "hostname":
			e.host = scan.Text(raw)
		case "object":
			e.object = strings.ToUpper(scan.Text(raw))
		case "action":
			e.action = strings.ToUpper(scan.Text(raw))
		case "objectID":
			e.objectID = raw
		case "principal":
			e.principal = text(raw)
		case "pid":
			e.pid = number(raw)
		case "ppid":
			e.parentPID = number(raw)
		case "properties":
			scan.Members(raw, e.readProperty)
		}
	})
	return e, whole && !e.time.IsZero() && e.object != "" && e.action != ""
}

func (e *event) readProperty(name, raw string) {
	switch name {
	case "image_path":
		e.image = text(raw)
	case "command_line":
		e.command = text(raw)
	case "current_working_directory":
		e.folder = text(raw)
	case "parent_image_path":
		e.parentImage = text(raw)
	case "parent_command_line":
		e.parentCommand = text(raw)
	case "file_path":
		e.path = text(raw)
	case "new_path":
		e.newPath = text(raw)
	case "src_ip":
		e.source = strings.TrimPrefix(text(raw), "::ffff:")
	case "dst_ip", "dest_ip":
		e.destination = strings.TrimPrefix(text(raw), "::ffff:")
	case "src_port":
		e.sourcePort = number(raw)
	case "dst_port", "dest_port":
		e.destinationPort = number(raw)
	case "protocol", "l4protocol":
		e.transport = text(raw)
	case "direction":
		e.direction = text(raw)
	case "session_id":
		e.session = int64(number(raw))
	case "logon_id":
		e.logon = text(raw)
	case "outcome":
		e.failed = strings.EqualFold(text(raw), "failure")
	}
}

func (e *event) isOfWindows() bool {
	return strings.Contains(e.image, `\`) && !strings.HasPrefix(e.image, "/")
}

// timeOf reads milliseconds since 1970, as the model has it, or the ISO 8601 of the OpTC data set.
func timeOf(value string) time.Time {
	const year2200 = 7_258_118_400_000
	if milliseconds := scan.Number(value); milliseconds > 0 && milliseconds < year2200 {
		return time.UnixMilli(milliseconds).UTC()
	}
	if at, _, ok := scan.CutTime(value, time.UTC); ok {
		return at
	}
	return time.Time{}
}

// text is empty for the dash that stands for nothing.
func text(raw string) string {
	if value := scan.Text(raw); value != "-" {
		return value
	}
	return ""
}

// number is 0 for the -1 that stands for nothing.
func number(raw string) int { return int(max(scan.Number(scan.Text(raw)), 0)) }
