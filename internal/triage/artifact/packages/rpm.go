package packages

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	rpmdb "github.com/knqyf263/go-rpmdb/pkg"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/packages/sqlite"
)

// RPMParser reads rpm's database, in SQLite, Berkeley DB or ndb.
var RPMParser = &artifact.Parser{
	Name: "rpmdb", Topic: artifact.System, TimeIs: "Installed",
	Provides: artifact.HostFiles,
	Named:    func(name string) bool { return name == "rpmdb.sqlite" },
	Matches: func(head []byte) bool {
		return sqlite.Is(head, "packages", "hnum integer") || bytes.HasPrefix(head, []byte(ndbMagic)) || berkeleyHoldsHeaders(head)
	},
	Parse: func(in *artifact.Input) error {
		return readRPM(in, func(p *rpmdb.PackageInfo) bool {
			version := p.Version + "-" + p.Release
			r := artifact.Record{
				Time: installTime(p), Action: artifact.PackageChanged, Method: "install", Name: p.Name,
				Message: strings.TrimSuffix(p.Name+"-"+version+"."+p.Arch, "."),
				Extra:   []artifact.Field{{Name: "version", Value: version}, {Name: "architecture", Value: p.Arch}, {Name: "vendor", Value: p.Vendor}},
			}
			r.Rendered = fmt.Sprintf("package=%s installed=%s", r.Message, r.Time.Format(time.RFC3339))
			return in.Emit(&r)
		})
	},
}

func installTime(p *rpmdb.PackageInfo) time.Time {
	if p.InstallTime == 0 {
		return time.Time{}
	}
	return time.Unix(int64(uint32(p.InstallTime)), 0).UTC()
}

// loadRPM reads the newest kind of database only, since a conversion can leave the old one behind.
func (l *loader) loadRPM() {
	for _, name := range []string{"rpmdb.sqlite", "Packages.db", "Packages"} {
		for _, folder := range []string{"/usr/lib/sysimage/rpm/", "/var/lib/rpm/"} {
			file := l.host.Stat(folder + name)
			if file == nil {
				continue
			}
			outcome := l.run(file, func(in *artifact.Input) error {
				return readRPM(in, func(p *rpmdb.PackageInfo) bool {
					l.addRPM(p, &origin{p.Name, installTime(p), file, strings.HasSuffix(p.Arch, "86")})
					in.Records++
					return true
				})
			})
			l.gaps = l.gaps || outcome.Err != nil || outcome.Skipped > 0
			if l.cover(file.Path, RPMParser.Name, outcome); outcome.Records > 0 {
				return
			}
		}
	}
}

func (l *loader) addRPM(p *rpmdb.PackageInfo, from *origin) {
	for i, name := range p.BaseNames {
		folder := item(p.DirNames, int(item(p.DirIndexes, i)))
		if len(folder)+len(name) > maxPath {
			continue
		}
		flags := item(p.FileFlags, i)
		e := entry{origin: from, config: flags&rpmdb.RPMFILE_CONFIG != 0}
		if flags&rpmdb.RPMFILE_GHOST == 0 { // a ghost is owned, but made on the host
			e.digest, e.mode, e.hasMode = rawDigest(item(p.FileDigests, i)), item(p.FileModes, i), i < len(p.FileModes)
		}
		l.add(l.place(folder+name), e)
	}
}

func item[T any](list []T, i int) (zero T) {
	if i < 0 || i >= len(list) {
		return zero
	}
	return list[i]
}

func readRPM(in *artifact.Input, each func(*rpmdb.PackageInfo) bool) error {
	folder, err := in.File.Set().Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	var scratchErr error
	err = readHeaders(in, func(offset int64, header []byte) bool {
		path := filepath.Join(folder, "package")
		if scratchErr = os.WriteFile(path, ndbOf(header), 0o600); scratchErr != nil {
			return false
		}
		if p := decodeHeader(header, path); p != nil {
			return each(p)
		}
		in.Skip(offset, "a damaged package header")
		return !in.Stopped()
	})
	return errors.Join(err, scratchErr)
}

// ndbOf makes a database of one header. Given the evidence's own, go-rpmdb would stop at the first bad
// header, and damaged pages can make it loop, or panic in a goroutine where nothing can recover.
func ndbOf(header []byte) []byte {
	words := func(b []byte, magic string, values ...uint32) []byte {
		b, _ = binary.Append(append(b, magic...), binary.LittleEndian, values)
		return b
	}
	file := words(words(nil, ndbMagic, 0, 1, 0, 0, 0, 0), "Slot", 1, ndbPage/ndbBlock, 0)
	for len(file) < ndbPage {
		file = words(file, "Slot", 0, 0, 0)
	}
	return append(words(file, "BlbS", 1, 0, uint32(len(header))), header...)
}

// decodeHeader returns nil for a damaged header. The path is that of its ndbOf.
func decodeHeader(header []byte, path string) *rpmdb.PackageInfo {
	// The library allocates by the count of tags before it checks it.
	if len(header) < 8 || 8+16*int64(binary.BigEndian.Uint32(header))+int64(binary.BigEndian.Uint32(header[4:])) > int64(len(header)) {
		return nil
	}
	db, err := rpmdb.Open(path)
	if err != nil {
		return nil
	}
	defer db.Close()
	defer func() { _ = recover() }()
	list, err := db.ListPackages()
	if err != nil || len(list) != 1 || list[0].Name == "" {
		return nil
	}
	return list[0]
}
