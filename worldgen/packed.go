package worldgen

import (
	"encoding/gob"
	"slices"
	"strings"
	"unsafe"

	"github.com/postmortem/postmortem/internal/proving/blocks"
)

// Packed is a world in about a sixth of the memory. It is immutable.
type Packed struct {
	// outline has no host, and of the truth only the names of a site's hosts.
	outline World
	files   fileTable
	// texts holds each file's text and bytes, and then the secrets.
	texts      *blocks.Store
	secretsEnd uint32
}

// secrets are the parts of a world that only grading and worked solutions need.
type secrets struct {
	Truth Truth
	Leads []Lead
}

// Pack compresses the world. It takes about a third as long as making it did.
func (w *World) Pack() *Packed {
	texts := blocks.NewWriter()
	p := &Packed{outline: w.outline(), files: newFileTable(w.Host.Files(), texts)}
	var encoded strings.Builder
	if err := gob.NewEncoder(&encoded).Encode(secrets{w.Truth, w.Leads}); err != nil {
		panic(err) // they are plain data
	}
	p.secretsEnd = texts.Add(encoded.String())
	p.texts = texts.Finish()
	return p
}

// outline copies its strings, any of which might be part of a large one.
func (w *World) outline() World {
	outline := World{Task: w.Task, Seed: w.Seed, Brief: strings.Clone(w.Brief), digest: w.digest}
	outline.Clues = Clues{Files: cloneStrings(w.Clues.Files), Enough: w.Clues.Enough}
	if key := w.Truth.Eviction; key != nil {
		outline.Truth.Eviction = &Eviction{Hosts: cloneStrings(key.Hosts)}
	}
	return outline
}

func cloneStrings(texts []string) []string {
	clones := slices.Clone(texts)
	for i := range clones {
		clones[i] = strings.Clone(clones[i])
	}
	return clones
}

// Unpack gives the world back. A file is decompressed when it is first read, and stays so for as
// long as the result is kept.
func (p *Packed) Unpack() *World {
	world := p.UnpackWithoutTruth()
	var decoded secrets
	encoded := world.Host.texts.Text(p.files.textsEnd(), p.secretsEnd)
	if err := gob.NewDecoder(strings.NewReader(encoded)).Decode(&decoded); err != nil {
		panic(err) // Pack encoded them
	}
	world.Truth, world.Leads = decoded.Truth, decoded.Leads
	return world
}

// UnpackWithoutTruth is Unpack for a caller that grades nothing, and takes next to no time.
// The result has no leads, and its truth holds only the names of a site's hosts.
func (p *Packed) UnpackWithoutTruth() *World {
	world := p.outline
	world.Host = &Host{table: &p.files, texts: p.texts.NewReader()}
	return &world
}

// Footprint estimates the bytes of memory that it holds.
func (p *Packed) Footprint() int {
	const perClue = 48
	return int(unsafe.Sizeof(*p)) + len(p.outline.Brief) + perClue*len(p.outline.Clues.Files) + p.files.bytes() + p.texts.Bytes()
}
