package live

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// PsParser reads what ps prints, with any columns. It goes by the header.
var PsParser = &artifact.Parser{
	Name: "ps", Topic: artifact.Live, TimeIs: "Started",
	Matches: func(head []byte) bool {
		return hasHeader(head, func(line string) bool { return psColumns(line) != nil })
	},
	Parse: parseTables,
}

var columnTitle = regexp.MustCompile(`^[A-Z%][A-Z\d%_-]*$`)

// psColumns returns the titles in a header of ps, or nil for any other line.
func psColumns(line string) []string {
	if !strings.Contains(line, "PID") {
		return nil
	}
	titles := strings.Fields(line)
	isLsof := slices.Contains(titles, "FD")
	tellsOfProcess := slices.ContainsFunc(titles, func(title string) bool { return isCommandColumn(title) || title == "CGROUP" })
	if isLsof || !tellsOfProcess || !slices.Contains(titles, "PID") {
		return nil
	}
	for _, title := range titles {
		if !columnTitle.MatchString(title) {
			return nil
		}
	}
	return titles
}

func isCommandColumn(title string) bool { return title == "CMD" || title == "COMMAND" }

func psTable(in *artifact.Input, header string, clock func() startClock) rowReader {
	titles := psColumns(header)
	if titles == nil {
		return nil
	}
	if strings.HasPrefix(in.File.Name(), "podman_top") {
		in.Assumption = "Its pids are a container's own, so it was not joined with the host's listings."
		return in.PassOver
	}
	return func(line artifact.Line) bool {
		cells := cutRow(titles, line.Text)
		if cells["PID"] == "-" { // a thread, under its process
			return true
		}
		if !isRow(cells) {
			in.Skip(line.Offset, "a line that is not one of ps's")
			return true
		}
		r := psRecord(line, titles, cells)
		clock().date(r, cells)
		return in.Emit(r)
	}
}

// isRow tells a process from other text that has a number where the pid belongs.
func isRow(cells map[string]string) bool {
	for _, title := range []string{"PPID", "%CPU", "%MEM", "VSZ", "RSS"} {
		// With little room, ps gives a number a unit.
		if strings.Trim(strings.TrimRight(cells[title], "mgt"), "0123456789.,-") != "" {
			return false
		}
	}
	return number(cells["PID"]) != 0
}

// A start may take several words: "Tue Dec 29 03:05:56 2026", or "Dec 29".
var longStart = regexp.MustCompile(`^(?:\S+ +\S+ +\S+ +\d\d:\d\d:\d\d +\d{4}|\p{L}{3} +\d\d?) +`)

// cutRow maps titles to cells. The last column takes the rest of the line. It is nil for a line with too few.
func cutRow(titles []string, line string) map[string]string {
	cells := make(map[string]string, len(titles))
	rest := strings.TrimSpace(line)
	for i, title := range titles {
		start := ""
		if title == "STARTED" || title == "START" {
			start = longStart.FindString(rest)
		}
		switch {
		case rest == "":
			return nil
		case i == len(titles)-1:
			cells[title] = rest
		case start != "":
			cells[title], rest = strings.TrimSpace(start), rest[len(start):]
		default:
			cells[title], rest = cutWord(rest)
		}
	}
	return cells
}

// branches are what ps f draws before a child.
var branches = regexp.MustCompile(`^(?:\| +)*\\_ `)

func psRecord(line artifact.Line, titles []string, cells map[string]string) *artifact.Record {
	first := func(titles ...string) string {
		for _, title := range titles {
			if cell := cells[title]; cell != "" && cell != "?" && cell != "-" {
				return cell
			}
		}
		return ""
	}
	r := newRecord(line, artifact.Running)
	r.PID, r.As, r.Terminal = number(cells["PID"]), first("USER", "EUSER", "UID", "EUID"), first("TTY", "TT")
	r.Process = &artifact.Process{ParentPID: number(cells["PPID"]), Account: first("RUSER", "RUID")}
	r.Process.Unit, r.Process.Container = readCgroup(cells["CGROUP"])
	addNumber(r, artifact.VirtualSizeField, first("VSZ", "SZ"))
	command := branches.ReplaceAllString(first("COMMAND", "CMD"), "")
	if hasArguments(titles) {
		r.Command = command
	} else {
		r.Program = command
	}
	return r
}

// hasArguments is false where the command's column has only its short name, as with no options.
func hasArguments(titles []string) bool {
	return isCommandColumn(titles[len(titles)-1]) && !slices.Equal(titles, []string{"PID", "TTY", "TIME", "CMD"})
}
