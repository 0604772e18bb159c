package facts

import (
	"context"
	"errors"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// Image is what was read from an image of memory.
type Image struct {
	File    *evidence.File
	Banners []memory.Banner
	// Rows lacks the plugins that failed.
	Rows map[memory.Plugin][]memory.Row
}

// VolatilityPrefix starts the name of the parser that rendered a plugin's row.
const VolatilityPrefix = "volatility:"

// Mark cites a plugin's row.
func (i *Image) Mark(plugin memory.Plugin, row memory.Row) Mark {
	return Mark{File: i.File, Rendering: &Rendering{VolatilityPrefix + string(plugin), row.String()}}
}

var plugins = []memory.Plugin{memory.Processes, memory.CommandLines, memory.Programs, memory.Sockets, memory.Injected, memory.Shells, memory.HiddenModules}

// IsPlugin reports whether a name is that of a plugin which rules read.
func IsPlugin(name string) bool { return slices.Contains(plugins, memory.Plugin(name)) }

func (h *Host) readImages(ctx context.Context, options memory.Options) {
	for _, image := range h.Images {
		task := "reading " + image.File.Path
		err := h.Set.Contain(task, func() (err error) {
			image.Banners, err = memory.Banners(ctx, image.File)
			return err
		})
		if err == nil && len(image.Banners) == 0 {
			err = errors.New("it holds no Linux kernel banner")
		}
		h.cover(image.File, "kernel_banner", len(image.Banners), err, artifact.Commands)
		image.Rows = map[memory.Plugin][]memory.Row{}
		for _, plugin := range plugins {
			var rows []memory.Row
			err := h.Set.Contain(task, func() (err error) {
				rows, err = h.runOnce(ctx, image.File, plugin, options)
				return err
			})
			stake := artifact.Commands
			if plugin == memory.Programs {
				stake = 0 // an older Volatility lacks it, and the command lines still name the programs
			}
			if row := h.cover(image.File, VolatilityPrefix+string(plugin), len(rows), err, stake); row.Status == finding.Parsed {
				image.Rows[plugin] = rows
			} else if plugin == memory.Processes {
				break // without it, no other plugin's silence can be trusted
			}
		}
		h.addRows(image)
	}
}

type pluginRun struct {
	file   *evidence.File
	plugin memory.Plugin
}

// runOnce keeps a plugin's rows, since they take minutes and a known-good file has the host read twice.
func (h *Host) runOnce(ctx context.Context, file *evidence.File, plugin memory.Plugin, options memory.Options) ([]memory.Row, error) {
	kept := evidence.Remember(h.Host, func(*evidence.Host) map[pluginRun][]memory.Row { return map[pluginRun][]memory.Row{} })
	run := pluginRun{file, plugin}
	if rows, found := kept[run]; found {
		return rows, nil
	}
	rows, err := memory.Run(ctx, file, plugin, options)
	if err == nil {
		kept[run] = rows
	}
	return rows, err
}
