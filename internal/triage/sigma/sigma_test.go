package sigma

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const ofProcesses = "product: linux, category: process_creation"

func ruleText(source, detection string) string {
	return "title: T\nlogsource: {" + source + "}\ndetection: {" + detection + "}\n"
}

func loadText(t testing.TB, text string) *Set {
	name := filepath.Join(t.TempDir(), "rule.yml")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	set, err := Load([]string{name})
	require.NoError(t, err)
	return set
}

// searchLog runs one rule on one log.
func searchLog(t *testing.T, source, selection, name, log string) (finding.SigmaRule, []*Group) {
	set := loadText(t, ruleText(source, "s: "+selection+", condition: s"))
	require.Empty(t, set.Rules[0].Problem)
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(log), 0o600))
	search := set.NewSearch()
	readLogs(t, path, func() func(artifact.Topic, *artifact.Record) { return search.See })
	groups, _ := search.Groups()
	return set.Report([]*Search{search}).Rules[0], groups
}

func inHex(text string) string { return strings.ToUpper(hex.EncodeToString([]byte(text))) }

func execve(serial, pid, ppid, session int, exe, arguments string) string {
	stamp := fmt.Sprintf("msg=audit(17000000%02d.000:%d):", serial, serial)
	return fmt.Sprintf("type=SYSCALL %s arch=c000003e syscall=59 success=yes a0=55aa ppid=%d pid=%d auid=1000 uid=0 euid=0 tty=pts0 ses=%d exe=%q key=(null)\n"+
		"type=EXECVE %s %s\ntype=CWD %s cwd=\"/srv\"\n", stamp, ppid, pid, session, exe, stamp, arguments, stamp)
}

func TestEachLogSourceHasItsFields(t *testing.T) {
	const call = "type=SYSCALL msg=audit(1700000050.000:50): arch=c000003e success=yes ppid=10 pid=12 auid=1000 uid=0 euid=0 ses=3 exe=\"/usr/bin/wget\" "
	audit := execve(1, 10, 1, 3, "/usr/bin/vim", `argc=2 a0="vim" a1="notes"`) +
		execve(2, 11, 10, 3, "/usr/bin/dash", `argc=3 a0="sh" a1="-c" a2=`+inHex("echo 'a b'"))
	logs := map[string][2]string{
		"audit":   {"audit.log", audit},
		"reused":  {"audit.log", execve(1, 10, 1, 3, "/usr/bin/vim", `argc=1 a0="vim"`) + execve(2, 11, 10, 4, "/usr/bin/id", `argc=1 a0="id"`)},
		"long":    {"audit.log", execve(1, 10, 1, 3, "/bin/x", `argc=2 a0="x" a1_len=8 a1[0]=6162`+"\ntype=EXECVE msg=audit(1700000001.000:1): a1[1]=6364")},
		"connect": {"audit.log", call + "syscall=42\ntype=SOCKADDR msg=audit(1700000050.000:50): saddr=0200115CCB0071090000000000000000\n"},
		"create":  {"audit.log", call + "syscall=257 a2=241\ntype=PATH msg=audit(1700000050.000:50): item=0 name=\"/tmp/x\" nametype=CREATE\n"},
		"service": {"audit.log", "type=SERVICE_STOP msg=audit(1700000050.000:50): pid=1 uid=0 msg='unit=ufw uid=7 res=success'\x1dUID=\"root\"\n"},
		"carried": {"kern.log", "Mar 10 13:00:00 h kernel: audit: type=1302 audit(1700000050.000:50): item=0 name=\"/etc/shadow\"\n"},
		"auth": {"auth.log", "Mar 10 13:00:00 h sudo:  ana : TTY=pts/0 ; PWD=/srv ; USER=root ; COMMAND=/usr/bin/find / -perm -4000\n" +
			"Mar 10 13:00:01 h sshd[7]: error: incorrect signature\nMar 10 13:00:02 h app[8]: incorrect signature\n"},
		"journal": {"out.json", `{"__CURSOR":"s=1","__REALTIME_TIMESTAMP":"1700000000000000","_BOOT_ID":"a","SYSLOG_IDENTIFIER":"clamd","MESSAGE":"/x: Php.Webshell FOUND"}` + "\n"},
		"history": {".bash_history", "ls\nhistory -c\n"},
		"access":  {"access.log", `203.0.113.9 - - [10/Mar/2024:13:00:00 +0000] "POST /a/b.php?c=id HTTP/1.1" 200 5 "-" "curl/8"` + "\n"},
		"proxy":   {"access.log", `10.0.0.9 - - [10/Mar/2024:13:00:00 +0000] "GET http://x.example:81/a.elf?b HTTP/1.1" 200 5 "-" "Wget"` + "\n"},
		"error":   {"error.log", "2024/03/10 13:00:00 [alert] 12#12: worker process 13 exited on signal 11\n"},
		"zeek":    {"smb_files.log", `{"ts":1700000000.5,"uid":"C1","id.orig_h":"10.0.0.1","id.resp_p":445,"name":"a.kirbi","ok":true}` + "\n"},
		"dns":     {"dns.log", "#separator \\x09\n#path\tdns\n#fields\tts\tquery\tqtype_name\n1700000000.5\tx.example\tTXT\n"},
	}
	const ofAudit = "product: linux, service: auditd"
	for _, c := range []struct {
		log, source, selection string
		matches                int
	}{
		{"audit", ofProcesses, `{CommandLine: "sh -c echo 'a b'", Image|endswith: /dash, CurrentDirectory: /srv, User: root, LogonId: 1000}`, 1},
		{"audit", ofProcesses, `{ParentImage: /usr/bin/vim, ParentCommandLine: vim notes}`, 1},
		{"reused", ofProcesses, `{ParentImage: /usr/bin/vim}`, 0},
		{"audit", ofAudit, `{type: execve, a2: "echo 'a b'"}`, 1},
		{"audit", ofAudit, `["echo 'a b'"]`, 1},
		{"audit", ofAudit, `{type: EXECVE, exe: /usr/bin/vim}`, 0},
		{"audit", ofAudit, `{SYSCALL: execve, a0: 55aa, key: null}`, 2},
		{"audit", ofAudit, `{syscall|all: [execve, 59]}`, 2},
		{"audit", "product: linux", `["-c echo 'a"]`, 1},
		{"long", ofAudit, `{a0: x, a1: abcd}`, 1},
		{"service", ofAudit, `{unit: ufw, uid: 0, UID: root}`, 1},
		{"carried", ofAudit, `{type: PATH, name: /etc/shadow}`, 1},
		{"connect", "product: linux, category: network_connection", `{DestinationIp|cidr: 203.0.113.0/24, DestinationPort: 4444, Initiated: true}`, 1},
		{"create", "product: linux, category: file_event", `{TargetFilename: /tmp/x, Image|endswith: /wget}`, 1},
		{"auth", ofProcesses, `{Image: /usr/bin/find, CommandLine|contains: -perm, CurrentDirectory: /srv}`, 1},
		{"auth", "product: linux, service: sudo", `{USER: root, COMMAND|startswith: /usr/bin/find}`, 1},
		{"auth", "product: linux, service: sshd", `[incorrect signature]`, 1},
		{"auth", "product: linux, service: auth", `[incorrect signature]`, 2},
		{"auth", "product: linux, service: syslog", `['sshd[7]: error']`, 1},
		{"journal", "product: linux, service: clamav", `[Webshell*FOUND]`, 1},
		{"history", "product: linux", `[history -c]`, 1},
		{"access", "category: webserver", `{cs-method: POST, cs-uri-stem: /a/b.php, cs-uri-query|endswith: c=id, cs-referer: null, sc-status: 200}`, 1},
		{"proxy", "category: proxy", `{cs-host: x.example, c-uri-extension: elf, c-useragent: wget}`, 1},
		{"error", "service: nginx", `[exited on signal 11]`, 1},
		{"zeek", "product: zeek, service: smb_files", `{name|endswith: .kirbi, id.resp_p: 445, ok: true}`, 1},
		{"dns", "category: dns", `{query: x.example, record_type: TXT}`, 1},
	} {
		t.Run(c.log+" "+c.selection, func(t *testing.T) {
			row, _ := searchLog(t, c.source, c.selection, logs[c.log][0], logs[c.log][1])
			assert.Equal(t, finding.SigmaRan, row.Status)
			assert.Equal(t, c.matches, row.Matches)
		})
	}
}

func TestAMatchOnAStrayAuditLineCitesThatLine(t *testing.T) {
	const path = `type=PATH msg=audit(1700000001.000:1): item=0 name="/etc/shadow"`
	log := execve(1, 10, 1, 3, "/bin/cat", `argc=1 a0="cat"`) + execve(2, 11, 1, 3, "/bin/id", `argc=1 a0="id"`) + path + "\n"
	_, groups := searchLog(t, "product: linux, service: auditd", "{name: /etc/shadow}", "audit.log", log)
	require.Len(t, groups, 1)
	assert.Equal(t, path, log[groups[0].First.Offset:][:groups[0].First.Length])
}

func TestARuleThatCouldNotLookSaysSo(t *testing.T) {
	const log = "Mar 10 13:00:00 h sudo:  ana : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/id\n"
	row, _ := searchLog(t, "product: linux, service: sshd", "[id]", "auth.log", log)
	assert.Equal(t, finding.SigmaNoRecords, row.Status)
	row, _ = searchLog(t, ofProcesses, "{ParentImage: x, Image: y}", "auth.log", log)
	assert.Equal(t, "no record of this evidence had ParentImage", row.Detail)
}

func TestARuleThatCannotRunGivesItsReason(t *testing.T) {
	selecting := func(selection string) string { return ruleText(ofProcesses, "s: "+selection+", condition: s") }
	conditioned := func(condition string) string { return ruleText(ofProcesses, "s: [x], condition: '"+condition+"'") }
	manyAliases := "v: &v [" + strings.Repeat("x, ", 999) + "]\nm: &m {Image: *v}\n" + selecting("["+strings.Repeat("*m, ", 9999)+"]")
	for _, c := range [][2]string{
		{"title: [", "bad YAML"},
		{"", "holds no rule"},
		{"- a list", "not laid out as a rule"},
		{"title: T\ncorrelation: {type: event_count}", "correlation"},
		{"action: global\n---\n" + selecting("[x]"), "no longer part of Sigma"},
		{"level: severe\n" + selecting("[x]"), `level "severe"`},
		{"title: F\nfilter: {rules: [other], s: [x], condition: not s}", "filter was not applied"},
		{ruleText("product: windows, category: process_creation", "s: [x], condition: s"), "windows/process_creation is not read"},
		{ruleText("product: linux, service: auditd", "s: {CommandLine: x}, condition: s"), "does not support the field CommandLine"},
		{ruleText(ofProcesses, "s: [x]"), "no condition"},
		{ruleText(ofProcesses, "s: [x], s: [y], condition: s"), "twice"},
		{selecting("{Hashes: x}"), "does not support the field Hashes"},
		{selecting("{Image|expand: '%x%'}"), "expand"},
		{selecting("{Image|hour: 3}"), `"hour" is not supported`},
		{selecting("{Image|re: '(?<!a)b'}"), "regular expression"},
		{selecting("{Image|cidr: x}"), "not a network"},
		{selecting("{Image|contains: }"), "missing"},
		{selecting("{Image: []}"), "no values"},
		{selecting("{Image: {a: b}}"), "not text"},
		{selecting("{Image|base64: 'a*'}"), "wildcards"},
		{conditioned("s | count() > 5"), "correlation"},
		{conditioned("s and other"), "no search is named other"},
		{conditioned("all of x*"), "no search is named x*"},
		{conditioned("(s"), "not closed"},
		{conditioned("s s"), "out of place"},
		{conditioned(strings.Repeat("not ", 100) + "s"), "nested"},
		{manyAliases, "over 8 MiB"},
		{strings.Repeat("#", maxFile+1), "over 4 MiB"},
	} {
		rules := loadText(t, c[0]).Rules
		require.Len(t, rules, 1, c[1])
		assert.Contains(t, rules[0].Problem, c[1])
	}
}

func TestFoldersAreReadAsPeopleKeepThem(t *testing.T) {
	folder, rule := t.TempDir(), ruleText(ofProcesses, "s: [x], condition: s")
	for name, text := range map[string]string{
		"a/windows.YAML": "\ufeff" + strings.ReplaceAll("level: High\n"+rule, "\n", "\r\n"),
		"two.yml":        "---\n" + rule + "---\n" + rule + "---\n",
		".github/ci.yml": "on: push",
		"README.md":      "[",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(folder, link))
	set, err := Load([]string{link, filepath.Join(folder, "two.yml")})
	require.NoError(t, err)
	assert.Equal(t, 3, set.Report(nil).NoRecords)
	assert.Len(t, set.Rules, 3)
	assert.Equal(t, High, set.Rules[0].Level)

	_, err = Load([]string{t.TempDir()})
	require.ErrorContains(t, err, "holds no .yml")
	_, err = Load([]string{filepath.Join(folder, "missing")})
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestThePrefilterLosesNoMatch(t *testing.T) {
	value := rapid.StringOfN(rapid.RuneFrom([]rune("abAB-éÉ\u212ak*?")), 0, 4, -1)
	key := rapid.SampledFrom([]string{"Image", "Image|contains", "Image|cased|endswith", "CommandLine|contains|all", "CommandLine|startswith", "CommandLine|windash|contains"})
	condition := rapid.SampledFrom([]string{"a", "a or b", "a and b or c", "(a or b) and c", "a and not b", "not a or b", "1 of them", "all of them"})
	rapid.Check(t, func(t *rapid.T) {
		set := &Set{tables: map[string]*table{}}
		for range 8 {
			detection := []string{"condition: " + condition.Draw(t, "condition")}
			for _, name := range []string{"a", "b", "c"} {
				detection = append(detection, fmt.Sprintf("%s: {%s: ['%s', '%s']}", name, key.Draw(t, "key"), value.Draw(t, "value"), value.Draw(t, "value")))
			}
			require.NoError(t, set.add("rule", []byte(ruleText(ofProcesses, strings.Join(detection, ", ")))))
		}
		set.finish()
		e := set.newEvent(processes.name)
		for range 20 {
			e.reset()
			e.putNamed("Image", value.Draw(t, "image"))
			e.putNamed("CommandLine", value.Draw(t, "start")+value.Draw(t, "end"))
			slowly := slices.DeleteFunc(slices.Clone(set.Rules), func(rule *Rule) bool { return !rule.condition.matches(e) })
			require.ElementsMatch(t, slowly, e.match(anyService))
		}
	})
}

func TestAFloodOfMatchesDoesNotSwallowARareOne(t *testing.T) {
	set := loadText(t, ruleText(ofProcesses, "s: {Image: /bin/id}, condition: s"))
	search, file := set.NewSearch(), artifacttest.File(t, "audit.log", []byte("x"))
	const total, rare = 3 * maxGroups, 2 * maxGroups / 3
	for n := range int64(total) {
		r := &artifact.Record{
			File: file, Offset: n, Time: time.Unix(1700000000+60*n, 0), Action: artifact.Executed, User: "root", Command: "id -u",
			Process: &artifact.Process{Program: "/bin/id", Session: n + 1},
		}
		if n == rare {
			r.Command = "id"
		}
		search.See(artifact.System, r)
	}
	groups, forgot := search.Groups()
	assert.True(t, forgot)
	assert.LessOrEqual(t, len(groups), maxGroups+1)
	assert.True(t, slices.ContainsFunc(groups, func(g *Group) bool { return g.Session == rare+1 && g.Count == 1 }))
	assert.Equal(t, total, set.Report([]*Search{search}).Rules[0].Matches)
}

func FuzzRules(f *testing.F) {
	seeds, err := os.ReadFile("testdata/modifiers.yml")
	require.NoError(f, err)
	for document := range strings.SplitSeq(string(seeds), "---\n") {
		f.Add(document, "sh -enc EVIL1")
	}
	f.Add(string(seeds), "whoami")
	f.Fuzz(func(t *testing.T, text, value string) {
		set := &Set{tables: map[string]*table{}}
		_ = set.add("rule", []byte(text)) // what came before an error is kept
		set.finish()
		for name, table := range set.tables {
			e := set.newEvent(name)
			for slot := range table.names {
				e.put(slot, value)
			}
			matched := e.match(^services(0) >> (16 - serviceCount))
			for _, rule := range table.rules {
				assert.Equal(t, rule.condition.matches(e), slices.Contains(matched, rule))
			}
		}
	})
}
