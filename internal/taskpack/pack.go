package taskpack

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	packFormat = 1
	indexName  = "task.json"
	// contentName holds each file's text and then its stored bytes, in the index's order.
	contentName = "content"
)

// Pack is a task's whole world. It keeps the text views as they were made, so that no later parser changes a score.
type Pack struct {
	task  worldgen.Task
	brief string
	files []worldgen.File
	truth worldgen.Truth
}

// Task checks the pack, and makes it playable.
func (p *Pack) Task() (*worldgen.Task, error) {
	host, err := worldgen.NewHost(p.files)
	if err = cmp.Or(err, grader.Validate(&p.truth, grader.Strict)); err != nil {
		return nil, err
	} else if p.task.Version < 1 || p.task.Budget < 1 || p.task.Budget > maxBudget {
		return nil, errors.New("its version or budget is out of range")
	}
	return worldgen.Fixed(p.task, p.brief, host, p.truth)
}

type index struct {
	Format  int          `json:"format"`
	Name    string       `json:"name"`
	Version int          `json:"version"`
	Summary string       `json:"summary"`
	Budget  int          `json:"budget"`
	Brief   string       `json:"brief"`
	Clean   bool         `json:"clean"`
	Facts   []storedFact `json:"facts"`
	Edges   [][2]string  `json:"edges"`
	Files   []storedFile `json:"files"`
}

type storedFact struct {
	ID        string           `json:"id"`
	Role      worldgen.Role    `json:"role"`
	Type      worldgen.IOCType `json:"type"`
	Values    []string         `json:"values"`
	Artifacts []string         `json:"artifacts"`
	Weight    float64          `json:"weight"`
	Stage     string           `json:"stage"`
	Technique string           `json:"technique"`
	Act       string           `json:"act,omitempty"`
	Family    string           `json:"family,omitempty"`
}

type storedFile struct {
	Path string        `json:"path"`
	Link string        `json:"link,omitzero"`
	Mode worldgen.Mode `json:"mode"`
	UID  uint32        `json:"uid"`
	GID  uint32        `json:"gid"`
	Size int64         `json:"size"`
	// Times are the modified, accessed, changed and born, in nanoseconds.
	Times       [4]worldgen.Time `json:"times"`
	TextBytes   uint32           `json:"text_bytes,omitzero"`
	StoredBytes uint32           `json:"stored_bytes,omitzero"`
}

func (p *Pack) index() index {
	i := index{Format: packFormat, Name: p.task.Name, Version: p.task.Version, Summary: p.task.Summary, Budget: p.task.Budget, Brief: p.brief, Clean: p.truth.Verdict == worldgen.Clean}
	for _, fact := range p.truth.Facts {
		i.Facts = append(i.Facts, storedFact(fact))
	}
	for _, edge := range p.truth.Edges {
		i.Edges = append(i.Edges, [2]string{edge.Cause, edge.Effect})
	}
	for _, f := range p.files {
		times := [4]worldgen.Time{f.MTime, f.ATime, f.CTime, f.BirthTime}
		i.Files = append(i.Files, storedFile{f.Path, f.LinkTarget, f.Mode, f.UID, f.GID, f.Size, times, uint32(len(f.Text)), uint32(len(f.Binary))})
	}
	return i
}

// save leaves the whole pack or nothing, and fails if the name is taken.
func (p *Pack) save(name string) error {
	file, err := os.CreateTemp(filepath.Dir(name), ".unfinished-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(p.write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), name)
}

func (p *Pack) write(w io.Writer) error {
	archive := zip.NewWriter(w)
	part, err := archive.Create(indexName)
	if err == nil {
		err = json.MarshalWrite(part, p.index())
	}
	if err == nil {
		part, err = archive.Create(contentName)
	}
	for i := 0; i < len(p.files) && err == nil; i++ {
		_, err = io.WriteString(part, p.files[i].Text+p.files[i].Binary)
	}
	return errors.Join(err, archive.Close())
}

func readPart(archive *zip.ReadCloser, name string) (string, error) {
	part, err := archive.Open(name)
	if err != nil {
		return "", err
	}
	defer part.Close()
	var text strings.Builder
	if info, _ := part.Stat(); info.Size() > 2*maxBytes {
		return "", errors.New("it is over the limit on a task's size")
	} else if info.Size() > 0 {
		text.Grow(int(info.Size()))
	}
	_, err = io.Copy(&text, part) // zip holds it to that size, and to its checksum
	return text.String(), err
}

func open(name string) (*worldgen.Task, error) {
	archive, err := zip.OpenReader(name)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errDamaged
	}
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var i index
	text, err := readPart(archive, indexName)
	if err = cmp.Or(err, json.Unmarshal([]byte(text), &i)); i.Format > packFormat {
		return nil, fmt.Errorf("format %d needs a newer postmortem", i.Format)
	} else if err != nil {
		return nil, errDamaged
	}
	content, err := readPart(archive, contentName)
	if err != nil {
		return nil, err
	}
	return i.task(content)
}

var errDamaged = errors.New("it is damaged, or is not a task pack; remove it, or make it again with `postmortem task add`")

func (i *index) task(content string) (*worldgen.Task, error) {
	p := &Pack{task: worldgen.Task{Name: i.Name, Version: i.Version, Summary: i.Summary, Budget: i.Budget}, brief: i.Brief}
	if i.Clean {
		p.truth.Verdict = worldgen.Clean
	}
	for _, fact := range i.Facts {
		p.truth.Facts = append(p.truth.Facts, worldgen.Fact(fact))
	}
	for _, edge := range i.Edges {
		p.truth.Edges = append(p.truth.Edges, worldgen.Edge{Cause: edge[0], Effect: edge[1]})
	}
	for _, f := range i.Files {
		middle, end := int(f.TextBytes), int(f.TextBytes)+int(f.StoredBytes)
		if end > len(content) {
			return nil, errors.New("its content is shorter than its index says")
		}
		p.files = append(p.files, worldgen.File{
			Path: f.Path, LinkTarget: f.Link, Mode: f.Mode, UID: f.UID, GID: f.GID, Size: f.Size, Text: content[:middle], Binary: content[middle:end],
			MTime: f.Times[0], ATime: f.Times[1], CTime: f.Times[2], BirthTime: f.Times[3],
		})
		if file := &p.files[len(p.files)-1]; f.Mode.Kind() == worldgen.Regular && f.Size != int64(len(file.Bytes())) {
			return nil, fmt.Errorf("%q is not of the size that its index says", f.Path)
		}
		content = content[end:]
	}
	return p.Task()
}
