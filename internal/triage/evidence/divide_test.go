package evidence

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loginOn(machine string) string {
	return "Mar  4 10:00:00 " + machine + " sshd[5]: Accepted publickey for ann from 192.0.2.5 port 50 ssh2\n"
}

// sketch makes files from words such as a/auth.log=web1, where what follows the sign is the machine that the file names.
func sketch(words string) (entries []entry) {
	for word := range strings.FieldsSeq(words) {
		name, machine, named := strings.Cut(word, "=")
		switch {
		case !named:
			entries = append(entries, regular(name, ""))
		case strings.HasSuffix(name, "hostname"):
			entries = append(entries, regular(name, machine+"\n"))
		default:
			entries = append(entries, regular(name, loginOn(machine)))
		}
	}
	return entries
}

func unpack(t testing.TB, entries ...entry) string {
	folder := filepath.Join(t.TempDir(), "case")
	for _, e := range entries {
		write(t, folder, e.Name, []byte(e.text))
	}
	return folder
}

// holdings gives each host's regular files, without the name of the one source.
func holdings(set *Set) map[string]string {
	held := map[string]string{}
	for _, host := range set.Hosts {
		var names []string
		for _, file := range host.Files() {
			if file.Mode.IsRegular() {
				names = append(names, strings.TrimPrefix(file.Path, set.Sources[0].Name+"/"))
			}
		}
		held[host.Name] = strings.Join(names, " ")
	}
	return held
}

func TestFoldersOfDifferentMachinesAreDifferentHosts(t *testing.T) {
	for words, want := range map[string]map[string]string{
		"a/x.txt=web1 a/y b/z.out=db1":                                    {"web1": "a/x.txt a/y", "db1": "b/z.out"},
		"a/logs/auth.log=web1 a/pcap/x.pcap b/logs/auth.log=db1":          {"web1": "a/logs/auth.log a/pcap/x.pcap", "db1": "b/logs/auth.log"},
		"2026-03-01/web1/l=web1 2026-03-02/web1/l=web1 2026-03-02/d/l=db": {"web1": "2026-03-01/web1/l 2026-03-02/web1/l", "db": "2026-03-02/d/l"},
		"logs/web1/l=web1 logs/db1/l=db1 pcap/web1/x pcap/db1.pcap":       {"web1": "logs/web1/l pcap/web1/x", "db1": "logs/db1/l pcap/db1.pcap"},
		"backup1/l=backup1 nginx/l=nginx":                                 {"backup1": "backup1/l", "nginx": "nginx/l"},
		"evidence1/logs/l=web1 evidence2/l=db1 evidence3/l=web1":          {"web1": "evidence1/logs/l evidence3/l", "db1": "evidence2/l"},
		"web1/l=ubuntu web2/l=ubuntu":                                     {"web1": "web1/l", "web2": "web2/l"},
		"10.0.0.5/audit.log 10.0.0.6/wtmp":                                {"10.0.0.5": "10.0.0.5/audit.log", "10.0.0.6": "10.0.0.6/wtmp"},
		"web1/access.log web2/access.log":                                 {"web1": "web1/access.log", "web2": "web2/access.log"},
		"www.a.example/l=www www.b.example/l=www":                         {"www.a.example": "www.a.example/l", "www.b.example": "www.b.example/l"},
		"a/root/.bash_history b/home/bo/.bash_history":                    {"a": "/root/.bash_history", "b": "/home/bo/.bash_history"},
		"t/etc/hostname=web1 f/l=db1 g/l=WEB1.example.org":                {"web1": "/etc/hostname g/l", "db1": "f/l"},
		"db1/etc/passwd web1/l=web1":                                      {"db1": "/etc/passwd", "web1": "web1/l"},
		"a/etc/hostname=web1 b/etc/hostname=db1 one=web1 two=db1":         {"web1": "/etc/hostname one", "db1": "/etc/hostname two"},
		"a/l=web1 b/l=db1 tap-dmz/x.pcap notes/x":                         {"web1": "a/l", "db1": "b/l", "tap-dmz": "tap-dmz/x.pcap", "loose-files": "notes/x"},
	} {
		set := openBytes(t, "a.tar", tarOf(t, sketch(words)...))
		assert.Equal(t, want, holdings(set), words)
		for _, host := range set.Hosts {
			assert.True(t, host.Root != "" || len(host.Notes) > 0, "%s: the guess about %s is not stated", words, host.Name)
		}
	}
}

func TestOneMachineSortedIntoFoldersStaysOneHost(t *testing.T) {
	for _, words := range []string{
		"logs/auth.log=web1 web/access.log pcap/x.pcap journal/system.journal",
		"logs1/auth.log=web1 logs2/auth.log=web1 logs3/auth.log",
		"day1/l=before day2/l=web1",
		"nginx/access.log apache2/access.log",
		"site1/access.log site2/access.log shop.example.org/access.log www.example.org/access.log",
		"logs/auth.log=web1 shop1/access.log shop2/access.log",
		"2026-03-01/auth.log 2026-03-02/auth.log day3/auth.log",
		"auth.log=web1 old/auth.log=ip-10-0-0-5",
		"monday/auth.log=web1 tuesday/auth.log=web1.example.org",
		"monday/auth.log=ubuntu tuesday/auth.log=ubuntu",
		"alice/.bash_history bob/.bash_history user1/.bash_history user2/.bash_history root/.bash_history",
		"boot-time/syslog=localhost sec/auth.log=web1 shop/app.log=INFO sidecar/l=3f2a1b4c5d6e",
		"web1/auth.log=web1 tap-a/x.pcap tap-b/x.pcap",
		"web1/auth.log=web1 web1/first/wtmp web1/second/wtmp",
		"image/etc/passwd given/l=web1",
		"image/etc/hostname=web1 image/var/log/syslog=before given/l=before",
		"image/etc/hostname=web1 l=renamed",
	} {
		entries := sketch(words)
		set := openBytes(t, "a.tar", tarOf(t, entries...))
		if assert.Len(t, set.Hosts, 1, words) {
			assert.Len(t, strings.Fields(holdings(set)[set.Hosts[0].Name]), len(entries), words)
		}
	}
}

func TestAnArchiveForEachMachineOrForEachPartOfOne(t *testing.T) {
	packed := func(name, words string) entry { return regular(name, string(gz(tarOf(t, sketch(words)...)))) }
	assert.Equal(t, map[string]string{"web1": "1.tgz/l", "db1": "/etc/hostname"},
		holdings(open(t, unpack(t, packed("1.tgz", "l=web1"), packed("2.tgz", "etc/hostname=db1")))))

	set := open(t, unpack(t, packed("etc.tgz", "etc/hostname=web1"), packed("varlog.tgz", "var/log/secure"), packed("home.tgz", "home/al/.bash_history")))
	assert.Equal(t, map[string]string{"web1": "/etc/hostname /home/al/.bash_history /var/log/secure"}, holdings(set))
	assert.Contains(t, set.Hosts[0].Notes[0], "different parts of a file system")

	set = open(t, unpack(t, packed("web1-etc.tgz", "etc/hostname=web1"), packed("web1-var.tgz", "var/log/secure=web1"), packed("web1-home.tgz", "root/.ssh/k"),
		packed("db1.tgz", "var/log/secure=db1")))
	assert.Equal(t, map[string]string{"web1": "/etc/hostname /root/.ssh/k /var/log/secure", "db1": "/var/log/secure"}, holdings(set))
}

func TestPartsOfATreeHaveTheirPlaces(t *testing.T) {
	folder := unpack(t, sketch("etc/hostname=web1 var/log/secure home/al/.bash_history l=web1")...)
	part := func(name string) string { return filepath.Join(folder, name) }
	assert.NotNil(t, only(t, open(t, part("etc"))).Stat("/etc/hostname"))
	assert.NotNil(t, only(t, open(t, part("var"))).Stat("/var/log/secure"))
	assert.NotNil(t, only(t, open(t, part("home"))).Stat("/home/al/.bash_history"))
	assert.NotNil(t, only(t, open(t, part("var/log"))).Stat("log/secure"))
	assert.Equal(t, map[string]string{"web1": "/etc/hostname /home/al/.bash_history /var/log/secure l"},
		holdings(open(t, part("etc"), part("var"), part("home"), part("l"))))
}

func TestEvidenceBesideAPartialTreeStaysLoose(t *testing.T) {
	entries := append(sketch("etc/hostname=web1 logs/anything"), regular("old.tar", string(tarOf(t, regular("l", "")))))
	assert.Equal(t, map[string]string{"web1": "/etc/hostname logs/anything old.tar/l"}, holdings(open(t, unpack(t, entries...))))
	assert.Equal(t, map[string]string{"web1": "/home/al/.bash_history given/l"}, holdings(open(t, unpack(t, sketch("home/al/.bash_history given/l=web1")...))))
}

func TestTheMachineIsFoundInEveryKindOfLine(t *testing.T) {
	journal := make([]byte, 20_000)
	copy(journal, journalMagic)
	binary.LittleEndian.PutUint64(journal[104:], 300)
	binary.LittleEndian.PutUint64(journal[112:], 15_000)
	copy(journal[16_000:], "_HOSTNAME=web1")
	for text, want := range map[string]string{
		"Mar 14 10:00:00 web1 kernel: up":                       "web1",
		"Mär 14 10:00:00.123456 web1 CRON[7]: x":                "web1",
		"Mar  4 10:00:00 web1 auth.info sshd[1]: x":             "web1",
		"2026-03-04T10:00:00.5+01:00 web1 sudo: ann : x":        "web1",
		"<30>1 2026-03-04T10:00:00Z web1 sshd 1 - - x":          "web1",
		"node=web1 type=LOGIN msg=audit(1.0:1): x":              "web1",
		`{"MESSAGE":"x","_HOSTNAME":"web1"}`:                    "web1",
		"-- Boot 1 --\n" + loginOn("web1"):                      "web1",
		string(journal):                                         "web1",
		journalMagic + strings.Repeat("\xff", 200):              "",
		"Mar  4 10:00:00 auth.info sshd[1]: x":                  "",
		"2026-03-04 10:00:00 INFO worker[3]: x":                 "",
		"2026-03-04 10:00:00 status installed: x":               "",
		loginOn("web1") + loginOn("db1") + loginOn("mail1"):     "",
		`192.0.2.1 - - [04/Mar/2026:10:00:00 +0000] "GET / x":`: "",
	} {
		file := only(t, openBytes(t, "l.gz", gz([]byte(text)))).Files()[0]
		assert.Equal(t, want, machineOf(file, peek(file, sniffSize)), "%.60q", text)
	}
}

// scatter makes paths from the names that the division looks for.
func scatter(random *rand.Rand) (entries []entry) {
	folders := strings.Fields("a web1 db1 logs old etc var log home root al [root] uploads auto sos_commands live_response results")
	files := strings.Fields("auth.log passwd .bash_history %2Ebash_history uac.log x.pcap collection_context.json l")
	seen := map[string]bool{}
	for i := range 1 + random.IntN(12) {
		var parts []string
		for range random.IntN(5) {
			parts = append(parts, folders[random.IntN(len(folders))])
		}
		name := strings.Join(append(parts, files[random.IntN(len(files))]), "/")
		if !seen[name] {
			seen[name] = true
			entries = append(entries, regular(name, loginOn([]string{"web1", "db1", "ubuntu", "localhost"}[random.IntN(4)])+fmt.Sprint(i)))
		}
	}
	return entries
}

func TestNoLayoutLosesAFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folder := t.TempDir()
	for range 400 {
		entries := scatter(random)
		var want, got []string
		for _, e := range entries {
			want = append(want, e.text)
		}
		set, err := Open(t.Context(), write(t, folder, "a.tar", tarOf(t, entries...)))
		require.NoError(t, err)
		for _, host := range set.Hosts {
			require.Same(t, host, set.Host(host.Name))
			for _, file := range host.Files() {
				require.Same(t, host, file.Host)
				if file.Mode.IsRegular() {
					got = append(got, read(t, host.Lstat(file.Path)))
				}
			}
		}
		require.ElementsMatch(t, want, got, holdings(set))
		set.Close()
	}
}

func TestTheFirstLayoutNamesFilesAsItAlwaysDid(t *testing.T) {
	for words, want := range map[string]map[string]string{
		"a/l=web1 b/l=db1":                              {"": "a/l b/l"},
		"old/auth.log=web1 new/auth.log=web1":           {"old": "old/auth.log", "new": "new/auth.log"},
		"t/var/log/secure=web1 f/l=db1":                 {"t": "/var/log/secure f/l"},
		"home/al/.bash_history":                         {"": "home/al/.bash_history"},
		"etc/passwd logs/l sos_commands/x":              {"a.tar": "/etc/passwd /logs/l /sos_commands/x"},
		"uploads/auto/root/%2Ebash_history":             {"": "uploads/auto/root/%2Ebash_history"},
		"c/uploads/auto/etc/passwd c/uploads/file/%2Ea": {"c": "/.a /etc/passwd"},
		"x/etc/hostname=web1 y/var/log/secure=web1 z":   {"web1": "/etc/hostname", "y": "/var/log/secure", "loose-files": "z"},
	} {
		set, err := OpenInLayout(t.Context(), FirstLayout, write(t, t.TempDir(), "a.tar", tarOf(t, sketch(words)...)))
		require.NoError(t, err)
		assert.Equal(t, want, holdings(set), words)
		assert.Equal(t, slices.Sorted(maps.Keys(want)), hostNames(set))
		set.Close()
	}
}
