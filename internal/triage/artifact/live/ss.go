package live

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// SsParser reads what ss prints. A socket has a record for each descriptor that holds it.
var SsParser = &artifact.Parser{
	Name: "ss", Topic: artifact.Live,
	Matches: func(head []byte) bool { return hasHeader(head, ssHeader.MatchString) },
	Parse:   parseTables,
}

var (
	// ss leaves out Netid when asked for one protocol, and State when asked for one state.
	ssHeader = regexp.MustCompile(`^(Netid +)?(State +)?Recv-Q +Send-Q +Local Address:Port`)
	ssHolder = regexp.MustCompile(`\("(.*?)",(?:pid=)?(\d+),(?:fd=)?(\d+)\)`)
	ssInode  = regexp.MustCompile(` ino:(\d+)`)
	// Without Netid, only the name of a collector's file tells UDP from TCP.
	ssOfUDP = regexp.MustCompile(`^ss_-[a-z]*u`)
)

// maxHolders bounds the records of one line.
const maxHolders = 256

func ssTable(in *artifact.Input, header string) rowReader {
	titles := ssHeader.FindStringSubmatch(header)
	if titles == nil {
		return nil
	}
	hasNetid, hasState := titles[1] != "", titles[2] != ""
	return func(line artifact.Line) bool {
		netid, state, rest := "tcp", "ESTAB", line.Text
		if hasNetid {
			netid, rest = cutWord(rest)
		}
		if hasState {
			state, rest = cutWord(rest)
		}
		if !hasNetid && (state == "UNCONN" || ssOfUDP.MatchString(in.File.Name())) {
			netid = "udp"
		}
		cells := strings.Fields(rest)
		if protocolOf(netid) == "" || len(cells) < 4 || !isQueue(cells[0]) {
			return in.PassOver(line)
		}
		socket := newSocket(line, protocolOf(netid), state, cells[2], cells[3])
		if socket == nil {
			return emitSocket(in, line, nil)
		}
		if inode := ssInode.FindStringSubmatch(rest); inode != nil {
			addNumber(socket, artifact.InodeField, inode[1])
		}
		holders := ssHolder.FindAllStringSubmatch(rest, maxHolders)
		for _, holder := range holders {
			r := socket.Clone()
			r.Program, r.PID = holder[1], number(holder[2])
			addNumber(r, artifact.DescriptorField, holder[3])
			in.Emit(r)
		}
		return len(holders) > 0 || in.Emit(socket)
	}
}

func isQueue(cell string) bool { return cell == "0" || number(cell) > 0 }
