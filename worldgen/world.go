package worldgen

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// ID fixes a world. It is comparable, so it can key a cache.
type ID struct {
	Task  *Task
	Split Split
	Seed  int64
	// Curriculum is part of a world's name: a seed gives unrelated worlds with different ones.
	Curriculum Curriculum
	// Settings are part of it too.
	Settings Settings
	// Key is a secret without which nobody can rebuild the world. Empty gives the public worlds.
	Key string
}

// Validate says why the ID names no world.
func (id ID) Validate() error {
	if id.Seed < 0 {
		return fmt.Errorf("seed %d is negative; a seed is an integer from 0 to 2^63 - 1", id.Seed)
	}
	if !slices.Contains(id.Task.Splits(), id.Split) {
		return fmt.Errorf("unknown split %.80q; valid splits: %v", id.Split, id.Task.Splits())
	}
	if err := id.Curriculum.validate(id.Task); err != nil {
		return err
	}
	if err := id.Settings.validate(id.Task); err != nil {
		return err
	}
	return id.checkExclusions()
}

func (id ID) source() draw.Source {
	name := id.Task.String() + "/" + string(id.Split) + "/" + strconv.FormatInt(id.Seed, 10)
	if id.Curriculum != "" {
		name += "/" + string(id.Curriculum)
	}
	if id.Settings != "" {
		name += "/" + string(id.Settings)
	}
	return draw.NewSource(id.Key, name)
}

// World is a host and its answer key. It is immutable, so episodes may share it.
type World struct {
	// Task is a copy of the catalogue's if the world's settings change its budget.
	Task *Task
	Seed int64
	// Brief is the alert and what to report. It gives no answer away.
	Brief string
	Host  *Host
	Truth Truth
	// Leads outline a worked solution. They are as secret as the truth, and no part of the digest.
	Leads []Lead
	// Clues are what dense feedback pays for under the balanced rules. They are no part of the digest either.
	Clues Clues

	// digest is worked out once for a fixed task, whose world may be large.
	digest string
}

// Generate builds the world that id names.
func Generate(id ID) (*World, error) {
	if err := id.Validate(); err != nil {
		return nil, err
	}
	if id.Task.fixed != nil {
		world := *id.Task.fixed
		world.Seed = id.Seed
		return &world, nil
	}
	if id.Task.generator == nil {
		return nil, fmt.Errorf("%s is not a generated task", id.Task)
	}
	drafted, err := id.draft()
	if err != nil {
		return nil, fmt.Errorf("generate %s: %w", id.Task, err)
	}
	host, err := NewHost(drafted.files)
	if err != nil {
		return nil, fmt.Errorf("generate %s: %w", id.Task, err)
	}
	return &World{
		Task: id.TaskAsPlayed(), Seed: id.Seed, Brief: drafted.brief, Host: host,
		Truth: drafted.truth, Leads: drafted.leads, Clues: drafted.clues,
	}, nil
}

func (id ID) draft() (_ draft, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case draw.Impossible:
			err = cause
		default:
			panic(cause)
		}
	}()
	return id.Task.generator.generate(id, id.source()), nil
}

// Digest is a SHA-256, in hexadecimal, over the brief, the files and the truth.
func (w *World) Digest() string {
	if w.digest != "" {
		return w.digest
	}
	hash := sha256.New()
	sum := bufio.NewWriterSize(hash, 32<<10) // it takes a string without a copy of the whole
	// Lengths come first so that no two worlds give the same stream.
	write := func(fields ...string) {
		_, _ = fmt.Fprintf(sum, "%d;", len(fields))
		for _, field := range fields {
			_, _ = sum.WriteString(strconv.Itoa(len(field)) + ":")
			_, _ = sum.WriteString(field)
		}
	}
	write(w.Task.String(), strconv.Itoa(w.Task.Budget), w.Brief)
	for _, f := range w.Host.Files() {
		numbers := fmt.Sprintf("%o %d %d %d %d %d %d %d", f.Mode, f.UID, f.GID, f.Size, f.MTime, f.ATime, f.CTime, f.BirthTime)
		if f.Gzip || f.Hole > 0 {
			numbers += fmt.Sprint(" ", f.Gzip, f.Hole)
		}
		write(f.Path, numbers, f.Text, f.Binary, f.LinkTarget, f.Capabilities)
	}
	for _, f := range w.Truth.Facts {
		write(f.ID, fmt.Sprintf("%d %s %.9f", f.Role, f.Type, f.Weight)+f.Stage+f.Technique)
		write(f.Values...)
		write(f.Artifacts...)
	}
	for _, e := range w.Truth.Edges {
		write(e.Cause, e.Effect)
	}
	write(w.Truth.Verdict.String())
	if key := w.Truth.Eviction; key != nil {
		write(fmt.Sprintf("%q", key.Footholds), fmt.Sprint(key.Remedies), fmt.Sprint(key.Planted))
	}
	_ = sum.Flush()
	return hex.EncodeToString(hash.Sum(nil))
}

// Footprint estimates the bytes of memory that the world holds, and that its task does not.
func (w *World) Footprint() int {
	if !w.Task.Generated() {
		return 1 << 10
	}
	const perValue = 48 // a string header and a short value
	total := len(w.Brief) + perValue*len(w.Clues.Files)
	files := w.Host.Files()
	for i := range files {
		f := &files[i]
		total += int(unsafe.Sizeof(*f)) + len(f.Path) + len(f.Text) + len(f.Binary)
	}
	for _, f := range w.Truth.Facts {
		total += int(unsafe.Sizeof(f)) + perValue*len(f.Values) + int(unsafe.Sizeof(""))*cap(f.Artifacts)
	}
	if key := w.Truth.Eviction; key != nil {
		for _, remedy := range key.Remedies {
			total += int(unsafe.Sizeof(Remedy{})) * cap(remedy.Spellings)
		}
	}
	return total + len(w.Leads)*(int(unsafe.Sizeof(Lead{}))+perValue)
}
