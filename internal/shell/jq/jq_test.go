package jq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

func evidence(t testing.TB) string {
	return shelltest.Tree(t, map[string]string{
		"miner.json": `{
  "threads": 4, "pools": [{"user": "4AbC", "url": "pool.example:443", "tls": true}, {"user": "é<b>", "url": "b.example:80", "tls": false}],
  "log": null, "empty": {}, "none": [], "share": 0.25
}
`,
		"events": `{"time":1700000000,"user":"root","ip":"203.0.113.9","text":"Failed password"}
{"time":1700000060,"user":"ana","ip":"198.51.100.4","text":"Accepted publickey"}

{"time":1700000090,"user":"root","ip":"203.0.113.9","text":"Accepted password"}
`,
		"passwd": "root:x:0:0\nana:x:1000:1000\n",
	})
}

func TestAgreesWithJq(t *testing.T) {
	shelltest.Compare(t, evidence(t), `
jq . miner.json
jq -S . miner.json; jq --tab .pools miner.json; jq --indent 1 '.pools[0]' miner.json; cat miner.json | jq -c
jq -r '.pools[].url, .pools[-1].user, .["threads"], ."share", .pools[0].url[0:4], .missing.deeper' miner.json
jq -c 'keys, keys_unsorted, length, has("log"), (to_entries | map(.key)), ([paths], [leaf_paths], [.. | numbers] | sort)' miner.json
jq -c '{url: .pools[0].url, threads, "a b": 1}, {(.pools[].user): 2}' miner.json
jq -r 'select(.user == "root" and (.text | test("^acc"; "i"))) | [.time, .ip] | @tsv, @csv, @sh, @json' events
jq -r '"\(.time | todate) \(.user) \(.time | strftime("%b %d %H:%M"))"' events
jq -sc 'group_by(.ip) | map({ip: .[0].ip, count: length}) | sort_by(-.count)[]' events
jq -sc 'map(.time) | min, max, add, (add / length | floor), (.[1] - .[0]) % 7 * 2' events
jq -sc 'unique_by(.user) | map(.user) | join(", "), reverse, index("root"), contains(["ro"]), . - ["ana"]' events
jq -Snc 'reduce inputs as $e ({}; .[$e.ip] += 1)' events
jq -nc '[foreach inputs as {$user, time: $t} (0; . + 1; [., $user, $t])]' events
jq -Sc '.threads += 1 | .pools[].tls |= not | .log //= "x" | .new.deep = 1 | del(.none, .empty) | .share *= 2' miner.json
jq -Sc 'with_entries(select(.value | scalars)), (walk(if type == "string" then ascii_upcase else . end) | .pools)' miner.json
jq -Rc 'split(":") | {name: .[0], uid: (.[2] | tonumber)}' passwd; jq -Rs . passwd
jq -Sc '.ip | capture("(?<net>\\d+)\\.(?<rest>.*)"), [scan("[0-9]+")], gsub("\\."; "[.]"), sub("(?<a>.)"; "<\(.a)>"), [splits("0")]' events
jq -r --arg who ana --argjson after 1700000001 'select(.user != $who and .time > $after) | input_filename + " " + .ip' events
jq -nj '"aGk=" | @base64d, (. | @base64), @uri, ("x" * 3), @text "a\(1 + 1)", @base64 "b\(.)"'
jq -nc 'def twice(f): f | f; def add($n): . + n; 1 | twice(add(2)), [limit(3; range(10; 20))], first(range(5)), [(1, 2) + (10, 20)]'
jq -nc '[1, true][] | try error catch ., (.a)?, .a?, .[]?, (.[0]? // "none")'
jq -nc '[[1, 2], [3]] | transpose, flatten, getpath([0, 1]), setpath([1, 0]; 9), delpaths([[0]]), path(.[0][1]), any(length > 1), last, nth(0)'
jq -nc '"2024-03-03T10:00:01Z" | fromdate, (strptime("%Y-%m-%dT%H:%M:%SZ") | mktime), ltrimstr("2024-"), startswith("20")'
X=1 jq -n '$ENV.X, env.X'
jq -e .log miner.json
jq -e .threads miner.json
jq '.threads.a' miner.json
jq '.[' miner.json
jq nothing miner.json
jq . passwd || echo failed
echo '{"a": [1,' | jq . || echo failed
jq . none || echo failed
`, "jq")
}

func TestMistakesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"jq . passwd":               "jq: passwd is not JSON at line 1: invalid character 'r' looking for beginning of value\n",
		"jq -n 'jn(1; 2)'":          "jq: function not defined: jn/2\n",
		"jq -n '_add(1; 2)'":        "jq: function not defined: _add/2\n",
		`jq -n 'import "a" as a;.'`: "jq: modules are not supported\n",
		"jq .threads.a miner.json":  "jq: error (at miner.json:4): expected an object but got: number (4)\n",
	} {
		assert.Equal(t, want, shelltest.Run(evidence(t), line).Stderr, line)
	}
}
