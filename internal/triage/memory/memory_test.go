package memory

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const banner = "Linux version 6.1.0-inert (builder@build.example) (gcc 12.2.0) #1 SMP"

// lime is an image of one range of memory, with a banner 4096 bytes into it.
func lime() []byte {
	memory := make([]byte, 1<<20)
	copy(memory[4096:], banner+"\n")
	header, _ := binary.Append([]byte("EMiL\x01\x00\x00\x00"), binary.LittleEndian, []uint64{0, uint64(len(memory) - 1), 0})
	return append(header, memory...)
}

func core(kind elf.Type, physical uint64) []byte {
	header := elf.Header64{Type: uint16(kind), Phoff: 64, Phentsize: 56, Phnum: 2}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01")
	content, _ := binary.Append(nil, binary.LittleEndian, header)
	content, _ = binary.Append(content, binary.LittleEndian, []elf.Prog64{{Type: uint32(elf.PT_NOTE)}, {Type: uint32(elf.PT_LOAD), Vaddr: 0x400000, Paddr: physical}})
	return content
}

func TestIsImage(t *testing.T) {
	for name, content := range map[string][]byte{"lime": lime(), "avml": []byte("AVML\x02\x00\x00\x00"), "vmcore": core(elf.ET_CORE, 1<<20), "GUEST.VMEM": nil} {
		assert.True(t, IsImage(artifacttest.File(t, name, content)), name)
	}
	for name, content := range map[string][]byte{"process": core(elf.ET_CORE, 0), "kernel": core(elf.ET_EXEC, 1<<20), "cut": core(elf.ET_CORE, 1<<20)[:130], "notes": []byte("AVML was used")} {
		assert.False(t, IsImage(artifacttest.File(t, name, content)), name)
	}
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "var/log"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(root, "a.lime"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(root, "var/photo.raw"), nil, 0o600))
	host := artifacttest.Open(t, root).Host
	assert.True(t, IsImage(host.Stat("/a.lime")))
	assert.False(t, IsImage(host.Stat("/var/photo.raw")))
}

func TestBannersAreFoundWholeWhereverAWindowEnds(t *testing.T) {
	for _, offset := range []int{0, scanWindow - maxBannerLength - 1, scanWindow - maxBannerLength, scanWindow - 20, scanWindow - 5} {
		content := strings.Repeat("\x00", offset) + banner + "\nLinux version %s\x00" + banner + "\x00"
		found, err := Banners(t.Context(), artifacttest.File(t, "a.mem", []byte(content+"Linux version 5.4")))
		require.NoError(t, err)
		assert.Equal(t, []Banner{{banner, int64(offset)}, {"Linux version 5.4", int64(len(content))}}, found)
	}
}

func TestEndlessBannersAreRefused(t *testing.T) {
	var content []byte
	for i := range maxBanners + 1 {
		content = fmt.Appendf(content, "Linux version %d\n", i)
	}
	found, err := Banners(t.Context(), artifacttest.File(t, "a.mem", content))
	require.ErrorIs(t, err, evidence.ErrLimit)
	assert.Len(t, found, maxBanners)
}

// standIn runs a script in place of vol.
func standIn(t *testing.T, script string, plugin Plugin, options Options) ([]Row, error) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "vol"), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	return Run(t.Context(), artifacttest.File(t, "a.lime", lime()), plugin, options)
}

func TestRowsAreFlattenedAndKeepEveryDigit(t *testing.T) {
	rows, err := standIn(t, `cat <<'END'

[{"COMM": "init", "OFFSET (V)": 18446612682070032385, "__children": [{"COMM": "a\nb\udcff", "PID": 7, "Port": "443", "UID": null, "__children": []}], "z": true},
 {"COMM": "kthreadd", "__children": []}]
END`, ProcessTree, Options{})
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.Equal(t, "COMM=init | OFFSET (V)=0xffff888000000001 | depth=0 | z=true", rows[0].String())
	assert.Equal(t, "COMM=a\\nb\ufffd | PID=7 | Port=443 | depth=1", rows[1].String())
	assert.Equal(t, []int64{7, 443, 0, 0}, []int64{rows[1].Number("PID"), rows[1].Number("Port"), rows[1].Number("UID"), rows[2].Number("depth")})
}

func TestVolatilityStaysOfflineAndGetsTheSymbols(t *testing.T) {
	t.Chdir(t.TempDir())
	symbols, _ := os.Getwd()
	rows, err := standIn(t, `echo "[{\"args\": \"$*\"}]"`, Sockets, Options{Symbols: "."})
	require.NoError(t, err)
	assert.Regexp(t, "^--offline .*/a.lime --symbol-dirs "+symbols+" linux.sockstat.Sockstat$", rows[0].Text("args"))
	_, err = standIn(t, "", Sockets, Options{Symbols: "missing"})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestPluginsShareOneCacheUntilTheCaseIsClosed(t *testing.T) {
	folder := t.TempDir()
	const script = `#!/bin/sh
while [ "$1" != --cache-path ]; do shift; done
echo run >> "$2/runs"
echo "[{\"runs\": $(wc -l < "$2/runs"), \"cache\": \"$2\"}]"`
	require.NoError(t, os.WriteFile(filepath.Join(folder, "vol"), []byte(script), 0o700))
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	file := artifacttest.File(t, "a.lime", lime())
	var cache string
	for i, plugin := range []Plugin{Processes, Sockets, Shells} {
		rows, err := Run(t.Context(), file, plugin, Options{})
		require.NoError(t, err)
		assert.EqualValues(t, i+1, rows[0].Number("runs"))
		cache = rows[0].Text("cache")
	}
	file.Set().Close()
	assert.NoDirExists(t, cache)
}

func TestAnEmptyProcessListIsAFailure(t *testing.T) {
	_, err := standIn(t, "echo []", Processes, Options{})
	require.ErrorIs(t, err, ErrNoProcesses)
	_, err = standIn(t, "echo []", HiddenModules, Options{})
	assert.NoError(t, err)
}

func TestFailuresNeverLookClean(t *testing.T) {
	for script, want := range map[string]string{"echo []; echo page error >&2; exit 1": "page error", "true": "cannot be read", `echo '[{"a": 1}'`: "cannot be read", "cat /dev/zero": "over 256 MiB"} {
		_, err := standIn(t, script, Injected, Options{})
		require.ErrorContains(t, err, want)
	}
	t.Setenv("PATH", t.TempDir())
	_, err := Run(t.Context(), artifacttest.File(t, "a.lime", nil), Injected, Options{})
	var unavailable *evidence.UnavailableError
	assert.ErrorAs(t, err, &unavailable)
}

func TestWithVolatilityItself(t *testing.T) {
	if _, err := exec.LookPath("vol"); err != nil {
		require.Empty(t, os.Getenv("CI"), err)
		t.Skip(err)
	}
	file := artifacttest.File(t, "a b#é.lime", lime())
	rows, err := Run(t.Context(), file, BannerScan, Options{})
	require.NoError(t, err)
	assert.Equal(t, []Row{{"Banner": banner, "Offset": int64(4096), "depth": int64(0)}}, rows)

	_, err = Run(t.Context(), file, Processes, Options{Symbols: t.TempDir()})
	require.ErrorIs(t, err, ErrNoSymbols)
	require.ErrorContains(t, err, banner)
	beside, _ := os.ReadDir(filepath.Dir(file.Set().Sources[0].Path))
	assert.Len(t, beside, 1)

	var help strings.Builder
	require.NoError(t, file.Set().Run(t.Context(), volatility, &help, "--help"))
	for _, plugin := range []Plugin{ProcessTree, CommandLines, Injected, Sockets, Shells, Modules, HiddenModules} {
		assert.Contains(t, strings.Fields(help.String()), string(plugin))
	}
}
