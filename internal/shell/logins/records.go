// Package logins holds the shell's programs that read wtmp and btmp, as Linux writes them on 64-bit machines.
package logins

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Programs are the package's, by name.
var Programs = map[string]command.Program{"last": last, "lastb": last, "utmpdump": utmpdump}

const recordBytes = 384

// The kinds of record.
const (
	runLevel    = 1
	bootTime    = 2
	userProcess = 7
	deadProcess = 8
	accounting  = 9
)

type record struct {
	kind, pid            int
	line, id, user, host string
	at                   time.Time
	address              netip.Addr
}

func decode(raw []byte) record {
	text := func(field []byte) string {
		field, _, _ = bytes.Cut(field, []byte{0})
		return strings.Map(func(char rune) rune {
			if char < ' ' || char > '~' {
				return '?'
			}
			return char
		}, string(field))
	}
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint32(raw[at:])) }
	address := netip.AddrFrom16([16]byte(raw[348:364])).Unmap()
	if number(352)|number(356)|number(360) == 0 {
		address = netip.AddrFrom4([4]byte(raw[348:352]))
	}
	return record{
		kind: int(binary.LittleEndian.Uint16(raw)), pid: int(number(4)),
		line: text(raw[8:40]), id: text(raw[40:44]), user: text(raw[44:76]), host: text(raw[76:332]),
		at: time.Unix(number(340), number(344)%1e6*1e3).UTC(), address: address,
	}
}

// readRecords holds all of a file's records, and gives the origin of the lines made from them.
func readRecords(c *command.Call, name string) (records []record, origin command.About, err error) {
	file, err := c.Stat(name)
	var content io.ReadCloser
	if err == nil {
		content, err = c.Stored(file)
	}
	if err != nil {
		c.Status = 1
		return nil, origin, fmt.Errorf("cannot open %s: %w", name, err)
	}
	defer content.Close()
	unpacked, err := unpack(c.Meter, content)
	if err != nil {
		return nil, origin, fmt.Errorf("cannot read %s: %w", name, err)
	}
	raw, skipped := make([]byte, recordBytes), 0
	for {
		if _, err = io.ReadFull(unpacked, raw); err != nil {
			break
		}
		c.Spend(10 * recordBytes)
		if !isRecord(raw) {
			skipped++
			continue
		}
		c.Hold(recordBytes)
		records = append(records, decode(raw))
	}
	if skipped > 0 {
		c.Errorf("%s holds %d block(s) that are not login records", name, skipped)
	}
	if !errors.Is(err, io.EOF) {
		c.Errorf("%s does not end with a whole record, so it may not be a login file: %v", name, err)
	}
	return records, command.About{File: file, Decoder: c.Name}, nil
}

// isRecord checks the kind and its padding. Text must never be shown as records, since its secrets would not be masked.
func isRecord(raw []byte) bool { return binary.LittleEndian.Uint32(raw) <= accounting }

// unpack decompresses a rotated file.
func unpack(meter *command.Meter, stored io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(stored)
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		return gzip.NewReader(io.TeeReader(buffered, meteredInput{meter}))
	}
	return buffered, nil
}

// meteredInput pays for the bytes that go into a decoder.
type meteredInput struct{ meter *command.Meter }

func (i meteredInput) Write(packed []byte) (int, error) {
	i.meter.Spend(command.InflateCost * len(packed))
	return len(packed), nil
}

func write(c *command.Call, origin command.About, line string) {
	origin.Decoded = line
	c.Write(command.Line{Text: line + "\n", Origin: origin})
}

func utmpdump(c *command.Call) error {
	if err := c.ParseFlags("-o,--output! -r,--reverse!"); err != nil {
		return err
	}
	if len(c.Args) != 1 {
		return errors.New("name one file")
	}
	records, origin, err := readRecords(c, c.Args[0])
	for _, r := range records {
		c.Spend(command.StepCost)
		write(c, origin, fmt.Sprintf("[%d] [%05d] [%-4s] [%-8s] [%-12s] [%-20s] [%-15s] [%s]",
			r.kind, r.pid, r.id, r.user, r.line, r.host, r.address, r.at.Format("2006-01-02T15:04:05,000000-07:00")))
	}
	return err
}
