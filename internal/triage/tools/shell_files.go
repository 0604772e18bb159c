package tools

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
)

// shellFS shows the evidence of one call to the shell.
type shellFS struct {
	ctx         context.Context
	within      scope.Scope
	showSecrets bool
	// looked is set once a file has been read or a folder listed.
	looked bool
}

// Now is not known of evidence.
func (*shellFS) Now() time.Time { return time.Time{} }

func (s *shellFS) Stat(name string) (command.File, error)  { return s.found(s.within.Stat(name)) }
func (s *shellFS) Lstat(name string) (command.File, error) { return s.found(s.within.Lstat(name)) }

func (s *shellFS) found(file *evidence.File, err error) (command.File, error) {
	if refusal, refused := errors.AsType[*scope.Refusal](err); refused {
		return nil, command.Refuse("%v", refusal)
	}
	switch {
	case errors.Is(err, scope.ErrMissing):
		return nil, scope.ErrMissing
	case err != nil:
		return nil, err
	}
	return shellFile{s, file}, nil
}

type shellFile struct {
	fs *shellFS
	*evidence.File
}

func (f shellFile) Info() command.Info {
	return command.Info{
		Path: f.Path, Mode: f.Mode, UID: int64(f.UID), GID: int64(f.GID), Link: f.Link, Capabilities: spellCapabilities(f.Capability),
		Modified: f.Modified, Accessed: f.Accessed, Changed: f.Changed, Born: f.Born,
	}
}

func (f shellFile) Size() int64 { return f.File.Size }

// Describe makes long listings print what a citation of metadata quotes.
func (f shellFile) Describe() string { return f.String() }

func (f shellFile) List() (entries []command.File, err error) {
	f.fs.looked = true
	for _, entry := range f.Host.List(f.Path) {
		entries = append(entries, shellFile{f.fs, entry})
	}
	return entries, f.Problem
}

func (f shellFile) Stored() (io.ReadCloser, error) {
	f.fs.looked = true
	return f.Open()
}

// Text always decompresses, so that no search misses a rotated log.
func (f shellFile) Text(bool) (command.Source, error) {
	content, err := f.Content()
	if err != nil {
		return nil, err
	}
	f.fs.looked = true
	source := &lineSource{content: content}
	source.next, source.stop = iter.Pull(func(yield func([]lineOrigin) bool) {
		var batch []lineOrigin
		size := 0
		source.err = scope.Split(f.fs.ctx, f.File, content, func(line scope.Line) bool {
			batch = append(batch, lineOrigin{line, f.fs.showSecrets})
			if size += len(line.Text) + command.LineBytes; size < batchBytes {
				return true
			}
			full := batch
			batch, size = nil, 0
			return yield(full)
		})
		if batch != nil {
			yield(batch)
		}
	})
	return source, nil
}

// batchBytes is how much is read ahead, since to switch to the reader for each line would be slow.
const batchBytes = 8 << 10

type lineSource struct {
	content io.Closer
	next    func() ([]lineOrigin, bool)
	stop    func()
	batch   []lineOrigin
	err     error
}

func (s *lineSource) Next() (command.Line, error) {
	if len(s.batch) == 0 {
		s.batch, _ = s.next()
	}
	if len(s.batch) == 0 {
		return command.Line{}, cmp.Or(s.err, io.EOF)
	}
	origin := s.batch[0]
	s.batch = s.batch[1:]
	return command.Line{Text: origin.Text, Origin: &origin}, nil
}

func (s *lineSource) Close() {
	s.stop()
	_ = s.content.Close()
}

// lineOrigin is the line of evidence that some output was made from.
type lineOrigin struct {
	scope.Line
	showSecrets bool
}

func (o *lineOrigin) Mask(text string) string {
	if o.showSecrets || o.Body() == "" {
		return text
	}
	return strings.Replace(text, o.Body(), o.Masked(), 1)
}

// Narrow cites just a part of the line, if that can be placed in the file.
func (o *lineOrigin) Narrow(text string, start, end int) command.Origin {
	part := text[start:end]
	if text != o.Text {
		start = strings.Index(o.Text, part)
	}
	if start < 0 || strings.Contains(part, finding.Masked) {
		return o
	}
	narrowed := *o
	narrowed.Offset, narrowed.Text = o.Offset+int64(start), part
	return &narrowed
}

// capabilityNames are in the order of their bits in linux/capability.h.
var capabilityNames = strings.Fields(`chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap linux_immutable
	net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio sys_chroot sys_ptrace sys_pacct sys_admin
	sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease audit_write audit_control setfcap mac_override mac_admin syslog
	wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore`)

// spellCapabilities names the permitted set of a security.capability attribute.
func spellCapabilities(attribute string) string {
	if attribute == "" {
		return ""
	}
	var raw [16]byte
	copy(raw[:], attribute)
	permitted := uint64(binary.LittleEndian.Uint32(raw[4:])) | uint64(binary.LittleEndian.Uint32(raw[12:]))<<32
	var names []string
	for bit, name := range capabilityNames {
		if permitted&(1<<bit) != 0 {
			names = append(names, "cap_"+name)
		}
	}
	switch isEffective := raw[0]&1 != 0; {
	case names == nil:
		return fmt.Sprintf("security.capability=%x", attribute)
	case isEffective:
		return strings.Join(names, ",") + "=ep"
	}
	return strings.Join(names, ",") + "=p"
}
