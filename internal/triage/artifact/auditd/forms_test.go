package auditd

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
)

const (
	rawCall = `type=SYSCALL msg=audit(1710410401.250:70): arch=c000003e syscall=59 success=yes exit=0 a0=1 a1=2 a2=3 a3=4 items=1 ppid=8 pid=9 auid=0 uid=0 gid=0 euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0 tty=pts0 ses=2 comm="sh" exe="/bin/sh" key=(null)`
	rawExec = `type=EXECVE msg=audit(1710410401.250:70): argc=3 a0="sh" a1="-c" a2=6563686F2061313D2B2035250A6964`
	rawRest = `type=CWD msg=audit(1710410401.250:70): cwd=2F612062
type=PATH msg=audit(1710410401.250:70): item=0 name=632064 inode=5 nametype=NORMAL
type=USER_CMD msg=audit(1710410402.000:71): pid=10 uid=0 auid=0 ses=2 msg='cwd="/" cmd=6C73206578653D61 exe="/usr/bin/sudo" terminal=pts/0 res=failed'
type=USER_LOGIN msg=audit(1710410403.000:72): pid=11 uid=0 auid=0 ses=2 msg='op=login id=0 exe="/usr/sbin/sshd" hostname=192.0.2.7 addr=192.0.2.7 terminal=/dev/pts/0 res=success'
type=SYSCALL msg=audit(1710410404.000:73): arch=c000003e syscall=42 success=yes exit=0 a0=1 a1=2 a2=3 a3=4 items=0 ppid=8 pid=12 auid=4294967295 uid=0 gid=0 euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0 tty=(none) ses=2 comm="nc" exe="/bin/nc" key=(null)
type=SOCKADDR msg=audit(1710410404.000:73): saddr=02000050C00002070000000000000000
`
	raw    = rawCall + "\n" + rawExec + "\n" + rawRest
	laurel = `{"ID":"1710410401.250:70","SYSCALL":{"arch":"0xc000003e","syscall":59,"success":"yes","pid":9,"auid":0,"uid":0,"euid":0,"tty":"pts0","comm":"sh","exe":"/bin/sh","key":null,"PPID":{"exe":"/bin/x"}},"EXECVE":{"argc":3,"ARGV":["sh","-c","echo a1=%2b 5%25%0aid"]},"CWD":{"cwd":"/a b"},"PATH":[{"item":0,"name":"c d"}]}
{"ID":"1710410402.000:71","USER_CMD":[{"pid":10,"uid":0,"auid":0,"msg":{"cwd":"/","cmd":"ls exe=a","exe":"/usr/bin/sudo","terminal":"pts/0","res":"failed"}}]}
{"ID":"1710410403.000:72","USER_LOGIN":{"pid":11,"uid":0,"auid":0,"msg":"op=login id=0 exe=\"/usr/sbin/sshd\" addr=192.0.2.7 terminal=/dev/pts/0 res=success"}}
{"ID":"1710410404.000:73","SYSCALL":{"arch":"0xc000003e","syscall":42,"pid":12,"auid":4294967295,"uid":0,"exe":"/bin/nc"},"SOCKADDR":[{"saddr":"%02%00%00P%c0%00%02%07%00%00%00%00%00%00%00%00"}]}
`
)

func meanings(t *testing.T, parser *artifact.Parser, log string) (all []string) {
	t.Helper()
	require.True(t, parser.Matches([]byte(log)))
	records, outcome := artifacttest.Parse(t, parser, artifacttest.File(t, "audit.log", []byte(log)), artifacttest.Clock)
	assert.Zero(t, outcome.Skipped, outcome.FirstSkip)
	for _, r := range records {
		all = append(all, fmt.Sprintln(r.Time, r.Action, r.PID, r.Program, r.Command, r.Terminal, r.Source, r.Destination, r.DestinationPort, r.Field("uid"), r.Field("paths")))
	}
	return all
}

func TestLaurelSaysWhatTheRawLogDoes(t *testing.T) {
	assert.Equal(t, meanings(t, Parser, raw), meanings(t, LaurelParser, laurel))
	joined := meanings(t, LaurelParser, `{"ID":"1710410401.250:70","EXECVE":{"ARGV_STR":"cat /etc/shadow"}}`)
	assert.Contains(t, joined[0], "exec 0  cat /etc/shadow")
}

func TestAusearchsInterpretationSaysWhatTheRawLogDoes(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "raw"), []byte(raw), 0o600))
	interpreted := disktest.Run(t, folder, "TZ=UTC LC_ALL=C ausearch --input raw --interpret 2>/dev/null", "ausearch")
	assert.Equal(t, meanings(t, Parser, raw), meanings(t, Parser, interpreted))
}

func TestALineCutAnywhereDoesNotHideTheNext(t *testing.T) {
	for _, node := range []string{"", "node=web "} {
		torn := node + `type=USER_END msg=audit(1710410400.000:69): pid=1 msg='op=PAM:session_close acct="ana" res=success'`
		for cut := 1; cut <= len(torn); cut++ {
			log := torn[:cut] + node + rawCall + "\n" + node + rawExec
			records, _ := read(t, log)
			last := records[len(records)-1]
			require.Equal(t, []any{artifact.Executed, 9}, []any{last.Action, last.PID}, log)
		}
	}
}

func TestAProgramsFreeTextIsNoRecord(t *testing.T) {
	for _, field := range []string{`msg='text=%s'`, `msg='op=login acct="%s" res=failed'`} {
		records, outcome := read(t, "type=USER msg=audit(1710410400.000:69): pid=1 "+fmt.Sprintf(field, rawExec))
		require.Len(t, records, 1)
		assert.Empty(t, records[0].Action)
		assert.Equal(t, 1, outcome.Skipped)
	}
}

func FuzzLaurel(f *testing.F) { artifacttest.Fuzz(f, LaurelParser, []byte(laurel)) }
func FuzzInterpreted(f *testing.F) {
	const id = " msg=audit(03/14/24 10:00:01.250:70) : "
	artifacttest.Fuzz(f, Parser, []byte("type=EXECVE"+id+"argc=2 a0=a b a1_len=1 a1[0]=c \ntype=SOCKADDR"+id+"saddr={ laddr=::1 lport=1 }\ntype=USER_CMD"+id+"uid=root msg='cmd=a exe=b'"+rawCall))
}
