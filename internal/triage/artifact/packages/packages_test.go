package packages

import (
	"crypto/md5"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func hostOf(t testing.TB, files map[string]string) *evidence.Host {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	set, err := evidence.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(set.Close)
	return set.Hosts[0]
}

func sum(content string) string { return fmt.Sprintf("%x", md5.Sum([]byte(content))) }

var status = "Package: login\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1:4.13\nConffiles:\n /etc/login defs " + sum("defs") +
	"\nDescription: tools\n /not/a/file 0\n\nPackage: wrapper\nStatus: install ok installed\n\nPackage: gone\nStatus: deinstall ok config-files\n"

func debian() map[string]string {
	const info = "var/lib/dpkg/info/"
	return map[string]string{
		"bin": "-> usr/bin", "usr/bin/login": "changed", "usr/bin/su": "wrapper", "usr/bin/su.real": "su", "etc/login defs": "defs", "etc/made.conf": "made",
		"var/lib/dpkg/status":        status,
		"var/lib/dpkg/diversions":    "/bin/su\n/bin/su.real\nwrapper\n",
		"var/lib/dpkg/statoverride":  "root shadow 2750 /bin/login\n",
		"var/lib/ucf/registry":       "login \t /etc/made.conf\n",
		"var/lib/ucf/hashfile":       sum("made") + "  /etc/made.conf\n",
		info + "login:amd64.list":    "/.\n/bin\n/bin/login\n/bin/su\n/etc/login defs\n",
		info + "login:amd64.md5sums": sum("login") + "  bin/login\n" + sum("su") + "  bin/su\n" + sum("old") + "  bin/taken\n",
		info + "wrapper.list":        "/bin/su\n",
		info + "wrapper.md5sums":     sum("wrapper") + "  bin/su\n",
	}
}

func TestDpkgOwnersFollowLinksAndDiversions(t *testing.T) {
	for _, linkCollected := range []bool{true, false} {
		files := debian()
		if !linkCollected {
			delete(files, "bin")
		}
		host := hostOf(t, files)
		db := Load(t.Context(), host)
		assert.True(t, db.Complete())
		assert.Equal(t, []finding.Coverage{{Path: "/var/lib/dpkg/status", Parser: "dpkg_status", Status: finding.Parsed, Records: 3}}, db.Coverage)
		for path, want := range map[string]string{
			"/usr/bin/login": "login md5 false false", "/usr/bin/su": "wrapper md5 true false", "/usr/bin/su.real": "login md5 true false",
			"/etc/login defs": "login md5 true true", "/etc/made.conf": "login md5 true true",
		} {
			owned := db.Owner(path)
			require.NotNil(t, owned, path)
			agrees, err := owned.Agrees(host.Stat(path))
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprintf("%s %s %t %t", owned.Package, owned.Algorithm, agrees, owned.Config), path)
			assert.Contains(t, files[owned.Source.Path[1:]][owned.Offset:][:owned.Length], owned.Digest)
			assert.False(t, owned.Installed.IsZero())
		}
		assert.Equal(t, fs.ModeSetgid|0o750, db.Owner("/usr/bin/login").Mode)
		assert.Equal(t, []bool{true, false}, []bool{db.Overridden("/usr/bin/login"), db.Overridden("/usr/bin/su")})
		assert.Nil(t, db.Owner("/usr/bin/taken"))
		assert.Nil(t, db.Owner("/not/a/file"))
		_, err := db.Owner("/bin").Agrees(host.Stat("/usr/bin/su"))
		require.ErrorContains(t, err, "no digest")
	}
}

func TestMissingListsLeaveOwnershipUnknown(t *testing.T) {
	assert.False(t, Load(t.Context(), hostOf(t, map[string]string{"etc/passwd": ""})).Complete())
	files := debian()
	delete(files, "var/lib/dpkg/info/wrapper.list")
	db := Load(t.Context(), hostOf(t, files))
	assert.False(t, db.Complete())
	assert.Equal(t, finding.PartlyRead, db.Coverage[0].Status)
	assert.Contains(t, db.Coverage[0].Detail, "wrapper")
	assert.Equal(t, "wrapper", db.Owner("/usr/bin/su").Package)
}

func TestStatusGivesARecordForEachPackage(t *testing.T) {
	assert.True(t, StatusParser.Matches([]byte(status)))
	records, _ := artifacttest.Parse(t, StatusParser, artifacttest.File(t, "status", []byte(status)), artifacttest.Clock)
	require.Len(t, records, 3)
	assert.Equal(t, "login 1:4.13: install ok installed", records[0].Message)
	assert.Equal(t, "Package: wrapper\nStatus: install ok installed", status[records[1].Offset:][:records[1].Length])
}

func TestStatusSample(t *testing.T) {
	file := artifacttest.Open(t, artifacttest.Sample(t, "copyleft/packages/dpkg-status"))
	_, outcome := artifacttest.Parse(t, StatusParser, file, artifacttest.Clock)
	assert.Equal(t, artifact.Outcome{Records: 6, Bytes: file.Size, ByLines: true}, outcome)
}

// header describes a package whose one file is a setuid program of the same name and content.
func header(name string) []byte {
	var index, data []byte
	for _, tag := range []struct {
		number, kind uint32
		value        string
	}{
		{1008, 4, "\x65\x53\xf1\x00"},
		{1116, 4, "\x00\x00\x00\x00"},
		{1030, 3, "\x89\xed"},
		{1000, 6, name + "\x00"},
		{1035, 8, fmt.Sprintf("%x\x00", sha256.Sum256([]byte(name)))},
		{1117, 8, name + "\x00"},
		{1118, 8, "/usr/bin/\x00"},
	} {
		index, _ = binary.Append(index, binary.BigEndian, []uint32{tag.number, tag.kind, uint32(len(data)), 1})
		data = append(data, tag.value...)
	}
	counts, _ := binary.Append(nil, binary.BigEndian, []uint32{uint32(len(index) / 16), uint32(len(data))})
	return append(append(counts, index...), data...)
}

var headers = [][]byte{header("su"), []byte("\x7f\xff\xff\xff damaged"), header("mount")}

func inSQLite(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(`PRAGMA page_size=512; CREATE TABLE 'Packages' (hnum INTEGER PRIMARY KEY, blob BLOB NOT NULL); INSERT INTO Packages(blob) VALUES (?), (?), (?)`, headers[0], headers[1], headers[2])
	require.NoError(t, err)
	require.NoError(t, db.Close())
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func inNDB() []byte {
	file := ndbOf(nil)[:ndbPage]
	for i, h := range headers {
		binary.LittleEndian.PutUint32(file[32+16*i+4:], 1)
		binary.LittleEndian.PutUint32(file[32+16*i+8:], uint32(len(file)/16))
		file = append(append(file, ndbOf(h)[ndbPage:]...), make([]byte, -len(h)&15)...)
	}
	return file
}

// inBerkeley makes each overflow page lead back to itself.
func inBerkeley() []byte {
	be, file := binary.BigEndian, make([]byte, 5*512)
	be.PutUint32(file[12:], 0x061561)
	be.PutUint32(file[20:], 512)
	be.PutUint32(file[32:], 4)
	hash := file[512:]
	hash[21], hash[25] = 6, hashPage
	for i, h := range headers {
		value, overflow := 512-17*(i+1), file[512*(2+i):]
		be.PutUint16(hash[26+4*i:], uint16(value+12))
		be.PutUint16(hash[28+4*i:], uint16(value))
		hash[value], hash[value+7] = offPageItem, byte(2+i)
		overflow[19], overflow[25] = byte(2+i), overflowPage
		be.PutUint16(overflow[22:], uint16(copy(overflow[26:], h)))
	}
	return file
}

func TestEachRPMStoreIsReadPastABadHeader(t *testing.T) {
	for path, content := range map[string][]byte{"usr/lib/sysimage/rpm/rpmdb.sqlite": inSQLite(t), "usr/lib/sysimage/rpm/Packages.db": inNDB(), "var/lib/rpm/Packages": inBerkeley()} {
		assert.True(t, RPMParser.Matches(content), path)
		host := hostOf(t, map[string]string{path: string(content), "usr/bin/mount": "mount"})
		db := Load(t.Context(), host)
		require.Len(t, db.Coverage, 1)
		require.Equal(t, []any{finding.PartlyRead, 2, 1, false}, []any{db.Coverage[0].Status, db.Coverage[0].Records, db.Coverage[0].Skipped, db.Complete()}, path)
		owned := db.Owner("/usr/bin/mount")
		agrees, err := owned.Agrees(host.Stat("/usr/bin/mount"))
		require.NoError(t, err)
		assert.Equal(t, []any{true, "sha256", fs.ModeSetuid | 0o755, int64(1700000000)}, []any{agrees, owned.Algorithm, owned.Mode, owned.Installed.Unix()})
		records, _ := artifacttest.Parse(t, RPMParser, host.Stat("/"+path), artifacttest.Clock)
		assert.Equal(t, []any{artifact.PackageChanged, "su", owned.Installed}, []any{records[0].Action, records[0].Name, records[0].Time})
	}
}

func FuzzStatus(f *testing.F) { artifacttest.Fuzz(f, StatusParser, []byte(status)) }
func FuzzRPM(f *testing.F)    { artifacttest.Fuzz(f, RPMParser, inSQLite(f), inNDB(), inBerkeley()) }
