package worldgen

import (
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// breaches makes worlds by simulating a site.
type breaches struct {
	material siteMaterial
	size     site.Size
}

// siteMaterial is what a version's sites are made of, and the part that only the test split shows.
type siteMaterial struct {
	techniques     technique.Catalogue
	distros        []*sim.Distro
	testTechniques []string
	testDistro     *sim.Distro
}

func (g *breaches) techniques() technique.Catalogue { return g.material.techniques }

func (m *siteMaterial) isTestOnly(t *technique.Technique) bool {
	return slices.Contains(m.testTechniques, t.Name)
}

func (g *breaches) options(id ID) site.Options {
	m := &g.material
	options := site.Options{Size: id.Settings.applyTo(g.size), Distros: m.distros, Techniques: m.techniques}
	if id.Split == Test {
		options.Favoured = m.testTechniques
	} else {
		options.Distros = slices.DeleteFunc(slices.Clone(m.distros), func(d *sim.Distro) bool { return d == m.testDistro })
		options.Techniques = slices.DeleteFunc(slices.Clone(m.techniques), m.isTestOnly)
	}
	_, excluded := id.Curriculum.lists()
	options.Techniques = story.Without(options.Techniques, excluded)
	return options
}

func (s Settings) applyTo(size site.Size) site.Size {
	for name, value := range s.Values() {
		switch name {
		case cleanSetting:
			size.CleanPercent = value
		case daysSetting:
			size.Days = value
		case footholdsSetting:
			size.Footholds = [2]int{value, value}
		case hostsSetting:
			size.Hosts = [2]int{value, value}
		case intrudersSetting:
			size.Intruders = [2]int{value, value}
		case lossSetting:
			size.LossPercent = value
		case noiseSetting:
			for _, count := range []*int{&size.Changes, &size.Looks, &size.Commits, &size.Excuses, &size.Chains, &size.Traffic} {
				*count = max(*count*value/100, 1)
			}
		}
	}
	return size
}

// maxSites is far more tries than a fair site takes. Most seeds need one.
const maxSites = 200

func (g *breaches) generate(id ID, source draw.Source) draft {
	options := g.options(id)
	compromised := !source.Stream("verdict").Percent(options.CleanPercent)
	for try := range maxSites {
		if s := site.Build(source.Part("site/"+strconv.Itoa(try)), options, compromised); s.IsFair(compromised) {
			return breach{s}.draft()
		}
	}
	panic(draw.Impossible("cannot make a site whose records prove its story"))
}

// breach is a finished site as an investigator meets it.
type breach struct{ *site.Site }

func (b breach) draft() draft {
	files := make([]File, 0, len(b.Files)+1)
	for _, f := range b.Files {
		files = append(files, fromSimulated(f))
	}
	files = append(files, textFile(briefPath, 0o444, Time(b.End), b.alert()+"\n"+breachBrief))
	truth := b.truth()
	truth.Eviction = b.eviction()
	return draft{brief: b.alert() + breachGuide, files: files, truth: truth, leads: b.leads()}
}
