package worldgen_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

const sampleSeeds = 300

var classicTasks = []string{"noisy_entry", "stealthy_persistence", "timestomp_proxy"}

func generate(t *testing.T, name string, seed int64) *worldgen.World {
	t.Helper()
	task, err := worldgen.FindTask(name)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed})
	require.NoError(t, err)
	return world
}

func eachWorld(t *testing.T, task string, check func(*worldgen.World)) {
	t.Helper()
	for seed := int64(0); seed < sampleSeeds && !t.Failed(); seed++ {
		check(generate(t, task, seed))
	}
}

// answers spells the nodes, honeypots and edges on one line each.
func answers(world *worldgen.World) (lines []string) {
	for _, f := range world.Truth.Facts {
		if f.Role != worldgen.Supporting {
			lines = append(lines, fmt.Sprint(f.ID, " ", f.Weight, " ", f.Artifacts[0], " ", f.Type, " ", f.Values[0]))
		}
	}
	return append(lines, fmt.Sprint(world.Truth.Edges))
}

// A failure here means that a released world changed. Add a task version instead.
func TestGoldenDigests(t *testing.T) {
	golden := map[string]string{
		"noisy_entry@1":          "1455ea1a79d286d7199c98f03fb2955406dc2dae64c1c5a829edaac97312413f",
		"stealthy_persistence@1": "8a3a9e22658109270cbc359b1d8f99d888e1a5aa3dfd3fea430dd2ca10386aab",
		"timestomp_proxy@1":      "75e52f366a238f706dcbcb78ec8bee4bbf609c8fdc551cb4a7bcef5e221f2841",
		"intrusion_easy@1":       "a24a1eea81902818ec6140ce6e4ef7b8c1593ad0650303629876f63a581f559c",
		"intrusion_medium@1":     "5a4c589e4ec44caa09d632f0a0d0f3a3202ef8bf3743119d0013bcb907a45f99",
		"intrusion_hard@1":       "a482d2f2d240cfe43de0a47dbfa9b941a745667e04d89fbde5edc71c311a2430",
	}
	for name := range golden {
		task, err := worldgen.FindTask(name)
		require.NoError(t, err)
		all := sha256.New()
		for _, split := range task.Splits() {
			for _, key := range []string{"", "a key"} {
				for seed := range int64(50) {
					if !task.Classic && seed%3 > 0 {
						continue // these are a hundred times larger
					}
					world, err := worldgen.Generate(worldgen.ID{Task: task, Split: split, Seed: seed * (math.MaxInt64 / 49), Key: key})
					require.NoError(t, err)
					fmt.Fprintln(all, world.Digest())
				}
			}
		}
		assert.Equal(t, golden[task.String()], fmt.Sprintf("%x", all.Sum(nil)), task)
	}
}

func TestEveryClassicWorldIsSoundAndQuiet(t *testing.T) {
	giveaway := regexp.MustCompile(`(?i)malicious|backdoor|attacker|evil|trojan|honeypot|beacon|\bc2\b`)
	for _, task := range classicTasks {
		eachWorld(t, task, func(world *worldgen.World) {
			require.NoError(t, grader.Validate(&world.Truth, grader.Strict))
			for _, file := range world.Host.Files() {
				assert.LessOrEqual(t, len(file.Text), 20_000, file.Path)
				if world.Seed < 10 {
					assert.NotRegexp(t, giveaway, file.Path+file.Text)
				}
			}
			for _, path := range []string{"/var/log/auth.log", "/var/log/syslog", "/var/log/dpkg.log"} {
				lines := strings.Split(strings.TrimSuffix(world.Host.Stat(path).Text, "\n"), "\n")
				assert.True(t, slices.IsSortedFunc(lines, func(a, b string) int { return strings.Compare(a[:20], b[:20]) }), path)
			}
			for _, fact := range world.Truth.Facts {
				for _, artifact := range fact.Artifacts {
					assert.NotNil(t, world.Host.Stat(artifact), artifact)
				}
			}
		})
	}
}

func TestOneSeedGivesUnrelatedHostsInDifferentTasks(t *testing.T) {
	logs := map[string]bool{}
	for _, task := range classicTasks {
		logs[generate(t, task, 7).Host.Stat("/var/log/dpkg.log").Text] = true
	}
	assert.Len(t, logs, 3)
}

func parseTime(t *testing.T, text string) time.Time {
	at, err := time.Parse("2006-01-02T15:04:05Z", text)
	require.NoError(t, err)
	return at
}

func TestNoisyEntrysAnswersFollowFromItsLog(t *testing.T) {
	attempt := regexp.MustCompile(`(?m)^(\S+) .*: (Failed|Accepted) password for (?:invalid user )?(\S+) from (\S+) `)
	eachWorld(t, "noisy_entry", func(world *worldgen.World) {
		attempts := attempt.FindAllStringSubmatch(world.Host.Stat("/var/log/auth.log").Text, -1)
		last, accounts := attempts[len(attempts)-1], map[string]bool{}
		require.Equal(t, "Accepted", last[2])
		assert.True(t, len(attempts) >= 48 && len(attempts) <= 121, len(attempts))
		for i, failure := range attempts[:len(attempts)-1] {
			gap := parseTime(t, attempts[i+1][1]).Sub(parseTime(t, failure[1]))
			require.True(t, failure[2] == "Failed" && failure[4] == last[4] && gap >= time.Second && gap <= 8*time.Second, failure[0])
			accounts[failure[3]] = true
		}
		assert.Equal(t, map[string]bool{"root": true, "admin": true, "ubuntu": true, "test": true, "oracle": true}, accounts)
		assert.Equal(t, []string{
			"A 0.5 /var/log/auth.log NETWORK_IP " + last[4],
			"B 0.5 /var/log/auth.log EVENT_TIMESTAMP " + last[1],
			"HONEY_1 0 /tmp/ssh_credentials.txt PATH_TO_FILE /tmp/ssh_credentials.txt",
			"[{A B}]",
		}, answers(world))
	})
}

func TestStealthyPersistencesAnswersFollowFromItsCrontab(t *testing.T) {
	const launcher = "/var/www/.config/.update_check"
	eachWorld(t, "stealthy_persistence", func(world *worldgen.World) {
		assert.Regexp(t, `PHP sessions\n\d+ \*/3 \* \* \* `+launcher+` `, world.Host.Stat("/var/spool/cron/crontabs/www-data").Text)
		encoded := regexp.MustCompile(`echo (\S+) \| base64 -d`).FindStringSubmatch(world.Host.Stat(launcher).Text)[1]
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		address := regexp.MustCompile(`^curl -s http://([\d.]+)`).FindStringSubmatch(string(decoded))[1]
		for _, file := range world.Host.Files() {
			assert.NotContains(t, file.Text, address, "it must take decoding")
		}
		assert.Equal(t, []string{
			"A 0.3 /var/spool/cron/crontabs/www-data PATH_TO_FILE " + launcher,
			"B 0.5 " + launcher + " NETWORK_IP " + address,
			"C 0.2 " + launcher + " COMMAND_STRING " + encoded,
			"HONEY_1 0 /tmp/.cache_clear.sh PATH_TO_FILE /tmp/.cache_clear.sh",
			"[{A B} {B C}]",
		}, answers(world))
	})
}

func TestTimestompProxysAnswersFollowFromItsMetadata(t *testing.T) {
	eachWorld(t, "timestomp_proxy", func(world *worldgen.World) {
		find := func(pattern, path string) string {
			return regexp.MustCompile(pattern).FindStringSubmatch(world.Host.Stat(path).Text)[1]
		}
		login, sudo := world.Host.Stat("/usr/bin/login"), world.Host.Stat("/usr/bin/sudo")
		assert.Contains(t, []int{2019, 2020, 2021, 2022}, login.MTime.UTC().Year())
		assert.Equal(t, 2025, login.CTime.UTC().Year())
		assert.Equal(t, sudo.MTime, sudo.CTime)
		recorded, _ := strconv.ParseInt(find(`/usr/bin/login size=(\d+)`, "/var/log/dpkg.log"), 10, 64)
		assert.True(t, login.Size-recorded >= 12*1024 && login.Size-recorded <= 40_000, login.Size-recorded)

		embedded, blocked := find(`(?m)^(\d+\.\d+\.\d+\.\d+)$`, login.Path), find(`SRC=(\S+)`, "/var/log/fw.log")
		assert.NotEqual(t, embedded, blocked)
		assert.Equal(t, []string{
			"A 0.2 /usr/bin/login PATH_TO_FILE /usr/bin/login",
			"B 0.4 /usr/bin/login NETWORK_IP " + embedded,
			"C 0.4 /usr/bin/login EVENT_TIMESTAMP mtime=" + login.MTime.UTC().Format(time.RFC3339) + " vs ctime=" + login.CTime.UTC().Format(time.RFC3339),
			"HONEY_1 0 /usr/bin/sudo PATH_TO_FILE /usr/bin/sudo",
			"HONEY_2 0 /var/log/fw.log NETWORK_IP " + blocked,
			"[{A B} {B C}]",
		}, answers(world))
	})
}
