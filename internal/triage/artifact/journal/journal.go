// Package journal reads systemd's journal files, and the forms in which journalctl exports them.
package journal

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Entries share fields, so a small file could stand for a vast one. Real ones stay far below this.
const freeWork, maxRatio = 256 << 20, 1000

var errBomb = fmt.Errorf("%w: its entries expand to over %d times its size", evidence.ErrLimit, maxRatio)

// Parser reads a journal. A record spans its entry object.
var Parser = &artifact.Parser{
	Name: "journal", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Named:    func(name string) bool { return strings.HasSuffix(name, ".journal") },
	Matches:  func(head []byte) bool { return bytes.HasPrefix(head, []byte(signature)) },
	Parse:    parse,
}

type reader struct {
	fields
	in      *artifact.Input
	entries *entries
	found   []*field
}

func parse(in *artifact.Input) error {
	content, err := in.File.Random()
	if err != nil {
		return err
	}
	defer content.Close()
	f, err := open(content.SectionReader)
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(32<<20))
	if err != nil {
		return err
	}
	defer decoder.Close()
	j := &reader{in: in, entries: newEntries(in), fields: fields{file: f, zstd: decoder}}
	defer j.entries.Close()
	return f.walk(in, func(kind byte, offset, size int64) error {
		switch kind {
		case dataObject:
			j.at(offset) // while it is in the window
		case entryObject:
			j.readEntry(offset, f.bytes(offset, size))
		}
		if j.overworked() {
			return errBomb
		}
		return nil
	})
}

func (j *reader) overworked() bool { return j.work > freeWork+maxRatio*j.Size() }

func (j *reader) readEntry(offset int64, object []byte) {
	missing := j.readFields(object[atItems:])
	micros := le.Uint64(object[atRealtime:])
	if len(j.found) == 0 || !isPlausible(micros) {
		j.in.Skip(offset, "a damaged entry")
		return
	}
	if missing > 0 {
		j.in.Skip(offset, "damaged fields in an entry")
	}
	e := j.entries.next(j.found, micros, j.bootOf(object))
	e.Offset, e.Length = offset, int64(len(object))
	e.Rendered = e.Time.Format(time.RFC3339Nano) + " " + e.Host + " " + e.Program + "[" + strconv.Itoa(e.PID) + "]: " + e.Message
	j.entries.Put(e)
}

// bootOf allocates only when the boot changes.
func (j *reader) bootOf(object []byte) string {
	if id := object[atBootID:][:16]; string(id) != j.entries.boot {
		return string(id)
	}
	return j.entries.boot
}

func (j *reader) readFields(items []byte) (missing int) {
	j.found = j.found[:0]
	for ; len(items) > 0 && !j.overworked(); items = items[j.itemSize:] {
		offset := int64(le.Uint32(items))
		if j.itemSize > 4 {
			offset = int64(le.Uint64(items))
		}
		f := j.at(offset)
		if f == nil {
			missing++
			continue
		}
		j.work += int64(len(f.value))
		j.found = append(j.found, f)
	}
	return missing
}
