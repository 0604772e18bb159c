package harbor

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/worldgen"
)

// The workstation's files. An episode has only the first two.
const (
	briefPath        = archive.BriefPath
	timelinePath     = worldgen.Workstation + "/timeline.txt"
	bodyfilePath     = worldgen.Workstation + "/bodyfile"
	capabilitiesPath = worldgen.Workstation + "/capabilities.txt"
	textViewsFolder  = worldgen.Workstation + "/text"
)

// pack gives a host as a compressed tar, without its workstation.
func pack(host *worldgen.Host) ([]byte, error) {
	return compress(func(w io.Writer) error { return archive.Write(w, host) })
}

func compress(write func(io.Writer) error) ([]byte, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	err := errors.Join(write(packer), packer.Close())
	return packed.Bytes(), err
}

// packWorkstation gives the contents of /.case. They hold as text what unpacking an archive may lose.
func packWorkstation(world *worldgen.World) ([]byte, error) {
	texts, err := workstationTexts(world)
	if err != nil {
		return nil, err
	}
	var files []worldgen.File
	for path, text := range texts {
		files = append(files, worldgen.File{
			Path: strings.TrimPrefix(path, worldgen.Workstation), Text: text, Size: int64(len(text)), Mode: worldgen.Regular | 0o444,
		})
	}
	folder, err := worldgen.NewHost(files)
	if err != nil {
		return nil, err
	}
	return pack(folder)
}

func workstationTexts(world *worldgen.World) (map[string]string, error) {
	var bodyfile, capabilities strings.Builder
	if err := archive.WriteBodyfile(&bodyfile, world.Host); err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, f := range world.Host.Files() {
		if f.Capabilities != "" {
			capabilities.WriteString(worldgen.Printable(f.Path) + " " + f.Capabilities + "\n")
		}
		switch {
		case f.Mode.Kind() != worldgen.Regular:
		case strings.HasPrefix(f.Path, worldgen.Workstation+"/"):
			texts[f.Path] = f.Text
		case needsTextView(world, &f):
			texts[textViewsFolder+f.Path] = f.Text
		}
	}
	texts[briefPath] = Brief(world)
	texts[bodyfilePath] = bodyfile.String()
	texts[capabilitiesPath] = capabilities.String()
	return texts, nil
}

// needsTextView is true of real evidence that is not text, since the image may have no reader for its format.
func needsTextView(world *worldgen.World, f *worldgen.File) bool {
	return !world.Task.Generated() && f.Binary != "" && f.Text != ""
}
