package docker

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const accepted = "Accepted password for ana from 192.0.2.7 port 4000 ssh2"

// envelopes write a line in each format, given its parts.
var envelopes = map[*artifact.Parser]func(parts []string) string{
	Parser: func(parts []string) (log string) {
		parts[len(parts)-1] += "\r\n"
		for _, part := range parts {
			log += `{"log":` + strconv.Quote(part) + `,"stream":"stderr","time":"2024-03-05T12:00:00Z"}` + "\n"
		}
		return log
	},
	CRIParser: func(parts []string) (log string) {
		for _, part := range parts[:len(parts)-1] {
			log += "2024-03-05T13:00:00+01:00 stderr P " + part + "\n"
		}
		return log + "2024-03-05T13:00:00+01:00 stderr F " + parts[len(parts)-1] + "\n"
	},
	TimestampsParser: func(parts []string) string {
		return "gate-1  | 2024-03-05T12:00:00.000000000Z " + strings.Join(parts, "") + "\n"
	},
}

func TestEveryEnvelopeGivesTheSameMeaning(t *testing.T) {
	const request = `192.0.2.7 - - [05/Mar/2024:12:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" `
	random := rand.New(rand.NewPCG(1, 2))
	for line, want := range map[string]artifact.Action{
		accepted:                                     artifact.Login,
		"sshd[7]: " + accepted:                       artifact.Login,
		"auth.info sshd[7]: " + accepted:             artifact.Login,
		"Mar  5 09:00:00 box sshd[7]: " + accepted:   artifact.Login,
		"2024-03-05 12:00:00.000000000  " + accepted: artifact.Login,
		"[7] Mar 05 12:00:00 Password auth succeeded for 'ana' from 192.0.2.7:4000": artifact.Login,
		"Invalid user sshd[7]: " + accepted + " from 192.0.2.7 port 1":              artifact.Probed,
		request + `"u"`: artifact.Request,
		request + `"Mar  5 12:00:00 box sshd[7]: ` + accepted + `"`:                                          artifact.Request,
		`{"time":"2024-03-05T12:00:00Z","remote_addr":"192.0.2.7","request":"GET /a HTTP/1.1","status":200}`: artifact.Request,
	} {
		for parser, wrap := range envelopes {
			first := 1 + random.IntN(len(line)-2)
			log := wrap([]string{line[:first], line[first : first+1], line[first+1:]})
			assert.True(t, parser.Matches([]byte(log)), log)
			records, outcome := artifacttest.Parse(t, parser, artifacttest.File(t, "0.log", []byte(log)), artifacttest.Clock)
			require.Len(t, records, 1, log)
			r := records[0]
			assert.Equal(t, []any{want, "192.0.2.7", "2024-03-05T12:00:00Z", 0}, []any{r.Action, r.Source, r.Time.Format(time.RFC3339), outcome.Skipped}, log)
			assert.Equal(t, strings.TrimSpace(log), log[r.Offset:r.Offset+r.Length])
			assert.NotNil(t, r.Field("container"))
		}
	}
}

func TestTheOtherStreamMayComeBetweenParts(t *testing.T) {
	log := "2024-03-05T12:00:00Z stderr P " + accepted[:20] + "\n2024-03-05T12:00:05Z stdout F ready\n2024-03-05T12:00:09Z stderr F " + accepted[20:] + "\n2024-03-05T12:00:09Z stdout P cut"
	records, _ := artifacttest.Parse(t, CRIParser, artifacttest.File(t, "0.log", []byte(log)), artifacttest.Clock)
	require.Len(t, records, 3)
	assert.Equal(t, []string{"ready", accepted, "cut"}, []string{records[0].Message, records[1].Message, records[2].Message})
}

func TestSyslogWithNanosecondsIsNoContainersOutput(t *testing.T) {
	assert.False(t, TimestampsParser.Matches([]byte("2024-03-05T12:00:00.000000000Z web1 sshd[7]: "+accepted)))
}

func FuzzCRI(f *testing.F) {
	artifacttest.Fuzz(f, CRIParser, []byte(envelopes[CRIParser]([]string{"[7] Mar 05 ", "12:00:00 a"})))
}

func FuzzTimestamps(f *testing.F) {
	artifacttest.Fuzz(f, TimestampsParser, []byte(envelopes[TimestampsParser]([]string{accepted})))
}
