package worldgen_test

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/worldgen"
)

type example struct {
	features []string
	planted  bool
}

var (
	// Beside these, every word of a file's text is a feature.
	markerWords = []string{
		"curl", "wget", "base64", "| sh", "| bash", "eval(", "nohup", "NOPASSWD", "/dev/null", "/tmp/", "/dev/shm", "http://", "https://",
		"socket", "connect", "setuid", "LD_PRELOAD", "ssh-ed25519", "stratum", "chmod", "sleep", "python", "/bin/bash", "encrypted",
	}
	textWord = regexp.MustCompile(`\b[a-zA-Z_]{3,20}\b`)
	namePart = regexp.MustCompile(`[a-zA-Z]+|\d+|\.`)
)

func surfaceOf(f *worldgen.File) []string {
	folder, name := path.Split(f.Path)
	size := fmt.Sprint(" size ", bits.Len64(uint64(f.Size*f.Size)))
	features := []string{"bias", "folder " + folder, "extension " + path.Ext(name), size, folder + size, fmt.Sprint("hour ", f.CTime.UTC().Hour())}
	for part := range strings.SplitSeq(folder, "/") {
		features = append(features, "in "+part)
	}
	for _, part := range namePart.FindAllString(name, -1) {
		features = append(features, "name "+part)
	}
	words := textWord.FindAllString(f.Text[:min(len(f.Text), 2000)], -1)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		features = append(features, "word "+word)
	}
	for _, word := range markerWords {
		if strings.Contains(f.Text, word) {
			features = append(features, word, folder+word)
		}
	}
	return features
}

var (
	wtmpLine         = regexp.MustCompile(`(?m)^(\S+) pts/\d+ (\S+) (\S+Z) - (\S+Z)$`)
	announcedAddress = regexp.MustCompile(`\d+(?:\.\d+){3}`)
)

// loginsAt says what kinds of login were open when a file was last changed or read, and whether a
// known one's history names it. An address is known if it is in the oldest third of wtmp or in the login banner.
func loginsAt(host *worldgen.Host, f *worldgen.File) []string {
	newestFirst := wtmpLine.FindAllStringSubmatch(host.Lstat("/var/log/wtmp").Text, -1)
	known := announcedAddress.FindAllString(host.Lstat("/etc/motd").Text, -1)
	for _, login := range newestFirst[2*len(newestFirst)/3:] {
		known = append(known, login[2])
	}
	at := max(f.CTime, f.ATime).UTC().Format(time.RFC3339)
	var fromKnown, fromNew, typed bool
	for _, login := range newestFirst {
		account, from, start, end := login[1], login[2], login[3], login[4]
		switch {
		case at < start || at > end:
		case slices.Contains(known, from):
			history := host.Lstat("/home/" + account + "/.bash_history")
			fromKnown = true
			typed = typed || history != nil && strings.Contains(history.Text, path.Base(f.Path))
		default:
			fromNew = true
		}
	}
	return []string{fmt.Sprint("known login ", fromKnown), fmt.Sprint("new login ", fromNew), fmt.Sprint("typed in a known login ", typed)}
}

// heldOutAUC fits a logistic regression on the first two thirds, and ranks the rest with it.
func heldOutAUC(examples []example) float64 {
	training, held := examples[:2*len(examples)/3], slices.Clone(examples[2*len(examples)/3:])
	weights := map[string]float64{}
	score := func(e example) (sum float64) {
		for _, feature := range e.features {
			sum += weights[feature]
		}
		return sum
	}
	for epoch := range 8 {
		for _, e := range training {
			miss := -1 / (1 + math.Exp(-score(e)))
			if e.planted {
				miss++
			}
			for _, feature := range e.features {
				weights[feature] += 0.03 / float64(1+epoch) * miss
			}
		}
	}
	slices.SortStableFunc(held, func(a, b example) int { return cmp.Compare(score(a), score(b)) })
	var twins, planted, rightPairs float64
	for _, e := range held {
		if e.planted {
			planted, rightPairs = planted+1, rightPairs+twins
		} else {
			twins++
		}
	}
	return rightPairs / (twins * planted)
}

func TestNoSurfaceFeatureTellsAPlantedFileFromItsTwin(t *testing.T) {
	for _, task := range intrusionTasks {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			var examples, leaky, withLogins []example
			for seed := int64(0); len(examples) < 9000; seed++ {
				world := generate(t, task, seed)
				for _, fact := range world.Truth.Facts {
					if f := world.Host.Lstat(fact.Values[0]); fact.Type == worldgen.PathToFile && fact.Role != worldgen.Supporting && f != nil && world.Truth.Verdict == worldgen.Compromised {
						e := example{surfaceOf(f), fact.Role == worldgen.Node}
						examples = append(examples, e)
						withLogins = append(withLogins, example{slices.Concat(e.features, loginsAt(world.Host, f)), e.planted})
						if e.planted && len(examples)%2 == 0 {
							e.features = append(slices.Clip(e.features), "a giveaway in half of the planted files")
						}
						leaky = append(leaky, e)
					}
				}
			}
			auc := heldOutAUC(examples)
			t.Logf("AUC %.3f", auc)
			assert.LessOrEqual(t, auc, 0.6)
			assert.Greater(t, heldOutAUC(leaky), 0.7, "the classifier must be able to find a leak")

			// The bound leaves out whose login it was, which is what tells them apart. The docs say so.
			auc = heldOutAUC(withLogins)
			t.Logf("AUC with login features %.3f", auc)
			assert.Greater(t, auc, 0.9)
		})
	}
}
