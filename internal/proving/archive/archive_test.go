package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/worldgen"
)

func export(t *testing.T, task string, seed int64, techniques ...string) (*worldgen.World, []byte) {
	t.Helper()
	found, err := worldgen.FindTask(task)
	require.NoError(t, err)
	curriculum, err := worldgen.NewCurriculum(techniques)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: found, Split: worldgen.Train, Seed: seed, Curriculum: curriculum})
	require.NoError(t, err)
	var packed bytes.Buffer
	require.NoError(t, archive.Write(&packed, world.Host))
	return world, packed.Bytes()
}

func TestAnArchiveHoldsTheWholeHostAndNothingOfTheWorkstation(t *testing.T) {
	world, packed := export(t, "intrusion_hard", 1, "file_capability")
	_, again := export(t, "intrusion_hard", 1, "file_capability")
	require.True(t, bytes.Equal(packed, again))

	var names []string
	compressed, capable := 0, 0
	for reader := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		names = append(names, "/"+strings.TrimSuffix(header.Name, "/"))
		f := world.Host.Lstat(names[len(names)-1])
		assert.Equal(t,
			[]any{int(f.UID), int(f.GID), int64(f.Mode & 0o7777), f.LinkTarget, f.MTime.UTC(), f.ATime.UTC(), f.CTime.UTC()},
			[]any{header.Uid, header.Gid, header.Mode, header.Linkname, header.ModTime.UTC(), header.AccessTime.UTC(), header.ChangeTime.UTC()})
		if f.Capabilities != "" {
			capable++
			assert.Len(t, header.PAXRecords["SCHILY.xattr.security.capability"], 20)
		}
		content := io.Reader(reader)
		if strings.HasPrefix(f.Path, "/var/log/") && strings.HasSuffix(f.Path, ".gz") {
			compressed++
			content, err = gzip.NewReader(reader)
			require.NoError(t, err)
		}
		if read, err := io.ReadAll(content); assert.NoError(t, err) && header.Typeflag == tar.TypeReg {
			assert.True(t, string(read) == f.Bytes() && int64(len(read)) == f.Size, f.Path)
		}
	}
	assert.Len(t, names, len(world.Host.Files())-len([]string{"/", "/.case", "brief.txt", "timeline.txt"}))
	assert.NotContains(t, names, "/.case")
	assert.True(t, compressed > 0 && capable > 0)
}

// tool runs a real program in a folder, and gives what it printed, whatever its exit code.
func tool(t *testing.T, folder, name string, args ...string) string {
	t.Helper()
	program, err := exec.LookPath(name)
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/" + name)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(name, "is not installed")
	}
	require.NoError(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = folder, []string{"TZ=UTC", "LC_ALL=C"}
	printed, _ := cmd.Output()
	return string(printed)
}

func eachUnpacked(t *testing.T, check func(world *worldgen.World, root string), techniques ...string) {
	for seed := int64(0); seed < 18 && !t.Failed(); seed++ {
		world, packed := export(t, []string{"intrusion_easy", "intrusion_medium", "intrusion_hard"}[seed%3], seed, techniques...)
		root, file := t.TempDir(), filepath.Join(t.TempDir(), "host.tar")
		require.NoError(t, os.WriteFile(file, packed, 0o600))
		tool(t, root, "tar", "--extract", "--no-same-owner", "--no-same-permissions", "--file", file)
		check(world, root)
	}
}

// authLog joins the login log's rotated files.
func authLog(world *worldgen.World) (text string) {
	for _, f := range world.Host.Under("/var/log") {
		if strings.HasPrefix(f.Path, "/var/log/auth.log") || strings.HasPrefix(f.Path, "/var/log/secure") {
			text += f.Text
		}
	}
	return text
}

func isFact(world *worldgen.World, value string) bool {
	return slices.ContainsFunc(world.Truth.Facts, func(f worldgen.Fact) bool { return slices.Contains(f.Values, value) })
}

func editsALog(world *worldgen.World) bool {
	return slices.ContainsFunc(world.Truth.Facts, func(f worldgen.Fact) bool { return f.Technique == "T1685.006" })
}

// rewrite spells each match of a pattern anew, and sorts the results.
func rewrite(text, pattern string, spell func(match []string) string) (lines []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		lines = append(lines, spell(match))
	}
	slices.Sort(lines)
	return lines
}

func TestUtmpdumpAndLastAgreeWithTheLoginLog(t *testing.T) {
	eachUnpacked(t, func(world *worldgen.World, root string) {
		if editsALog(world) {
			return
		}
		zone, err := time.LoadLocationFromTZData("host", []byte(world.Host.Stat("/etc/localtime").Bytes()))
		require.NoError(t, err)
		local := func(stamp string) string {
			at, err := time.Parse(time.RFC3339, strings.Replace(stamp, ",", ".", 1))
			if err != nil {
				return stamp
			}
			return at.In(zone).Format(time.Stamp)
		}
		logged := func(spell func(m []string) string) []string {
			return rewrite(authLog(world), `(?m)^(\d\S+|.{15}) \S+ sshd\[(\d+)\]: Accepted \w+ for (\S+) from (\S+)`, spell)
		}
		require.NotEmpty(t, logged(func([]string) string { return "" }))

		assert.Equal(t, logged(func(m []string) string { return fmt.Sprint(local(m[1]), m[2:]) }),
			rewrite(tool(t, root, "utmpdump", "var/log/wtmp"), `\[7\] \[0*(\d+)\] \[.*?\] \[(\S+) *\] \[pts/\d+ *\] \[.*?\] \[(\S+) *\] \[(\S+)\]`,
				func(m []string) string { return fmt.Sprint(local(m[4]), m[1:4]) }))
		assert.Equal(t, logged(func(m []string) string { return fmt.Sprint(local(m[1]), m[3:]) }),
			rewrite(tool(t, root, "last", "--file", "var/log/wtmp", "--time-format", "iso", "--fullnames"), `(?m)^(\S+) +pts/\d+ +(\S+) +(\S+) - 20`,
				func(m []string) string { return fmt.Sprint(local(m[3]), m[1:3]) }))
		assert.Equal(t, strings.Count(authLog(world), "Failed password"), strings.Count(tool(t, root, "utmpdump", "var/log/btmp"), "ssh:notty"))
	})
}

func TestAusearchReadsTheAuditLog(t *testing.T) {
	audited := 0
	eachUnpacked(t, func(world *worldgen.World, root string) {
		log := world.Host.Stat("/var/log/audit/audit.log")
		if log == nil {
			return
		}
		audited++
		search := func(args ...string) string {
			return tool(t, root, "ausearch", append(args, "--input", "var/log/audit/audit.log")...)
		}
		assert.Equal(t, strings.Count(log.Text, "\n"), strings.Count(search("--raw"), "\n"))
		assert.Equal(t, strings.Count(log.Text, "type=EXECVE"), strings.Count(search("--key", "root_commands", "--interpret"), "syscall=execve"))
		if !editsALog(world) && !strings.Contains(log.Text, "audit_enabled=0") {
			assert.Equal(t, strings.Count(authLog(world), "Accepted "), strings.Count(search("--message", "USER_LOGIN", "--success", "yes"), "type=USER_LOGIN"))
		}
	})
	assert.Positive(t, audited)
}

func TestMd5sumFailsOnlyOnFilesThatTheStoryChanged(t *testing.T) {
	failures := 0
	eachUnpacked(t, func(world *worldgen.World, root string) {
		lists, err := filepath.Glob(root + "/var/lib/*/*.md5sums")
		require.NoError(t, err)
		debians, _ := filepath.Glob(root + "/var/lib/dpkg/info/*.md5sums")
		checked := tool(t, root, "md5sum", slices.Concat([]string{"--check"}, lists, debians)...)
		require.Greater(t, strings.Count(checked, ": OK"), 15)
		for _, match := range regexp.MustCompile(`(?m)^(\S+): FAILED`).FindAllStringSubmatch(checked, -1) {
			failures++
			// A clean world's truth lists only the alerted administrator's work.
			assert.True(t, isFact(world, world.Host.Stat("/"+match[1]).Path) || world.Truth.Verdict == worldgen.Clean, match[1])
		}
	}, "replaced_binary")
	assert.GreaterOrEqual(t, failures, 10)
}

func TestSSHKeygenGivesTheFingerprintsThatTheLogShows(t *testing.T) {
	logins := 0
	eachUnpacked(t, func(world *worldgen.World, root string) {
		listed := map[string]string{}
		for _, match := range regexp.MustCompile(`Accepted publickey for (\S+) .* ED25519 (\S+)`).FindAllStringSubmatch(authLog(world), -1) {
			if listed[match[1]] == "" {
				listed[match[1]] = tool(t, root, "ssh-keygen", "-l", "-f", "home/"+match[1]+"/.ssh/authorized_keys")
			}
			logins++
			assert.Contains(t, listed[match[1]], match[2])
		}
	}, "ssh_key")
	assert.Positive(t, logins)
}
