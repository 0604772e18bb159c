package live

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// LsofParser reads the programs and network sockets in what lsof prints.
var LsofParser = &artifact.Parser{
	Name: "lsof", Topic: artifact.Live,
	Matches: func(head []byte) bool { return hasHeader(head, lsofHeader.MatchString) },
	Parse:   parseTables,
}

var (
	lsofHeader = regexp.MustCompile(`^COMMAND +PID +.*USER +FD +TYPE +DEVICE `)
	// A thread's row has its id and name before the user.
	lsofRow    = regexp.MustCompile(`^\S+ +(\d+) +(\d+ +(?:\S+ +)??)??(\S+) +(txt|\d+)[a-zA-Z-]{0,2} +(REG|IPv[46]|pack|raw6?) +(.*)$`)
	lsofSocket = regexp.MustCompile(`\b(TCP|UDP) (\S+?)(?:->(\S+))?(?: \((\w+)\))? *$`)
)

func lsofTable(in *artifact.Input, header string) rowReader {
	if !lsofHeader.MatchString(header) {
		return nil
	}
	return func(line artifact.Line) bool {
		isOtherFile := strings.Contains(line.Text, " REG ") && !strings.Contains(line.Text, " txt ")
		if isOtherFile {
			return true
		}
		row := lsofRow.FindStringSubmatch(line.Text)
		if row == nil || row[2] != "" {
			return in.PassOver(line)
		}
		pid, user, descriptor, kind, rest := number(row[1]), row[3], row[4], row[5], row[6]
		if descriptor == "txt" {
			r := newDetail(line, pid)
			r.As = user
			if _, name, found := strings.Cut(rest, " /"); found {
				SetProgram(r, "/"+name)
			}
			return in.Emit(r)
		}
		r := lsofSocketOf(line, kind, rest)
		if r != nil {
			r.PID, r.As = pid, user
			addNumber(r, artifact.DescriptorField, descriptor)
		}
		return emitSocket(in, line, r)
	}
}

func lsofSocketOf(line artifact.Line, kind, rest string) *artifact.Record {
	if protocol := protocolOf(kind); protocol != "" {
		return newSocket(line, protocol, "", "", "")
	}
	ends := lsofSocket.FindStringSubmatch(rest)
	if ends == nil {
		return nil
	}
	peer := ends[3]
	if peer == "" {
		peer = "*:*"
	}
	return newSocket(line, protocolOf(ends[1]), ends[4], ends[2], peer)
}
