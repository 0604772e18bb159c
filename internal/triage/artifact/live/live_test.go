package live

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const containerID = "0123456789ab0123456789ab0123456789ab0123456789ab0123456789ab0123"

var listings = []struct {
	name   string
	parser *artifact.Parser
	text   string
	want   []string
}{
	{"ps auxf after a prompt", PsParser, `root@web1:~# ps auxf
USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND
www-data     90  0.0  0.0   2500  1568 pts/1    S    Mar01   0:00  |   \_ sh -c a  | b
www-data      -  0.0    -      -     - -        S    Mar01   0:00 -
`, []string{"process pid=90 as=www-data tty=pts/1 command=sh -c a  | b virtual_size=2500"}},
	{"ps with full dates", PsParser, `  PID  PPID RUSER USER                  STARTED CMD
   90     1 ana   root  Sun Mar  3 14:05:09 2024 /usr/bin/passwd
   91     1 ana   ana    So Mär  3 14:05:10 2024 top
`, []string{
		"process pid=90 at=2024-03-03T14:05:09Z as=root command=/usr/bin/passwd parent=1 account=ana",
		"process pid=91 at=2024-03-03T14:05:10Z as=ana command=top parent=1 account=ana",
	}},
	{"ps with no options", PsParser, "  PID TTY          TIME CMD\n    7 ?        00:00:00 Web Content\n", []string{"process pid=7 program=Web Content"}},
	{"ps with control groups", PsParser, "PID USER CGROUP\n7 root 0::/system.slice/cron.service\n8 root 5:cpu:/docker/" + containerID + "\n9 root 0::/system.slice/docker.service\n", []string{
		"process pid=7 as=root unit=cron.service", "process pid=8 as=root container=" + containerID, "process pid=9 as=root unit=docker.service",
	}},
	{"links", LinksParser, `lrwxrwxrwx 1 root root 0 Mar  3 14:05 /proc/2/exe
lrwxrwxrwx 1 root root 0 Mar  3 14:05 /proc/7/exe -> '/tmp/a 1 -> b (deleted)'
lrwxrwxrwx. 1 root root 0 2024-03-03 14:05 /proc/7/cwd -> /srv
lrwx------ 1 root root 64 Mar  3 14:05 /proc/7/fd/0 -> socket:[55]
`, []string{"process_detail pid=7 name=/tmp/a 1 -> b deleted=true", "process_detail pid=7 folder=/srv", "process_detail pid=7 fd=0 inode=55"}},
	{"links under headings", LinksParser, "/proc/7:\ntotal 0\nlrwxrwxrwx 1 root root 0 Mar  3 14:05 exe -> /usr/bin/a\n", []string{"process_detail pid=7 name=/usr/bin/a"}},
	{"status", StatusParser, "Name:\tcron\nState:\tS\nTgid:\t7\nPid:\t7\nPPid:\t1\nUid:\t33\t0\t0\t0\n", []string{"process_detail pid=7 program=cron as=0 parent=1 account=33"}},
	{"ss", SsParser, `Netid State  Recv-Q Send-Q Local Address:Port  Peer Address:PortProcess
u_str ESTAB  0      0      /run/a 1 * 2 users:(("a",pid=1,fd=3))
udp   UNCONN 0      0      127.0.0.53%lo:53 0.0.0.0:* users:(("resolved",pid=5,fd=9))
tcp   ESTAB  0      0      [::ffff:10.0.0.5]:4000 [::ffff:203.0.113.7]:443 users:(("sh",pid=7,fd=0),("a b",8,1)) ino:55
	 skmem:(r0) ts sack cubic wscale:7,7
tcp   LISTEN 0      128    *:ssh *:* users:(("sshd",pid=6,fd=3))
p_raw UNCONN 0      0      *:eth0 * users:(("dhclient",pid=4,fd=5))
`, []string{
		"socket pid=5 program=resolved udp 127.0.0.53:53>:0 state=listening fd=9",
		"socket pid=7 program=sh tcp 10.0.0.5:4000>203.0.113.7:443 state=established inode=55 fd=0",
		"socket pid=8 program=a b tcp 10.0.0.5:4000>203.0.113.7:443 state=established inode=55 fd=1",
		"",
		"socket pid=4 program=dhclient packet :0>:0 fd=5",
	}},
	{"netstat", NetstatParser, `Active Internet connections (servers and established)
Proto Recv-Q Send-Q Local Address           Foreign Address         State       PID/Program name
tcp6       0      0 :::22                   :::*                    LISTEN      6/sshd: /usr/sbin
udp        0      0 0.0.0.0:68              0.0.0.0:*                           -
unix  2      [ ACC ]     STREAM     LISTENING     1 1/init /run/a
`, []string{"socket pid=6 tcp :::22>:0 state=listening", "socket udp 0.0.0.0:68>:0 state=listening"}},
	{"the kernel's table", SocketTableParser, `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0500000A:0FA0 077100CB:01BB 01 00000000:00000000 00:00000000 00000000    33        0 55 1 0 20 4 30 10 -1
`, []string{"socket tcp 10.0.0.5:4000>203.0.113.7:443 state=established inode=55"}},
	{"lsof with threads", LsofParser, `COMMAND PID TID TASKCMD USER   FD   TYPE DEVICE SIZE/OFF NODE NAME
a         7                0  txt    REG  254,0      175   18 /opt/a (deleted)
a         7   8 worker     0  txt    REG  254,0      175   18 /opt/a (deleted)
a         7                0  mem    REG  254,0      175   19 /usr/lib/libc.so.6
a         7                0   3u   IPv6     55      0t0  TCP [2001:db8::5]:4000->[2001:db8::7]:443 (SYN_SENT)
`, []string{"process_detail pid=7 as=0 name=/opt/a deleted=true", "socket pid=7 as=0 tcp 2001:db8::5:4000>2001:db8::7:443 state=syn_sent fd=3"}},
	{"hashes", HashesParser, strings.Repeat("A", 32) + "  /proc/7/exe\n" + strings.Repeat("b", 40) + " */opt/a b\n", []string{
		"file_hash pid=7 name=/proc/7/exe md5=" + strings.Repeat("a", 32), "file_hash name=/opt/a b sha1=" + strings.Repeat("b", 40),
	}},
	{"getcap", CapabilitiesParser, "/opt/a b cap_chown,cap_setuid=ep cap_kill+i\n/opt/c = cap_setuid+eip\n/opt/d =ep\n", []string{
		"file_capabilities name=/opt/a b capabilities=cap_chown,cap_setuid", "file_capabilities name=/opt/c capabilities=cap_setuid", "file_capabilities name=/opt/d capabilities=all",
	}},
	{"lsmod", ModulesParser, "Module                  Size  Used by\nxfs 2000 1 a,b\n", []string{"", "module_loaded name=xfs"}},
	{"the kernel's modules", ModulesParser, "zfs 4000 6 - Live 0x0000000000000000 (POE)\n", []string{"module_loaded name=zfs taint=POE"}},
}

func describe(r *artifact.Record) string {
	words := []string{string(r.Action)}
	add := func(name string, value any) {
		if value != "" && value != 0 {
			words = append(words, fmt.Sprintf("%s=%v", name, value))
		}
	}
	add("pid", r.PID)
	if !r.Time.IsZero() {
		add("at", r.Time.Format(time.RFC3339))
	}
	add("program", r.Program)
	add("as", r.As)
	add("tty", r.Terminal)
	add("command", r.Command)
	add("name", r.Name)
	if p := r.Process; p != nil {
		add("parent", p.ParentPID)
		add("account", p.Account)
		add("folder", p.Folder)
		add("unit", p.Unit)
		add("container", p.Container)
	}
	if r.Method != "" {
		words = append(words, fmt.Sprintf("%s %s:%d>%s:%d", r.Method, r.Source, r.SourcePort, r.Destination, r.DestinationPort))
	}
	for _, field := range r.Extra {
		add(field.Name, field.Value)
	}
	return strings.Join(words, " ")
}

func TestEachListingIsKnownAndReadHoweverItWasSaved(t *testing.T) {
	for _, c := range listings {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n") + "\r\n"} {
			require.True(t, c.parser.Matches([]byte(text)), c.name)
			records, outcome := artifacttest.Parse(t, c.parser, artifacttest.File(t, "saved", []byte(text)), artifacttest.Clock)
			var got []string
			for _, r := range records {
				got = append(got, describe(r))
			}
			assert.Equal(t, c.want, got, c.name)
			assert.Empty(t, outcome.Doubts, c.name)
		}
		for _, other := range listings {
			assert.Equal(t, other.parser == c.parser, other.parser.Matches([]byte(c.text)), "%s as %s", c.name, other.parser.Name)
		}
	}
}

func TestALoginAfterAListingIsNotPassedOverInSilence(t *testing.T) {
	const login = "Mar 10 14:00:00 h sshd[6]: Accepted password for bo from 203.0.113.9 port 1 ssh2\n"
	for _, c := range listings {
		_, outcome := artifacttest.Parse(t, c.parser, artifacttest.File(t, "saved", []byte(c.text+login)), artifacttest.Clock)
		require.NotEmpty(t, outcome.Doubts, c.name)
		assert.Equal(t, artifact.Logins, outcome.Doubts[0].Kinds, c.name)
	}
}

func TestATimeOfDayIsDatedOnlyIfTheFileWasWrittenWhenPsRan(t *testing.T) {
	const listing = "UID PID PPID C STIME TTY TIME CMD\nroot 7 1 0 23:50 ? 00:00:00 a\nroot 9 8 0 00:10 pts/0 00:00:00 ps -ef\n"
	for written, want := range map[time.Time]time.Time{
		time.Date(2024, 3, 3, 0, 10, 30, 0, time.UTC): time.Date(2024, 3, 2, 23, 50, 0, 0, time.UTC),
		time.Date(2024, 3, 5, 9, 0, 0, 0, time.UTC):   {},
	} {
		name := filepath.Join(t.TempDir(), "saved")
		require.NoError(t, os.WriteFile(name, []byte(listing), 0o600))
		require.NoError(t, os.Chtimes(name, written, written))
		records, _ := artifacttest.Parse(t, PsParser, artifacttest.Open(t, name), artifacttest.Clock)
		assert.Equal(t, want, records[0].Time)
	}
}

func TestPsIsReadWhateverTheOrderAndWidthOfItsColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	columns := [][2]string{{"PID", "90"}, {"PPID", "4"}, {"USER", "ana"}, {"STARTED", "Sun Mar  3 14:05:09 2024"}, {"TT", "pts/3"}, {"%CPU", "0.0"}, {"WCHAN", "-"}}
	for range 50 {
		random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
		var header, row string
		for _, column := range columns {
			header += column[0] + strings.Repeat(" ", 1+random.IntN(9))
			row += column[1] + strings.Repeat(" ", 1+random.IntN(9))
		}
		records, _ := artifacttest.Parse(t, PsParser, artifacttest.File(t, "saved", []byte(header+"COMMAND\n"+row+"a -b c\n")), artifacttest.Clock)
		require.Len(t, records, 1)
		assert.Equal(t, "process pid=90 at=2024-03-03T14:05:09Z as=ana tty=pts/3 command=a -b c parent=4", describe(records[0]))
	}
}

// FuzzListings gives each input to every parser.
func FuzzListings(f *testing.F) {
	parsers := []*artifact.Parser{EnvironmentParser, HiddenParser, MountsParser, SetuidParser, OwnersParser}
	var seeds [][]byte
	for _, c := range listings {
		parsers, seeds = append(parsers, c.parser), append(seeds, []byte(c.text))
	}
	artifacttest.Fuzz(f, &artifact.Parser{
		Topic: artifact.Live,
		Matches: func(head []byte) (matched bool) {
			for _, parser := range parsers {
				matched = parser.Matches(head) || matched
			}
			return matched
		},
		Parse: func(in *artifact.Input) error {
			for _, parser := range parsers {
				if err := parser.Parse(in); err != nil {
					return err
				}
			}
			return nil
		},
	}, seeds...)
}
