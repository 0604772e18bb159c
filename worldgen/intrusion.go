package worldgen

import (
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// intrusions makes worlds by telling a story on a simulated host.
type intrusions struct {
	material   story.Material
	difficulty story.Difficulty
}

// investigation is a finished story as an investigator meets it.
type investigation struct {
	*story.Story
	timeline timeline
	brief    string
}

func (g *intrusions) techniques() technique.Catalogue { return g.material.Techniques }

func (g *intrusions) options(id ID) story.Options {
	wanted, excluded := id.Curriculum.lists()
	options := story.Options{Material: g.material, Difficulty: g.difficulty, HeldOut: id.Split == Test, Curriculum: wanted, Narrowed: excluded != nil}
	options.Techniques = story.Without(options.Techniques, excluded)
	return options
}

func (g *intrusions) generate(id ID, source draw.Source) draft {
	c := &investigation{Story: story.Tell(source, g.options(id))}
	c.timeline, c.brief = newTimeline(c.Story), c.briefFile()

	files := make([]File, 0, len(c.Files)+2)
	for _, f := range c.Files {
		files = append(files, fromSimulated(f))
	}
	collected := Time(c.Host.End)
	files = append(files, textFile(briefPath, 0o444, collected, c.brief), textFile(timelinePath, 0o444, collected, c.timeline.text))
	return draft{c.alert() + firstViewGuide, files, c.truth(), c.leads(), c.clues()}
}

func fromSimulated(f *sim.File) File {
	file := File{
		Path: f.Path, Text: f.Text, Binary: f.Binary, Gzip: f.Gzip, LinkTarget: f.Link, Capabilities: f.Capabilities,
		Size: int64(f.Size()), Mode: Regular | Mode(f.Permissions), UID: uint32(f.UID), GID: uint32(f.GID), Hole: uint32(f.Hole),
		MTime: Time(f.MTime), ATime: Time(f.ATime), CTime: Time(f.CTime), BirthTime: Time(f.Birth),
	}
	switch {
	case f.IsFolder:
		file.Mode, file.Size = Folder|Mode(f.Permissions), 4096
	case f.Link != "":
		file.Mode, file.Size = Symlink|Mode(f.Permissions), int64(len(f.Link))
	}
	return file
}
