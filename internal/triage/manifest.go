package triage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const manifestFormat = 1

// manifest is manifest.json: what was read, and how, so that it can be read the same way again.
type manifest struct {
	Format  int      `json:"format"`
	Sources []string `json:"sources"`
	Zone    string   `json:"tz,omitempty"`
	Year    int      `json:"year,omitzero"`
	Symbols string   `json:"symbols,omitempty"`
	// Layout is absent from the manifests that were written when there was only one.
	Layout evidence.Layout `json:"layout,omitzero"`
	// Listing is a hash of every file's name, size and modification time, read or not.
	Listing string         `json:"listing_sha256"`
	Files   []manifestItem `json:"files"`
	// Unhashed are the disk images of which only the files that were read have hashes.
	Unhashed []unhashedImage `json:"unhashed_images,omitempty"`
}

// smallImages is how much of disk images is hashed unasked. More would take longer than examining what they hold.
const smallImages = 256 << 20

const notHashed = "Each file that was read from a disk image was hashed, but not the image as a whole. Give --hash-images for that."

type unhashedImage struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func describeUnhashed(image *evidence.File) unhashedImage {
	return unhashedImage{finding.Text(image.Path), image.Size, image.Modified.Unix()}
}

func unhashedImages(set *evidence.Set) (images []unhashedImage) {
	for _, image := range set.Images() {
		if !image.IsHashed() {
			images = append(images, describeUnhashed(image))
		}
	}
	return images
}

func sizeOf(files []*evidence.File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

type manifestItem struct {
	fileName
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// fileName is how findings.json and the manifest name a file.
type fileName struct {
	Host string `json:"host,omitempty"`
	Path string `json:"path"`
}

func nameOf(set *evidence.Set, file *evidence.File) fileName {
	name := fileName{Path: finding.Text(file.Path)}
	if len(set.Hosts) > 1 && file.Host != nil {
		name.Host = finding.Text(file.Host.Name)
	}
	return name
}

func (n fileName) String() string {
	if n.Host != "" {
		return finding.Visible(n.Host + ":" + n.Path)
	}
	return finding.Visible(n.Path)
}

func (o *opened) manifest() manifest {
	m := manifest{Format: manifestFormat, Layout: evidence.CurrentLayout, Year: o.Times.Year, Listing: listingOf(o.set), Unhashed: unhashedImages(o.set)}
	if o.Times.Zone != nil {
		m.Zone = o.Times.Zone.String()
	}
	if o.Memory.Symbols != "" {
		m.Symbols, _ = filepath.Abs(o.Memory.Symbols)
	}
	for _, source := range o.set.Sources {
		m.Sources = append(m.Sources, finding.Text(strings.ReplaceAll(source.Path, `\`, `\x5c`)))
	}
	for file, digest := range o.set.Read() {
		m.Files = append(m.Files, manifestItem{nameOf(o.set, file), file.Size, digest})
	}
	return m
}

func (m manifest) times() formats.Overrides {
	times, _ := formats.ParseOverrides(m.Zone, m.Year) // a wrong one shows in the citations
	return times
}

var spelledByte = regexp.MustCompile(`\\x[0-9a-f]{2}`)

func (m manifest) sourcePaths() (paths []string) {
	for _, source := range m.Sources {
		paths = append(paths, spelledByte.ReplaceAllStringFunc(source, func(spelled string) string {
			raw, _ := hex.DecodeString(spelled[2:])
			return string(raw)
		}))
	}
	return paths
}

func listingOf(set *evidence.Set) string {
	listing := sha256.New()
	for _, host := range set.Hosts {
		for _, file := range host.Files() {
			if !file.Mode.IsDir() {
				_, _ = fmt.Fprintf(listing, "%q %q %d %d\n", file.Path, file.Link, file.Size, file.Modified.Unix())
			}
		}
	}
	return fmt.Sprintf("%x", listing.Sum(nil))
}
