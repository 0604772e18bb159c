// Package packages reads the databases of dpkg and rpm, to say which package owns a file.
package packages

import (
	"context"
	"crypto"
	_ "crypto/md5"  //nolint:gosec // dpkg records MD5
	_ "crypto/sha1" //nolint:gosec // rpm may record SHA-1
	"crypto/sha256"
	_ "crypto/sha512" // or SHA-512
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxPath is the kernel's limit, so a longer path names no file.
const maxPath = 4096

// Database is what a host's package managers say of its files. It is safe for concurrent use.
type Database struct {
	// Coverage has a row for each database, and for each file of one that failed. Host is unset.
	Coverage []finding.Coverage
	// Mismatches are what the host itself reported when its evidence was collected.
	Mismatches []Mismatch

	files     map[key]entry
	overrides map[key]uint16
	// gaps is set when some package's list of files is missing.
	gaps bool
}

// key stands for a path, in a fraction of the memory.
type key [16]byte

func keyOf(name string) key {
	sum := sha256.Sum256([]byte(name))
	return key(sum[:16])
}

// origin is what the files of one package that one source lists have in common.
type origin struct {
	name      string
	installed time.Time
	source    *evidence.File
	// yields is set for a 32-bit rpm, whose programs give way to those of its 64-bit twin.
	yields bool
}

type entry struct {
	*origin
	digest          string // raw
	offset, length  uint32
	mode            uint16
	config, hasMode bool
}

// Owned is a package's record of one file.
type Owned struct {
	Package string
	// Algorithm is "md5", "sha256" and so on, or empty if there is no Digest, which is in hex.
	Algorithm, Digest string
	// Config marks a file that the administrator is meant to edit.
	Config bool
	// Mode holds the permissions, with setuid, setgid and sticky, that rpm or dpkg-statoverride give.
	Mode    fs.FileMode
	HasMode bool
	// Installed is rpm's install time, or the modification time of dpkg's list.
	Installed time.Time
	// Offset and Length span the line of Source that gives the digest, or else lists the path. For rpm they are 0.
	Source         *evidence.File
	Offset, Length int64
}

// The length of a digest tells its algorithm.
var algorithms = map[int]crypto.Hash{16: crypto.MD5, 20: crypto.SHA1, 28: crypto.SHA224, 32: crypto.SHA256, 48: crypto.SHA384, 64: crypto.SHA512}

func rawDigest(text string) string {
	if raw, err := hex.DecodeString(text); err == nil && algorithms[len(raw)] != 0 {
		return string(raw)
	}
	return ""
}

// Load reads whichever databases the host has. It never returns nil.
func Load(ctx context.Context, host *evidence.Host) *Database {
	l := &loader{&Database{files: map[key]entry{}, overrides: map[key]uint16{}}, ctx, host, map[string]string{}}
	l.loadDpkg()
	l.loadRPM()
	l.loadVerifications()
	return l.Database
}

// Complete reports whether every package's list of files was read, so that having no owner means something.
func (d *Database) Complete() bool { return len(d.files) > 0 && !d.gaps }

// IsEmpty reports whether no package's list of files was read.
func (d *Database) IsEmpty() bool { return len(d.files) == 0 }

// WasVerified reports whether the evidence has the host's own check of its packages, such as that of dpkg -V.
func (d *Database) WasVerified() bool {
	return slices.ContainsFunc(d.Coverage, func(row finding.Coverage) bool { return row.Parser == verificationParser })
}

// Owner returns the record of a path that is free of links, or nil.
func (d *Database) Owner(path string) *Owned {
	at := keyOf(path)
	e, found := d.files[at]
	if !found {
		return nil
	}
	if mode, overridden := d.overrides[at]; overridden {
		e.mode, e.hasMode = mode, true
	}
	owned := &Owned{
		Package: e.name, Digest: hex.EncodeToString([]byte(e.digest)), Config: e.config, Mode: fs.FileMode(e.mode).Perm(), HasMode: e.hasMode,
		Installed: e.installed, Source: e.source, Offset: int64(e.offset), Length: int64(e.length),
	}
	for i, bit := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if e.mode&(0o1000<<i) != 0 {
			owned.Mode |= bit
		}
	}
	if e.digest != "" {
		owned.Algorithm = strings.ToLower(strings.ReplaceAll(algorithms[len(e.digest)].String(), "-", ""))
	}
	return owned
}

// Overridden reports whether dpkg-statoverride names a path.
func (d *Database) Overridden(path string) bool {
	_, found := d.overrides[keyOf(path)]
	return found
}

// Agrees reports whether a file has the recorded digest. It fails if none was recorded.
func (o *Owned) Agrees(file *evidence.File) (bool, error) {
	algorithm := algorithms[len(o.Digest)/2]
	if algorithm == 0 {
		return false, errors.New("its package records no digest")
	}
	stored, err := file.Open()
	if err != nil {
		return false, err
	}
	defer stored.Close()
	sum := algorithm.New()
	if _, err := io.Copy(sum, stored); err != nil {
		return false, err
	}
	return hex.EncodeToString(sum.Sum(nil)) == o.Digest, nil
}

type loader struct {
	*Database
	ctx     context.Context
	host    *evidence.Host
	folders map[string]string
}

// place finds where a recorded path lies, once the links among its folders are followed.
func (l *loader) place(recorded string) key {
	folder, name := path.Split(path.Join("/", recorded))
	resolved, known := l.folders[folder]
	if !known {
		resolved = l.host.Resolve(folder, true)
		// A collection may have left out the links that merge these into /usr.
		switch top, _, _ := strings.Cut(strings.TrimPrefix(resolved, "/"), "/"); top {
		case "bin", "sbin", "lib", "lib32", "lib64", "libx32":
			if l.host.Lstat("/"+top) == nil {
				resolved = l.host.Resolve("/usr"+resolved, true)
			}
		}
		if len(l.folders) > 4096 {
			clear(l.folders)
		}
		l.folders[folder] = resolved
	}
	return keyOf(path.Join(resolved, name))
}

// add keeps the first record of a path, unless a later one says more.
func (l *loader) add(at key, e entry) {
	if old, found := l.files[at]; !found || e.digest != "" && (old.digest == "" || old.yields) {
		l.files[at] = e
	}
}

func (l *loader) run(file *evidence.File, parse func(*artifact.Input) error) artifact.Outcome {
	return (&artifact.Parser{Parse: parse}).Run(l.ctx, file, artifact.Clock{}, nil)
}

func (l *loader) cover(path, parser string, outcome artifact.Outcome) {
	if errors.Is(outcome.Err, evidence.ErrNotCollected) {
		return // it was never handed in, so nothing failed to read it
	}
	row := finding.Coverage{Path: path, Parser: parser, Status: finding.Parsed, Records: outcome.Records, Skipped: outcome.Skipped, Detail: outcome.FirstSkip}
	if outcome.Err != nil {
		row.Detail = outcome.Err.Error()
	}
	if outcome.Err != nil && outcome.Records == 0 {
		row.Status = finding.Unreadable
	} else if row.Detail != "" {
		row.Status = finding.PartlyRead
	}
	row.Path, row.Detail = finding.Text(row.Path), finding.Text(row.Detail)
	l.Coverage = append(l.Coverage, row)
}
