// Package journal reads systemd's journal files.
package journal

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/syslog"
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
	in     *artifact.Input
	record artifact.Record
	others []*field
	boot   [16]byte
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
	j := &reader{in: in, fields: fields{file: f, zstd: decoder}}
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

func (j *reader) readEntry(offset int64, entry []byte) {
	r := &j.record
	*r = artifact.Record{Offset: offset, Length: int64(len(entry)), Extra: r.Extra[:0]}
	found, missing := j.readFields(entry[atItems:])
	micros := le.Uint64(entry[atRealtime:])
	if found == 0 || micros == 0 || micros >= 1<<55 {
		j.in.Skip(offset, "a damaged entry")
		return
	}
	if missing > 0 {
		j.in.Skip(offset, "damaged fields in an entry")
	}
	r.Time = time.UnixMicro(int64(micros)).UTC()
	r.Rendered = r.Time.Format(time.RFC3339Nano) + " " + r.Host + " " + r.Program + "[" + strconv.Itoa(r.PID) + "]: " + r.Message
	syslog.Understand(r)
	// A user's journal resumes when they log in, which may be long after the boot.
	if boot := [16]byte(entry[atBootID:]); boot != j.boot {
		if j.boot = boot; r.Action == "" && j.in.Records > 0 && !strings.HasPrefix(j.in.File.Name(), "user-") {
			r.Action = artifact.Boot
		}
	}
	j.addExtras()
	j.in.Emit(r)
}

func (j *reader) readFields(items []byte) (found, missing int) {
	r := &j.record
	var command, pid, claimedPID string
	j.others = j.others[:0]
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
		found, j.work = found+1, j.work+int64(len(f.value))
		switch {
		case f.name == "MESSAGE" && r.Message == "":
			r.Message = f.value
			continue
		case f.name == "SYSLOG_IDENTIFIER" && r.Program == "":
			r.Program = f.value
			continue
		case f.name == "_HOSTNAME":
			r.Host = f.value
			continue
		case f.name == "_PID":
			pid = f.value
			continue
		case f.name == "SYSLOG_PID":
			claimedPID = f.value
		case f.name == "_COMM":
			command = f.value
		}
		j.others = append(j.others, f)
	}
	if r.Program = cmp.Or(r.Program, command); pid != "" || claimedPID != "" {
		r.PID, _ = strconv.Atoi(cmp.Or(pid, claimedPID))
	}
	return found, missing
}

// addExtras numbers any name that is taken. journald's own fields go first, so that a sender's UID
// cannot pass for _UID.
func (j *reader) addExtras() {
	r := &j.record
	for _, trusted := range []bool{true, false} {
		for _, f := range j.others {
			if (f.name[0] == '_') != trusted {
				continue
			}
			extra := f.extra
			if r.Field(extra.Name) != nil {
				extra.Name += "#" + strconv.Itoa(len(r.Extra))
			}
			r.Extra = append(r.Extra, extra)
		}
	}
}
