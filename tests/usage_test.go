package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/server"
)

// libraryWording is what gRPC, cobra and Go's own packages say.
const libraryWording = `rpc error|desc =|strconv|dial tcp|listen tcp|http2|transport:|arg\(s\)|flag\(s\)|unmarshal|jsontext|credentials:|(open|stat|read|mkdir) /`

func TestANewcomersMistakesAreExplainedInPlainWords(t *testing.T) {
	t.Parallel()
	running, folder := serve(t), t.TempDir()
	header, _, _ := strings.Cut(readFile(t, "testdata/runs/v1/unfinished.jsonl"), "\n")
	places := map[string]string{
		"GRPC": running.grpc, "HTTP": running.http[0], "CLOSED": freeAddress(t), "TAKEN": startSite(t, server.Config{}).GRPC,
		"FOLDER": folder, "ABSENT": filepath.Join(folder, "absent"), "TEXT": writeFile(t, "hello\n"),
		"BROKEN": writeFile(t, "a: [\n"), "NO_DATABASE": "sqlite:" + writeFile(t, strings.Repeat("hello\n", 100)), "NO_POSTGRES": "postgres://user@" + freeAddress(t) + "/db",
		"MISTYPED": writeFile(t, header+"\n{\"task\":3}\n"), "MISSPELT": writeFile(t, "verdict: clean\nfcts: []\nbudget: lots\n"),
	}
	for _, row := range []struct {
		args string
		code int
		says string
	}{
		{"token creat", 2, "`postmortem token` has create, list, revoke"},
		{"eval breach_easy", 2, "takes only flags"},
		{"eval -task x", 2, "flags start with two dashes"},
		{"eval --seeds", 2, "--seeds FIRST-LAST"},
		{"eval --seed 0-9", 2, "write --seeds 0-9"},
		{"eval --seed 99999999999999999999", 2, "out of range for --seed"},
		{"eval --parallel many", 2, `--parallel takes a whole number, not "many"`},
		{"eval --request-timeout 30", 2, "such as 30s"},
		{"eval --task noisy_entry@9", 2, "the newest version is noisy_entry@1"},
		{"eval --out FOLDER", 2, "is a directory; name a file"},
		{"eval --server CLOSED", 3, "nothing is listening"},
		{"eval --server HTTP", 3, "that port speaks HTTP"},
		{"eval --server GRPC --tls", 3, "the server does not use TLS"},
		{"eval --server GRPC --tls-ca TEXT", 2, "--tls-ca: .* holds no certificate"},
		{"eval --server GRPC --token é", 2, "copy it again"},
		{"health --server CLOSED", 1, "nothing is listening"},
		{"replay", 2, "an argument is missing\nUsage:\n  postmortem replay RUN"},
		{"replay MISTYPED", 2, "line 2 is not an episode: task holds the wrong kind of value"},
		{"export", 2, "these flags are required:\n  --task NAME"},
		{"grade --truth ABSENT --pivots TEXT", 2, "--truth: .*absent: no such file"},
		{"tenant set team --data-dir FOLDER", 2, "give --max-episodes, --rate or both"},
		{"serve --http 127.0.0.1:0 --grpc TAKEN", 3, "choose another port"},
		{"serve --grpc 7861", 2, `--grpc: "7861" is not an address`},
		{"verify FOLDER", 2, "is not a workspace: .*give the folder that postmortem analyze wrote"},
		{"analyze ../examples/case/shop01 --out ABSENT --geoip TEXT", 2, `not in MaxMind's format; give an unpacked \.mmdb file`},
		{"analyze ../examples/case/shop01 --out ABSENT --known-good TEXT", 2, `write a YAML file that starts with "format: 1"`},
		{"analyze ../examples/case/shop01 --out ABSENT --known-good BROKEN", 2, `not valid YAML: line 1.*"format: 1"`},
		{"token list --store NO_DATABASE", 3, "SQLite file that --store .* one that postmortem made"},
		{"token list --store NO_POSTGRES", 3, "connection refused\nCheck that PostgreSQL is running"},
		{"serve --http 127.0.0.1:0 --grpc 127.0.0.1:0 --store NO_DATABASE", 3, "one that postmortem made"},
		{"token create --tenant team --role agent --data-dir TEXT", 3, "postmortem.db in --data-dir"},
		{"analyze FOLDER --model m", 2, "add --auth api"},
		{"task add --tasks ABSENT --name n --evidence TEXT --truth MISSPELT", 2, `line 2: the key "fcts" is unknown.*\n  line 3: expected a whole number`},
	} {
		args := strings.Fields(row.args)
		for i, arg := range args {
			if place, isPlace := places[arg]; isPlace {
				args[i] = place
			}
		}
		run := postmortem(t, args...)
		assert.Equal(t, row.code, run.code, row.args)
		assert.Regexp(t, row.says, run.stderr, row.args)
		assert.NotRegexp(t, libraryWording, run.stderr, row.args)
	}
}

func TestAProviderThatCannotBeReachedIsNamed(t *testing.T) {
	t.Parallel()
	closed := freeAddress(t)
	run := finish(t, command(t, []string{"OPENAI_API_KEY=none"},
		"eval", "--task", "noisy_entry", "--policy", "openai", "--base-url", "http://"+closed+"/v1", "--retries", "0"))
	assert.Equal(t, 3, run.code)
	assert.Contains(t, run.stderr, "cannot reach the provider at "+closed+": connection refused; check the base URL")
	assert.NotRegexp(t, libraryWording, run.stderr)
}
