package rules

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	preloadSetting = regexp.MustCompile(`LD_PRELOAD=["']?([^\s"']+)`)
	libraryName    = regexp.MustCompile(`[^\s:;]+`)
	startsPath     = regexp.MustCompile(`^(~|\.\.?)?/.`)
	// wellKnownPreload has allocators, loggers and test aids, in the system's library folders.
	wellKnownPreload = regexp.MustCompile(`^(/usr(/local)?)?/lib(32|64)?(/[\w-]+){0,2}/lib(jemalloc|tcmalloc\w*|mimalloc|hardened_malloc|tbbmalloc_proxy|hugetlbfs|` +
		`snoopy|faketime(MT)?|eatmydata|fakeroot[\w-]*|nss_wrapper|stderred|[atl]san|profiler|SegFault|gtk3-nocsd|armmem(-v[67]l)?)\.so[.\d]*$`)
)

var preloadedLibrary = &Rule{
	Name: "preloaded_library", Agent: "disk", Stage: finding.Persistence, Technique: "T1574.006",
	Looks: "An `ld.so.preload` or `LD_PRELOAD` setting that names a library which no package owns",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Settings(config.Preload, config.Unit, config.ShellStartup), func(file *evidence.File) *Trace {
			everywhere := h.Kind(file) == config.Preload
			t := fileTrace(h, file, shell.Routine, "Preloaded library, named in %s", file.Path)
			for _, line := range config.Entries(h.Kind(file), h.Text(file)) {
				names := line.Text
				if groups := preloadSetting.FindStringSubmatch(names); groups != nil && h.Origin(file) != facts.Stock {
					names = groups[1]
				} else if !everywhere {
					continue
				}
				for _, name := range librariesIn(h, file, names) {
					library := h.Stat(name)
					if library != nil && h.Origin(library) == facts.Stock {
						continue
					}
					t.raise(preloadWeight(h, file, name)).say("It loads %s, which no package is known to own.", name).line(file, line).path(name)
					if library != nil {
						t.hash(library).cite(facts.Metadata(library))
					}
				}
			}
			t.Malware = t.Weight >= shell.Odd
			if len(t.Marks) == 0 {
				return nil
			}
			if everywhere {
				t.say("Every program on the host loads it.")
			}
			return t
		})
	},
}

// librariesIn leaves out a name that starts with a placeholder or holds a variable, since its path is not known.
func librariesIn(h *facts.Host, file *evidence.File, list string) (names []string) {
	const most = 8
	for _, word := range libraryName.FindAllString(list, most) {
		name := locate(h, file, strings.Replace(word, "${HOME}", "$HOME", 1))
		if startsPath.MatchString(name) && !strings.Contains(name, "$") {
			names = append(names, name)
		}
	}
	return names
}

func preloadWeight(h *facts.Host, file *evidence.File, name string) shell.Weight {
	library := h.Stat(name)
	everywhere := h.Kind(file) == config.Preload
	isKnownUnowned := everywhere && library != nil && h.Packages.Complete()
	switch home := h.HomeOf(file.Path); {
	case shell.InTemp(name):
		return shell.Grave
	case wellKnownPreload.MatchString(name) && (library == nil || h.Origin(library) != facts.Altered):
		// A rootkit can take such a name. One built by hand belongs in /usr/local.
		if isKnownUnowned && !strings.HasPrefix(name, "/usr/local/") {
			return shell.Odd
		}
		return shell.Routine
	case home != "" && (home == h.HomeOf(name) || name[0] == '~'): // people keep their own libraries in ~/.local
		return shell.Odd
	case isKnownUnowned || strings.Contains(name, "/."):
		return shell.Grave
	}
	return shell.Odd
}
