package access

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

var (
	noon = time.Date(2024, 3, 5, 12, 0, 0, 0, time.UTC)
	east = artifact.Clock{Zone: time.FixedZone("", 3600)}
)

const (
	when = `[05/Mar/2024:14:00:00 +0200]`
	get  = ` "GET /a HTTP/1.1" 200 5`
)

// layouts maps a line to its site, source, user, method, URL, status, size, referrer and agent.
var layouts = map[string]string{
	`192.0.2.1 - - ` + when + get:                                                                             `|192.0.2.1||GET|/a|200|5||`,
	`192.0.2.1 - ana b ` + when + get + ` "http://example.com/" "x \"y\" z"`:                                  `|192.0.2.1|ana b|GET|/a|200|5|http://example.com/|x "y" z`,
	`192.0.2.1 - 198.51.100.9 ` + when + get + ` "" "u"`:                                                      `|192.0.2.1|198.51.100.9|GET|/a|200|5||u`,
	`example.com:443 192.0.2.1 - - ` + when + get + ` "-" "u"`:                                                `example.com|192.0.2.1||GET|/a|200|5||u`,
	`10.0.0.5:80 192.0.2.1 - - ` + when + get:                                                                 `10.0.0.5|192.0.2.1||GET|/a|200|5||`,
	`client.example.net - - ` + when + get:                                                                    `|client.example.net||GET|/a|200|5||`,
	`example.com:80 client.example.net - bo ` + when + get:                                                    `example.com|client.example.net|bo|GET|/a|200|5||`,
	`2001:db8::1 - - ` + when + get:                                                                           `|2001:db8::1||GET|/a|200|5||`,
	`[2001:db8::1]:4000 - - ` + when + get:                                                                    `|2001:db8::1||GET|/a|200|5||`,
	`::ffff:192.0.2.1 - - ` + when + get:                                                                      `|192.0.2.1||GET|/a|200|5||`,
	`192.0.2.1, 198.51.100.2 - - ` + when + get:                                                               `|192.0.2.1||GET|/a|200|5||`,
	`192.0.2.1,10.0.0.2 - - ` + when + get:                                                                    `|192.0.2.1||GET|/a|200|5||`,
	`10.0.0.1 (192.0.2.1) - - ` + when + get:                                                                  `|192.0.2.1||GET|/a|200|5||`,
	`- - - ` + when + get:                                                                                     `|||GET|/a|200|5||`,
	`10.0.0.1 - - ` + when + get + ` "-" "u" "203.0.113.7, 192.0.2.1, 10.0.0.2"`:                              `|192.0.2.1||GET|/a|200|5||u`,
	`192.0.2.1 - - ` + when + get + ` "-" "u" "203.0.113.7"`:                                                  `|192.0.2.1||GET|/a|200|5||u`,
	`192.0.2.1 - - ` + when + ` "GET /a?q=" 200 1 "x y HTTP/1.1" 404 - "-" "cut`:                              `|192.0.2.1||GET|/a?q=" 200 1 "x y|404|0||cut`,
	`192.0.2.1 - - ` + when + ` "GET /\x22\\ HTTP/1.1" 200 5`:                                                 `|192.0.2.1||GET|/"\|200|5||`,
	`192.0.2.1 - - ` + when + ` "-" 408 0 "-" "GET /x HTTP/1.1"`:                                              `|192.0.2.1||||408|0||GET /x HTTP/1.1`,
	`192.0.2.1 - - ` + when + ` "" 400 0 "-" "-"`:                                                             `|192.0.2.1||||400|0||`,
	`192.0.2.1 - - ` + when + ` "\x16\x03\x01" 400 150 "-" "-"`:                                               "|192.0.2.1|||\x16\x03\x01|400|150||",
	`192.0.2.1 - - ` + when + ` "GET /cut`:                                                                    `|192.0.2.1||GET|/cut|0|0||`,
	`192.0.2.1 - - ` + when + ` 200 "GET /a HTTP/2.0" 512 "-" "u"`:                                            `|192.0.2.1||GET|/a|200|512||u`,
	`192.0.2.1 ` + when + ` "example.com"` + get + ` "u" rt=0.1`:                                              `|192.0.2.1||GET|/a|200|5||u`,
	when + ` 192.0.2.1 TLSv1.3 AES "GET /a HTTP/1.1" 512`:                                                     `|192.0.2.1||GET|/a|0|512||`,
	`2024-03-05T13:00:00+01:00 192.0.2.1 "GET /[2001-01-01T00:00:00Z] HTTP/1.1" 200 5`:                        `|192.0.2.1||GET|/[2001-01-01T00:00:00Z]|200|5||`,
	"2024-03-05 13:00:00\t192.0.2.1\tGET /a HTTP/1.1\t200\t5":                                                 `|192.0.2.1||GET|/a|200|5||`,
	`192.0.2.1|2024-03-05T12:00:00Z|GET /a HTTP/1.1|200|5`:                                                    `|192.0.2.1||GET|/a|200|5||`,
	`192.0.2.1` + get + ` ` + when:                                                                            `|192.0.2.1||GET|/a|200|5||`,
	`ip="192.0.2.1" time="2024-03-05T12:00:00Z" request="GET /a HTTP/1.1" status=200 bytes=5 ua="curl/8 (x)"`: `|192.0.2.1||GET|/a|200|5||curl/8 (x)`,

	`{"time_local":"05/Mar/2024:12:00:00 +0000","remote_addr":"10.0.0.1","http_x_forwarded_for":"192.0.2.1","request":"GET /a\x22 HTTP/1.1","status": "200","body_bytes_sent":"5","http_referer":"-","http_user_agent":"u",}`:                 `|192.0.2.1||GET|/a"|200|5||u`,
	`{"@timestamp":"2024-03-05T12:00:00Z","client":"192.0.2.1","method":"GET","uri":"/a","args":"b=1","status":200}`:                                                                                                                          `|192.0.2.1||GET|/a?b=1|200|0||`,
	`{"level":"info","ts":1709640000.0,"request":{"remote_ip":"192.0.2.1","method":"GET","host":"example.com:8443","uri":"/a","headers":{"User-Agent":["u"]}},"user_id":"bo","size":5,"status":200,"resp_headers":{"Referer":["elsewhere"]}}`: `example.com|192.0.2.1|bo|GET|/a|200|5||u`,
	`{"ClientAddr":"192.0.2.1:9","ClientUsername":"-","DownstreamContentSize":5,"DownstreamStatus":200,"RequestHost":"example.com","RequestMethod":"GET","RequestPath":"/a","StartUTC":"2024-03-05T12:00:00Z","time":"2024-03-05T12:00:09Z"}`: `example.com|192.0.2.1||GET|/a|200|5||`,
}

func TestLayouts(t *testing.T) {
	for line, want := range layouts {
		var r artifact.Record
		if assert.True(t, Read(&r, line, east.Zone), line) {
			assert.Equal(t, want, fmt.Sprintf("%s|%s|%s|%s|%s|%d|%d|%s|%s", r.Name, r.Source, r.User, r.Method, r.URL, r.Status, r.Received, r.Referrer, r.Agent), line)
			assert.Equal(t, noon, r.Time, line)
		}
		assert.False(t, ErrorParser.Matches([]byte(line)), line)
	}
}

func TestOtherLogsAreNotClaimed(t *testing.T) {
	for _, line := range append([]string{
		`2024-03-05T12:00:00+00:00 web sudo: ana : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/ls`,
		`2024-03-05T12:00:00+00:00 web CRON[1]: (root) CMD /bin/true 200`,
		`2024-03-05 12:00:00 UTC [7] ERROR /tmp/x is missing 404 times`,
		`2024-03-05 12:00:00 status installed curl:amd64 8.0`,
		`{"ts":1709640000.0,"id.orig_h":"192.0.2.1","method":"GET","uri":"/","status_code":200}`,
		`{"log":"GET / HTTP/1.1\n","stream":"stdout","time":"2024-03-05T12:00:00Z"}`,
	}, strings.Split(errorLog, "\n")...) {
		assert.False(t, Parser.Matches([]byte(line)), line)
	}
}

func TestBadLinesAreCountedAndOffsetsHold(t *testing.T) {
	line := `192.0.2.1 - - ` + when + get
	content := "\ufeffExported log\r\n" + line + "\r\n\x00\x00" + line + "\n192.0.2.1 - - [05/Ma"
	records, outcome := artifacttest.Parse(t, Parser, artifacttest.File(t, "x", []byte(content)), east)
	require.Len(t, records, 2)
	assert.Equal(t, 2, outcome.Skipped)
	for _, r := range records {
		assert.Equal(t, line, content[r.Offset:r.Offset+r.Length])
		assert.Equal(t, artifact.Request, r.Action)
	}
}

const errorLog = `2024/03/05 13:00:00 [error] 12#12: *3 open() "/srv/x" failed, client: 192.0.2.1, server: _, request: "GET /x?a="b" HTTP/1.1", host: "example.com"
[Tue Mar 05 13:00:00.000000 2024] [php:error] [pid 13:tid 9] [client 2001:db8::1:4000] script not found, referer: http://example.com/
[Tue Mar  5 13:00:00 2024] [error] [client 192.0.2.1] ModSecurity: denied [uri "/y"]
sh: 1: nope: not found`

func TestErrorLogs(t *testing.T) {
	assert.True(t, ErrorParser.Matches([]byte(errorLog)))
	assert.False(t, ErrorParser.Matches([]byte("2024-03-05T12:00:00.1Z 0 [Warning] [MY-010068] [Server] x")))
	records, outcome := artifacttest.Parse(t, ErrorParser, artifacttest.File(t, "error.log", []byte("title\n"+errorLog)), east)
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprintf("%d|%s|%s|%s|%s|%.10s", r.PID, r.Source, r.URL, r.Name, r.Referrer, r.Message))
		assert.Equal(t, noon, r.Time)
		assert.Empty(t, r.Action)
	}
	assert.Equal(t, []string{
		`12|192.0.2.1|/x?a="b"|example.com||*3 open() `, `13|2001:db8::1|||http://example.com/|[client 20`, `0|192.0.2.1|/y|||[client 19`, `0|||||sh: 1: nop`,
	}, got)
	assert.Equal(t, 1, outcome.Skipped)
}

func TestSamples(t *testing.T) {
	read := func(name string) (records []*artifact.Record, statuses map[int]int) {
		records, outcome := artifacttest.Parse(t, Parser, artifacttest.Open(t, artifacttest.Sample(t, name)), artifacttest.Clock)
		assert.Zero(t, outcome.Skipped)
		statuses = map[int]int{}
		for _, r := range records {
			statuses[r.Status]++
		}
		return records, statuses
	}
	records, statuses := read("web/apache-access.log")
	require.Equal(t, map[int]int{200: 12, 404: 2, 304: 1}, statuses)
	r := records[4]
	assert.Equal(t, "192.168.0.2 200 694 2016-01-13T17:31:20Z", fmt.Sprint(r.Source, " ", r.Status, r.Received, " ", r.Time.Format(time.RFC3339)))
	assert.Equal(t, "plaso.log2timeline.net", records[8].Name)
	assert.Contains(t, records[12].URL, `alert("text")</script>`)
	_, statuses = read("web/nginx-access.log")
	assert.Equal(t, map[int]int{404: 19}, statuses)
}

func FuzzAccess(f *testing.F) {
	for line := range layouts {
		f.Add([]byte(line))
	}
	f.Add([]byte("#Fields: date time cs-method cs-uri cs(User-Agent)\n2024-03-05 12:00:00 GET /a 'b c'"))
	f.Add([]byte(when + ` 200 - GET http a "/a" [Client 192.0.2.1] [Length 7] "-" "-"` + when + get))
	f.Add([]byte(`[2024-03-05T12:00:00Z] "GET / HTTP/2" 204 - 1 9 2 1 "-" "u" {a} "<BADREQ>"`))
	artifacttest.Fuzz(f, Parser)
}

func FuzzErrors(f *testing.F) { artifacttest.Fuzz(f, ErrorParser, []byte(errorLog)) }

func BenchmarkCombined(b *testing.B) {
	var log []byte
	for i := range 50_000 {
		log = fmt.Appendf(log, `192.0.2.%d - - [05/Mar/2024:14:%02d:%02d +0200] "GET /shop/item/%d?ref=home HTTP/1.1" 200 %d "https://example.com/shop" `+
			`"Mozilla/5.0 (X11; Linux x86_64; rv:125.0) Gecko/20100101 Firefox/125.0"`+"\n", i%250, i/60%60, i%60, i, i*7)
	}
	file := artifacttest.File(b, "access.log", log)
	b.SetBytes(file.Size)
	b.ReportAllocs()
	for b.Loop() {
		require.Equal(b, 50_000, Parser.Run(b.Context(), file, east, func(*artifact.Record) bool { return true }).Records)
	}
}
