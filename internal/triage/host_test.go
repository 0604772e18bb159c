package triage

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

var installed = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

type hostFile struct {
	text    string
	at      time.Time
	options map[string]string
}

// readHost puts together one side of a case, as testdata/host.txtar explains.
func readHost(t *testing.T, own *txtar.Archive, sides ...string) map[string]*hostFile {
	base, err := txtar.ParseFile("testdata/host.txtar")
	require.NoError(t, err)
	files := map[string]*hostFile{}
	for _, part := range slices.Concat(base.Files, own.Files) {
		words := strings.Fields(part.Name)
		if words[0] != "both" && !slices.Contains(sides, words[0]) {
			continue
		}
		options := map[string]string{}
		for _, word := range words[2:] {
			name, value, _ := strings.Cut(word, "=")
			options[name] = cmp.Or(value, "yes")
		}
		if files[words[1]] == nil || options["replace"] != "" {
			files[words[1]] = &hostFile{}
		}
		file := files[words[1]]
		file.options, file.at = options, installed
		if options["at"] != "" {
			file.at, err = time.Parse("2006-01-2 15:04", "2024-03-"+cmp.Or(options["day"], "10")+" "+options["at"])
			require.NoError(t, err)
		}
		text, err := strconv.Unquote(`"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(string(part.Data)) + `"`)
		require.NoError(t, err)
		every, _ := time.ParseDuration(cmp.Or(options["every"], "1s"))
		for n := range number(options["repeat"], 1, 10) {
			at := file.at.Add(time.Duration(n) * every)
			file.text += strings.NewReplacer("{n}", fmt.Sprint(n), "{t}", at.Format(time.RFC3339), "{unix}", fmt.Sprint(at.Unix()), "{clf}", at.Format("02/Jan/2006:15:04:05 -0700")).Replace(text)
		}
	}
	lines := slices.Collect(strings.Lines(files["/var/log/auth.log"].text))
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(a[:20], b[:20]) })
	files["/var/log/auth.log"].text = strings.Join(lines, "")
	addPackage(files)
	return files
}

func number(text string, otherwise int64, base int) int64 {
	if n, err := strconv.ParseInt(text, base, 64); err == nil {
		return n
	}
	return otherwise
}

func addPackage(files map[string]*hostFile) {
	var list, sums string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if file := files[name]; file.options["package"] != "" {
			list += name + "\n"
			sums += fmt.Sprintf("%x  %s\n", md5.Sum([]byte(file.text+file.options["altered"])), name[1:])
		}
	}
	files["/var/lib/dpkg/status"] = &hostFile{text: "Package: base\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n", at: installed}
	files["/var/lib/dpkg/info/base.list"] = &hostFile{text: list, at: installed}
	files["/var/lib/dpkg/info/base.md5sums"] = &hostFile{text: sums, at: installed}
}

const standInVolatility = `#!/bin/sh
for word; do case $word in linux.*) plugin=${word##*.};; esac; done
[ "$plugin" = PsList ] && [ ! -e "${0%/*}/PsList" ] && echo '[{"PID": 1}]' && exit
cat "${0%/*}/$plugin" 2>/dev/null || echo '[]'
`

// writeCase makes a tar of a host. What is not a path on it is an intel list, a live listing, or what Volatility is to say.
func writeCase(t *testing.T, files map[string]*hostFile) Case {
	folder := t.TempDir()
	c := Case{Evidence: []string{filepath.Join(folder, "host.tar")}, Workspace: filepath.Join(folder, "out")}
	require.NoError(t, os.Mkdir(filepath.Join(folder, "vol"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "vol/vol"), []byte(standInVolatility), 0o700))
	t.Setenv("PATH", filepath.Join(folder, "vol")+":/usr/bin:/bin")
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		if name[0] != '/' || name == "/host.mem" {
			beside := filepath.Join(folder, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(beside), 0o700))
			if listings := filepath.Join(folder, "live"); strings.HasPrefix(name, "live/") && !slices.Contains(c.Evidence, listings) {
				c.Evidence = append(c.Evidence, listings)
			}
			require.NoError(t, os.WriteFile(beside, []byte(file.text), 0o600))
			switch name {
			case "intel":
				c.Intel.Lists = []string{beside}
			case "yara":
				if _, err := exec.LookPath("yara"); err != nil {
					t.Skip("yara is not installed")
				}
				c.YARA = []string{beside}
			case "sigma.yml":
				c.Sigma = []string{beside}
			case "/host.mem":
				c.Evidence = append(c.Evidence, beside)
			}
			continue
		}
		header := &tar.Header{
			Name: name[1:], Size: int64(len(file.text)), Mode: number(file.options["mode"], 0o644, 8), Uid: int(number(file.options["owner"], 0, 10)),
			ModTime: file.at, ChangeTime: file.at, Linkname: file.options["link"], Format: tar.FormatPAX,
		}
		if year := number(file.options["mtime"], 0, 10); year != 0 {
			header.ModTime = time.Date(int(year), 1, 1, 0, 0, 0, 0, time.UTC)
		}
		if later, err := time.ParseDuration(file.options["read"]); err == nil {
			header.AccessTime = file.at.Add(later)
		}
		if header.Linkname != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if bit := number(file.options["capability"], -1, 10); bit >= 0 {
			header.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": string(binary.LittleEndian.AppendUint32([]byte{1, 0, 0, 2}, 1<<bit))}
		}
		require.NoError(t, archive.WriteHeader(header))
		_, err := archive.Write([]byte(file.text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, os.WriteFile(c.Evidence[0], packed.Bytes(), 0o600))
	return c
}

// analyze also holds every result to its own verification.
func analyze(t *testing.T, c Case) *Analysis {
	t.Helper()
	analysis, err := Analyze(t.Context(), c)
	require.NoError(t, err)
	checked, err := Verify(t.Context(), c.Workspace, nil)
	require.NoError(t, err)
	require.Empty(t, checked.Problems)
	return analysis
}
