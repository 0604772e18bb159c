package postgres

import (
	"regexp"
	"strings"
)

var (
	// The server says this of a program that it started, and that then ended with an error.
	programFailed   = regexp.MustCompile(`(?s)^program "(.+)" failed$`)
	loggedStatement = regexp.MustCompile(`^(?:duration: [\d.]+ ms  )?(?:statement|execute [^:]+): `)
	copyProgram     = regexp.MustCompile(`(?is)(?:^|;)(?:\s|/\*.*?\*/|--[^\n]*\n)*COPY\b[^;]*?\b(?:FROM|TO)\s+PROGRAM\s*(?:E?'((?:[^']|'')*)'|\$\w*\$(.*?)\$\w*\$)`)
)

// programRun returns the command that an entry shows to have run, or nothing. Each run is told by one entry only.
func (e *entry) programRun(text string, previous *entry, later []*entry) string {
	switch e.level {
	case "ERROR":
		if groups := programFailed.FindStringSubmatch(text); groups != nil {
			return groups[1]
		}
	case "STATEMENT":
		// The statement failed, but on a line of what its program had put out.
		if previous != nil && previous.PID == e.PID && previous.isAboutCopiedLine() {
			return programsIn(text)
		}
	case "LOG":
		// A statement is logged before it is run, unless its duration is given.
		start := loggedStatement.FindString(text)
		if start != "" && (strings.HasPrefix(start, "duration") || !e.failsIn(later)) {
			return programsIn(text[len(start):])
		}
	}
	return ""
}

func (e *entry) isAboutCopiedLine() bool {
	return e.level == "CONTEXT" && strings.HasPrefix(e.text[0], "COPY ") && strings.Contains(e.text[0], ", line ")
}

// failsIn reports whether the session's next report is an error in this statement.
func (e *entry) failsIn(later []*entry) bool {
	for _, next := range later {
		switch {
		case next.PID != e.PID || next.level == "NOTICE" || next.level == "WARNING":
		case next.level == "STATEMENT":
			return strings.HasSuffix(e.text[0], next.text[0])
		case next.level == "LOG":
			return false
		}
	}
	return false
}

func programsIn(statement string) string {
	const most = 16
	if !strings.Contains(strings.ToUpper(statement), "PROGRAM") {
		return ""
	}
	var commands []string
	for _, groups := range copyProgram.FindAllStringSubmatch(statement, most) {
		commands = append(commands, strings.ReplaceAll(groups[1], "''", "'")+groups[2])
	}
	return strings.TrimSpace(strings.Join(commands, "\n"))
}
