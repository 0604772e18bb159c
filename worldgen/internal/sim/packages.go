package sim

import (
	"crypto/md5" //nolint:gosec // package lists hold MD5
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Package is installed software. Those of the catalogue are shared by all hosts of a distribution.
type Package struct {
	Name, Version string
	Files         []PackagedFile

	furnishing              int
	built                   Time
	list, checksums, status string
}

// PackagedFile is a file as its package ships it.
type PackagedFile struct {
	// Path is where it lies; listed is the package's name for it.
	Path, listed string
	Permissions  uint32
	Content      Content
}

// NewPackage makes a package of some files.
func NewPackage(name, version string, built Time, files ...PackagedFile) *Package {
	p := &Package{Name: name, Version: version, Files: files, built: built.Floor(Second)}
	for _, f := range files {
		listed := f.listed
		if listed == "" {
			listed = f.Path
		}
		sum := md5.Sum([]byte(f.Content.Bytes())) //nolint:gosec // as above
		p.list += listed + "\n"
		p.checksums += hex.EncodeToString(sum[:]) + "  " + listed[1:] + "\n"
	}
	p.status = "Package: " + name + "\nStatus: install ok installed\nArchitecture: amd64\nMaintainer: Packagers <packages@example.org>\nVersion: " +
		version + "\nDescription: " + name + "\n\n"
	return p
}

// Bytes gives the content as it is on disk.
func (c Content) Bytes() string {
	if c.Binary != "" {
		return c.Binary
	}
	return c.Text
}

func (d *Distro) stockPackages() []*Package {
	d.packagesOnce.Do(func() {
		for _, spec := range catalogue {
			name, version := d.Either(spec.debianName, spec.rockyName), spec.versions[d.column]
			if version == "" {
				continue
			}
			dice := draw.NewSource("", "package/"+name+"/"+version).Stream("files")
			var files []PackagedFile
			for program := range strings.FieldsSeq(spec.programs) {
				listed, setuid := strings.CutPrefix(program, "*")
				f := d.packagedFile(strings.Replace(listed, "LIB", d.Libraries, 1), 0o755, Program(dice, "Usage: "+path.Base(listed)+" [OPTION]...", version))
				if setuid {
					f.Permissions |= 0o4000
				}
				files = append(files, f)
			}
			for i := 0; i < len(spec.texts); i += 2 {
				files = append(files, d.packagedFile(spec.texts[i], 0o644, Text(spec.texts[i+1])))
			}
			p := NewPackage(name, version, During(dice, newYear(2022), newYear(2024)), files...)
			p.furnishing = spec.furnishing
			d.packagesRendered = append(d.packagesRendered, p)
		}
	})
	return d.packagesRendered
}

// StockTexts lists the contents of the files that come with any distribution's packages.
func StockTexts() (texts []string) {
	for _, distro := range []*Distro{Ubuntu2204, Debian12, Rocky9} {
		for _, p := range distro.stockPackages() {
			texts = append(texts, p.list, p.checksums)
			for _, f := range p.Files {
				texts = append(texts, f.Content.Text, f.Content.Binary)
			}
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (d *Distro) packagedFile(listed string, permissions uint32, content Content) PackagedFile {
	merged := "/usr" + strings.TrimPrefix(listed, "/usr")
	return PackagedFile{merged, d.Either(listed, merged), permissions, content}
}

const dpkgStatusPath = "/var/lib/dpkg/status"

func (m *Machine) installPackages() {
	var status strings.Builder
	for i, p := range m.Distro.stockPackages() {
		if p.furnishing > m.Scale.Furnishing {
			continue
		}
		at := m.Installed + Time(i+1)*3*Second
		if m.dice.OneIn(3) {
			at = m.LongAgo()
		}
		m.unpack(p, at)
		m.packages = append(m.packages, p)
		status.WriteString(p.status)
	}
	if m.Distro.Debian {
		m.Create(dpkgStatusPath, 0o644, m.Root, m.Start-10*Day, Text(status.String()))
	}
}

// A packaged file keeps the mtime that it was built with, far older than its ctime.
func (m *Machine) unpack(p *Package, at Time) {
	for _, f := range p.Files {
		m.Create(f.Path, f.Permissions, m.Root, at, f.Content).MTime = p.built
	}
	m.Create(m.ChecksumsOf(p), 0o644, m.Root, at, Text(p.checksums)).MTime = p.built
	if m.Distro.Debian {
		m.Create(m.Distro.Checksums+"/"+p.Name+".list", 0o644, m.Root, at, Text(p.list))
	}
}

// ChecksumsOf gives the file that lists a package's MD5 sums.
func (m *Machine) ChecksumsOf(p *Package) string {
	return m.Distro.Checksums + "/" + p.Name + ".md5sums"
}

// RecordsOf lists the files that installing a package writes, apart from its own.
func (m *Machine) RecordsOf(p *Package) []string {
	return []string{m.ChecksumsOf(p), m.Distro.Checksums + "/" + p.Name + ".list", dpkgStatusPath, m.packageLog.path}
}

// PackageOf gives the package that ships a file, or nil.
func (m *Machine) PackageOf(name string) *Package {
	for _, p := range m.packages {
		for _, f := range p.Files {
			if f.Path == name {
				return p
			}
		}
	}
	return nil
}

// Install unpacks a package anew or for the first time, as the package manager logs it. The
// command is for apt's history; dpkg alone, given an empty one, leaves nothing there.
func (m *Machine) Install(p *Package, at Time, command string, by *Account) {
	m.unpack(p, at)
	upgrade := m.PackageOf(p.Files[0].Path) != nil
	if !m.Distro.Debian {
		verb, stamp := "Installed: ", m.Zone.Format(at, "2006-01-02T15:04:05-0700")
		if upgrade {
			verb = "Upgrade: "
		}
		m.packageLog.line(at, Notable).words(stamp, " SUBDEBUG ", verb, p.Name, "-", p.Version, ".x86_64")
		return
	}

	status := m.files[dpkgStatusPath]
	name, verb, before, change := p.Name+":amd64", "install", "<none>", "Install: "+p.Name+":amd64 ("+p.Version+")"
	if upgrade {
		verb, before = "upgrade", p.Version+"~1"
		change = "Upgrade: " + name + " (" + before + ", " + p.Version + ")"
	} else {
		status.Text += p.status
	}
	// dpkg writes a new status file each time.
	at = at.Floor(Microsecond)
	status.Birth = max(status.Birth, at+Second)
	status.MTime, status.ATime, status.CTime = status.Birth, status.Birth, status.Birth
	for i, message := range []string{
		"startup archives unpack", verb + " " + name + " " + before + " " + p.Version, "status unpacked " + name + " " + p.Version,
		"configure " + name + " " + p.Version + " <none>", "status installed " + name + " " + p.Version,
	} {
		written := at + Time(i)*200*Millisecond
		m.packageLog.line(written, Notable).stamp(written).words(" ", message)
	}
	if command == "" {
		return
	}
	const aptLayout = "2006-01-02  15:04:05"
	m.aptHistory.line(at, Notable).words("\nStart-Date: ", m.Zone.Format(at, aptLayout), "\nCommandline: ", command, "\n")
	if by != nil {
		m.aptHistory.words("Requested-By: ", by.Name, " (").number(by.UID).words(")\n")
	}
	m.aptHistory.words(change, "\nEnd-Date: ", m.Zone.Format(at+Second, aptLayout))
}

// stamp appends the local date and time.
func (l *Log) stamp(at Time) *Log {
	l.extendTo(l.machine.calendar.appendISO(l.text, at, ' '))
	return l
}
