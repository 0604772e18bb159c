package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

func describe(r *artifact.Record) string {
	return fmt.Sprintf("%s|%s|%s|%s|%d|%d|%s|%s", r.Name, r.Source, r.Method, r.URL, r.Status, r.Received, r.Referrer, r.Agent)
}

func TestProxiesAndLoadBalancers(t *testing.T) {
	const haproxy = `192.0.2.1:3331 [05/Mar/2024:13:00:00.000] in~ web/s1 10/0/30/69/109 `
	const envoy = `[2024-03-05T12:00:00.000Z] "POST /a?b=c HTTP/2" 204 - `
	for _, c := range [][2]string{
		{`192.0.2.1 - - [05/Mär/2024:12:00:00 +0000]` + get, `|192.0.2.1|GET|/a|200|5||`},
		{"192.0.2.1 - - [05/M\xe4r/2024:12:00:00 +0000]" + get, `|192.0.2.1|GET|/a|200|5||`},
		{`192.0.2.1 - - [05/mars/2024:12:00:00 +0000]` + get, `|192.0.2.1|GET|/a|200|5||`},
		{`192.0.2.1 - - [05/ 3月/2024:12:00:00 +0000]` + get, `|192.0.2.1|GET|/a|200|5||`},
		{
			when + ` - 502, 200 304 - GET https a.example "/a?b=c" [Client 192.0.2.1] [Length 7] [Gzip -] [Sent-to 10.0.0.8] "GET /x [Client 9.9.9.9]" "http://r/"`,
			`a.example|192.0.2.1|GET|/a?b=c|304|7|http://r/|GET /x [Client 9.9.9.9]`,
		},
		{when + ` 404 - MKCOL http a.example "/a" [Client 2001:db8::1] [Length 7] [Gzip 1.2] "-" "-"`, `a.example|2001:db8::1|MKCOL|/a|404|7||`},
		{haproxy + `200 2750 - - ---- 1/1/1/1/0 0/0 {a.example|x GET /forged} {} "GET /a HTTP/1.1"`, `|192.0.2.1|GET|/a|200|2750||`},
		{haproxy + `400 187 - - PR-- 1/1/0/0/0 0/0 "<BADREQ>"`, `|192.0.2.1||<BADREQ>|400|187||`},
		{`192.0.2.1 - - ` + when + get + ` "-" "u" 17 "web@docker" "http://10.0.0.2:80" 3ms`, `|192.0.2.1|GET|/a|200|5||u`},
		{`192.0.2.1 - - ` + when + get + ` "-" "u" 80 0.001 [shop-80] [] 10.0.0.5:80 5 0.001 200 ab12`, `|192.0.2.1|GET|/a|200|5||u`},
		{envoy + `154 9 226 100 "192.0.2.1" "u" "id" "a.example" "tcp://10.0.2.1:80"`, `a.example|192.0.2.1|POST|/a?b=c|204|9||u`},
		{
			envoy + `via_upstream - "-" 0 9 4 4 "9.9.9.9" "u" "id" "a.example:80" "10.0.0.2:80" inbound|80|| 127.0.0.6:41 10.0.0.2:80 192.0.2.1:376 - default`,
			`a.example|192.0.2.1|POST|/a?b=c|204|9||u`,
		},
		{
			`https 2024-03-05T12:00:00.000000Z app/lb/50dc 192.0.2.1:2817 10.0.0.1:80 0.000 0.001 0.000 200 200 34 366 "GET https://a.example:443/a HTTP/1.1" "u" ` +
				`AES TLSv1.2 arn:aws:x "Root=1-5" "a.example" "arn" 0 2024-03-05T11:59:59.000000Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-"`,
			`|192.0.2.1|GET|https://a.example:443/a|200|366||u`,
		},
		{`2024-03-05T12:00:00.000000Z lb 192.0.2.1:28 - -1 -1 -1 503 0 0 0 "GET http://a.example:80/ HTTP/1.1" "u" - -`, `|192.0.2.1|GET|http://a.example:80/|503|0||u`},
		{
			`{"time":"2024-03-05T12:00:00+00:00","remote_addr":"","x_forwarded_for":"192.0.2.1","status":200,"path":"/a","request_query":"b=c","method":"GET"}`,
			`|192.0.2.1|GET|/a?b=c|200|0||`,
		},
		{
			`{"start_time":"2024-03-05T12:00:00Z","downstream_remote_address":"192.0.2.1:4","authority":"a.example","method":"GET","path":"/a","response_code":200}`,
			`a.example|192.0.2.1|GET|/a|200|0||`,
		},
		{`{"remoteAddr":"192.0.2.1","time":"` + when + `","request":"GET /a HTTP/1.1","statusCode":"200","size":"5"}`, `|192.0.2.1|GET|/a|200|5||`},
		{
			`{"time":1709640000000,"res":{"statusCode":200},"req":{"method":"GET","url":"/a","headers":{"ip":"9.9.9.9","url":"/b","status":"404","user-agent":"u"},"remoteAddress":"192.0.2.1"}}`,
			`|192.0.2.1|GET|/a|200|0||u`,
		},
	} {
		var r artifact.Record
		if assert.True(t, Read(&r, c[0], east.Zone), c[0]) {
			assert.Equal(t, c[1], describe(&r), c[0])
			assert.Equal(t, noon, r.Time, c[0])
			assert.Nil(t, r.Field(tornField), c[0])
		}
	}
}

func TestAHeaderNeverHidesThePeer(t *testing.T) {
	const tail = ` - - ` + when + get + ` "-" "u"`
	for line, want := range map[string]string{
		`192.0.2.1` + tail + ` "9.9.9.9, 203.0.113.7"`: "192.0.2.1 203.0.113.7 <nil>",
		`a.example` + tail + ` "203.0.113.7"`:          "a.example 203.0.113.7 <nil>",
		`10.0.0.1` + tail + ` "203.0.113.7"`:           "203.0.113.7 203.0.113.7 10.0.0.1",
		`10.0.0.1 9.9.9.9, 203.0.113.7` + tail:         "203.0.113.7 203.0.113.7 10.0.0.1",
		`192.0.2.1 (203.0.113.7)` + tail:               "192.0.2.1 203.0.113.7 <nil>",
		`9.9.9.9, 203.0.113.7` + tail:                  "9.9.9.9 9.9.9.9 203.0.113.7",
		`192.0.2.1` + tail + ` "192.0.2.1"`:            "192.0.2.1 <nil> <nil>",
	} {
		var r artifact.Record
		require.True(t, Read(&r, line, east.Zone), line)
		assert.Equal(t, want, fmt.Sprintf("%s %v %v", r.Source, r.Field(ClaimedField), r.Field(ProxyField)), line)
	}
}

func parseText(t *testing.T, text string) (described []string, outcome artifact.Outcome) {
	records, outcome := artifacttest.Parse(t, Parser, artifacttest.File(t, "x", []byte(text)), east)
	for _, r := range records {
		described = append(described, describe(r))
		assert.Equal(t, noon, r.Time)
	}
	return described, outcome
}

func TestW3CExtendedFormat(t *testing.T) {
	const log = "#Software: x\r\n#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) sc-status\r\n" +
		"2024-03-05 12:00:00 10.0.0.1 GET /a b=c 192.0.2.1 u+1 200\r\n" +
		"2024-03-05 12:00:00 10.0.0.1 GET /a - 192.0.2.1 \"u \"\"2\"\" x\" 404\r\n" +
		"2024-03-05 12:00:00 10.0.0.1 GET /a2024-03-05 12:00:00 10.0.0.1 GET /a - 192.0.2.1 u 200\r\n" +
		"#Fields: date time c-ip cs-method cs(Host) cs-uri-stem sc-status sc-bytes\n" +
		"2024-03-05\t12:00:00\t192.0.2.1\tPUT\ta.example\t/a b\t201\t9\n"
	assert.True(t, Parser.Matches([]byte(log)))
	got, outcome := parseText(t, log)
	assert.Equal(t, []string{`|192.0.2.1|GET|/a?b=c|200|0||u+1`, `|192.0.2.1|GET|/a|404|0||u "2" x`, `a.example|192.0.2.1|PUT|/a b|201|9||`}, got)
	assert.Equal(t, 1, outcome.Skipped)
}

func TestALineTornAfterItsClientIsCounted(t *testing.T) {
	const first = `192.0.2.100 - - ` + when + get + ` "http://r/" "u"`
	const second = `203.0.113.7 - - ` + when + ` "GET /second HTTP/1.1" 200 5 "-" "u"`
	for length := len(`192.0.2.100 - `); length <= len(first); length++ {
		got, outcome := parseText(t, first[:length]+second)
		assert.Equal(t, 1, outcome.Skipped, first[:length])
		if length > strings.Index(first, "]") {
			assert.NotContains(t, fmt.Sprint(got), "/second", "another client's request")
		}
	}
}

func TestAClientsTextIsNeverARecord(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`9.9.9.9 - - `, when, `[01/Jan/2020:00:00:00 +0000]`, ` `, `"`, `GET /forged HTTP/1.1`, ` 200 1`, get, `\`, `]`})
	text := rapid.Map(rapid.SliceOf(pieces), func(parts []string) string { return strings.Join(parts, "") })
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	rapid.Check(t, func(t *rapid.T) {
		query, referrer, agent := text.Draw(t, "query"), text.Draw(t, "referrer"), text.Draw(t, "agent")
		const layout = `192.0.2.1 - - ` + when + ` "GET /a?%s HTTP/1.1" 404 5 "r%s" "u%s"`
		var escaped, raw artifact.Record
		require.True(t, Read(&escaped, fmt.Sprintf(layout, escape(query), escape(referrer), escape(agent)), east.Zone))
		assert.Equal(t, "|192.0.2.1|GET|/a?"+query+"|404|5|r"+referrer+"|u"+agent, describe(&escaped))
		assert.Empty(t, escaped.Extra)

		Read(&raw, fmt.Sprintf(layout, query, referrer, agent), east.Zone)
		assert.Equal(t, "192.0.2.1", raw.Source)
		assert.Equal(t, noon, raw.Time)
	})
}
