package live

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// NetstatParser reads the Internet sockets in what netstat prints.
var NetstatParser = &artifact.Parser{
	Name: "netstat", Topic: artifact.Live,
	Matches: func(head []byte) bool { return hasHeader(head, netstatHeader.MatchString) },
	Parse:   parseTables,
}

// SocketTableParser reads a saved /proc/net/tcp or udp, of a little-endian machine.
var SocketTableParser = &artifact.Parser{
	Name: "proc_net", Topic: artifact.Live,
	Matches: func(head []byte) bool { return hasHeader(head, tableHeader.MatchString) },
	Parse:   parseSocketTable,
}

var (
	netstatHeader = regexp.MustCompile(`^Proto +Recv-Q +Send-Q +Local Address +Foreign Address`)
	netstatHolder = regexp.MustCompile(` (\d+)/([^\s:]+)`)
	tableHeader   = regexp.MustCompile(`^ *sl +local_address +rem(ote)?_address +st `)
)

func netstatTable(in *artifact.Input, header string) rowReader {
	if !netstatHeader.MatchString(header) {
		return nil
	}
	return func(line artifact.Line) bool {
		cells := strings.Fields(line.Text)
		if len(cells) < 5 || protocolOf(cells[0]) == "" {
			return in.PassOver(line)
		}
		state := ""
		if len(cells) > 5 {
			state = cells[5]
		}
		r := newSocket(line, protocolOf(cells[0]), state, cells[3], cells[4])
		if holder := netstatHolder.FindStringSubmatch(line.Text); holder != nil && r != nil {
			r.PID = number(holder[1]) // the name beside it is the start of the command line, and not the short name
		}
		return emitSocket(in, line, r)
	}
}

// tableStates are those of include/net/tcp_states.h that rules tell apart.
var tableStates = map[string]string{"01": "ESTABLISHED", "02": "SYN_SENT", "0A": "LISTEN"}

func parseSocketTable(in *artifact.Input) error {
	const local, peer, state, inode = 1, 2, 3, 9
	protocol := "tcp"
	return in.Lines(func(line artifact.Line) bool {
		if tableHeader.MatchString(line.Text) {
			if strings.Contains(line.Text, "drops") {
				protocol = "udp"
			}
			return true
		}
		var r *artifact.Record
		if cells := strings.Fields(line.Text); len(cells) > inode {
			if r = newSocket(line, protocol, tableStates[cells[state]], fromHex(cells[local]), fromHex(cells[peer])); r != nil {
				addNumber(r, artifact.InodeField, cells[inode])
			}
		}
		if r == nil {
			in.Skip(line.Offset, "a line that is not a socket")
			return true
		}
		return in.Emit(r)
	})
}

// fromHex turns 0100007F:0016 into 127.0.0.1:22. It is empty for anything else.
func fromHex(endpoint string) string {
	host, portText, _ := strings.Cut(endpoint, ":")
	raw, hostErr := hex.DecodeString(host)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	address, ok := netip.AddrFromSlice(raw)
	if hostErr != nil || portErr != nil || !ok {
		return ""
	}
	return fmt.Sprintf("%s:%d", address, port)
}
