package worldgen

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/postmortem/postmortem/internal/proving/blocks"
)

// Packed is a world in a quarter to a sixth of the memory. It is immutable.
type Packed struct {
	// outline has no host, and of the truth only the names of a site's hosts.
	outline World
	files   fileTable
	// texts holds each file's text and bytes, and then the two parts of what a secretsCoder packed.
	texts                  *blocks.Store
	numbersEnd, secretsEnd uint32
}

// Pack compresses the world. It takes about half as long as making it did.
func (w *World) Pack() *Packed {
	texts := blocks.NewWriter()
	p := &Packed{outline: w.outline(), files: newFileTable(w.Host.Files(), texts)}
	var coder secretsCoder
	coder.world(w)
	p.numbersEnd = texts.Add(string(coder.numbers))
	p.secretsEnd = texts.Add(string(coder.texts))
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
	texts := world.Host.texts
	coder := secretsCoder{
		unpacking: true,
		numbers:   []byte(texts.Text(p.files.textsEnd(), p.numbersEnd)),
		unread:    texts.Text(p.numbersEnd, p.secretsEnd),
	}
	coder.world(world)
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
