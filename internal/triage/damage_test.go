package triage

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// A mishap is what befalls a break-in's log on its way to the analyst. Each leaves the lines, or a sign of their loss.
type mishap struct {
	*rand.Rand
	story []string
	// members are the evidence, in an archive's order. The break-in's log is the one at log.
	members []member
	log     int
}

type member struct {
	name, link string
	content    []byte
}

type logLine struct {
	at               time.Time
	program, message string
}

func (l logLine) String() string {
	return fmt.Sprintf("%s h %s[%d]: %s", l.at.Format(time.Stamp), l.program, 100+l.at.Second(), l.message)
}

var breakInDay = time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)

func quietLines(from time.Time, n int) (lines []logLine) {
	for i := range n {
		lines = append(lines, logLine{from.Add(time.Duration(i) * time.Minute), "sshd", "Accepted publickey for ana from 198.51.100.1 port 50000 ssh2: ED25519 SHA256:ana"})
	}
	return lines
}

func breakInLines(from time.Time) (lines []logLine) {
	for i := range 15 {
		lines = append(lines, logLine{from.Add(time.Duration(i) * time.Second), "sshd", "Failed password for bo from 203.0.113.9 port 40000 ssh2"})
	}
	return append(lines, logLine{from.Add(20 * time.Second), "sshd", "Accepted password for bo from 203.0.113.9 port 40001 ssh2"})
}

func jsonOf(fields map[string]string) string {
	text, _ := json.Marshal(fields)
	return string(text)
}

// spellings are ways to write a line. Some are known to the parsers, and some are made up.
var spellings = map[string]func(logLine) string{
	"docker": func(l logLine) string {
		return jsonOf(map[string]string{"log": l.message + "\n", "stream": "stderr", "time": l.at.Format(time.RFC3339Nano)})
	},
	"cri":       func(l logLine) string { return l.at.Format(time.RFC3339Nano) + " stderr F " + l.String() },
	"forwarded": func(l logLine) string { return l.at.Format(time.RFC3339) + " relay " + l.String() },
	"journal": func(l logLine) string {
		return jsonOf(map[string]string{"__REALTIME_TIMESTAMP": fmt.Sprint(l.at.UnixMicro()), "SYSLOG_IDENTIFIER": l.program, "MESSAGE": l.message, "_HOSTNAME": "h"})
	},
	"csv": func(l logLine) string { return fmt.Sprintf(`"%d","h","%s","%s"`, l.at.Unix(), l.program, l.message) },
	"xml": func(l logLine) string {
		return fmt.Sprintf(`<e t="%d" p="%s">%s</e>`, l.at.Unix(), l.program, l.message)
	},
	"indented": func(l logLine) string { return " | " + l.String() },
	"capitals": func(l logLine) string { return strings.ToUpper(l.String()) },
	"tabs":     func(l logLine) string { return strings.ReplaceAll(l.String(), " ", "\t") },
	"grep":     func(l logLine) string { return "auth.log:17:" + l.String() },
	"odd template": func(l logLine) string {
		return fmt.Sprintf("%s h app: |%s|%s", l.at.Format(time.Stamp), l.program, l.message)
	},
}

// pickOr takes the harmless choice half of the time, or one stage's damage would hide what another's leads to.
func pickOr[T any](m *mishap, harmless T, choices map[string]T) T {
	if m.IntN(2) == 0 {
		return harmless
	}
	return pick(m, choices)
}

func pick[T any](m *mishap, choices map[string]T) T {
	var names []string
	for name := range choices {
		names = append(names, name)
	}
	slices.Sort(names)
	name := names[m.IntN(len(names))]
	m.story = append(m.story, name)
	return choices[name]
}

func (m *mishap) between(from, to int) int { return from + m.IntN(to-from) }

func (m *mishap) noise(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(m.Uint32())
	}
	data[n/2-1], data[n/2] = 0x01, 0xff // so that it can never pass for text
	return data
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	stream := gzip.NewWriter(&packed)
	_, _ = stream.Write(data)
	_ = stream.Close()
	return packed.Bytes()
}

// writeLog makes the host, with a second login log that is quiet and whole.
func (m *mishap) writeLog() {
	spell := pickOr(m, logLine.String, spellings)
	ending := pick(m, map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"})
	join := func(lines []logLine, spell func(logLine) string) (text []byte) {
		for _, line := range lines {
			text = append(text, spell(line)+ending...)
		}
		return text
	}
	before := join(quietLines(breakInDay, m.IntN(40)), spell)
	breakIn := join(breakInLines(breakInDay.Add(time.Hour)), spell)
	text := slices.Concat(before, breakIn, join(quietLines(breakInDay.Add(2*time.Hour), m.IntN(40)), spell))
	from, to := m.between(0, len(before)+len(breakIn)/2), len(before)+len(breakIn)
	name := pick(m, map[string]string{"auth.log": "auth.log", "messages": "messages", "rotated": "secure.1"})
	text = pickOr(m, func() []byte { return text }, map[string]func() []byte{
		"zeroed":          func() []byte { return slices.Concat(text[:from], make([]byte, to-from), text[to:]) },
		"overwritten":     func() []byte { return slices.Concat(text[:from], m.noise(to-from), text[to:]) },
		"cut in its date": func() []byte { return text[:len(before)+m.between(1, 9)] },
		"torn": func() []byte {
			return slices.Concat(before, []byte(spell(quietLines(breakInDay, 1)[0])[:m.between(1, 30)]), text[len(before):])
		},
		"gzip":            func() []byte { return gzipped(text) },
		"gzip, cut":       func() []byte { return gzipped(text)[:m.between(4, len(gzipped(text)))] },
		"gzip, then text": func() []byte { return append(gzipped(before), text[len(before):]...) },
		"zip":             func() []byte { return zipOf([]member{{name: name, content: text}}) },
	})()
	m.members = []member{
		{name: "h/etc/passwd", content: []byte("root:x:0:0::/root:/bin/bash\nana:x:1000:1000::/home/ana:/bin/bash\nbo:x:1001:1001::/home/bo:/bin/bash\n")},
		{name: "h/var/log/syslog", content: join(quietLines(breakInDay.Add(-time.Hour), 20), logLine.String)},
		{name: "h/var/log/" + name, content: text},
		{name: "h/etc/motd", content: []byte("Welcome\n")},
	}
	m.log = 2
}

func (m *mishap) relink() {
	log := &m.members[m.log]
	place := log.name
	link := func(name, target string) { m.members = append(m.members, member{name: name, link: target}) }
	pickOr(m, func() {}, map[string]func(){
		"behind a link": func() {
			log.name = "h/data/current"
			link(place, "/data/current")
		},
		"behind two links": func() {
			log.name = "h/srv/disk/0001"
			link(place, "../../data/now")
			link("h/data", "srv/live")
			link("h/srv/live/now", "/srv/disk/0001")
		},
		"in a linked folder": func() {
			log.name = "h/data/old/" + filepath.Base(place)
			link("h/var/log/archive", "/data/old")
		},
		"also a profile":  func() { link("h/home/bo/.zshrc", place[1:]) },
		"also a cron log": func() { link("h/home/bo/.x/cron", place[1:]) },
		"beside the copy": func() { log.name = "h/collected/" + filepath.Base(place) },
		"link to nothing": func() { *log = member{name: place, link: "/data/current"} },
		"link to itself":  func() { *log = member{name: place, link: filepath.Base(place)} },
	})()
}

// tarOf also says where each member starts.
func tarOf(members []member) (archive []byte, starts []int) {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for i, file := range members {
		_ = writer.Flush()
		starts = append(starts, packed.Len())
		header := &tar.Header{Name: file.name, Size: int64(len(file.content)), Mode: 0o644, Linkname: file.link, ModTime: breakInDay.Add(time.Duration(i) * time.Hour)}
		if file.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		_ = writer.WriteHeader(header)
		_, _ = writer.Write(file.content)
	}
	_ = writer.Close()
	return packed.Bytes(), starts
}

func zipOf(members []member) []byte {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, file := range members {
		header := &zip.FileHeader{Name: file.name, Method: zip.Deflate, Modified: breakInDay}
		header.SetMode(0o644)
		if file.link != "" {
			header.SetMode(os.ModeSymlink | 0o777)
		}
		content, _ := writer.CreateHeader(header)
		_, _ = content.Write(append([]byte(file.link), file.content...))
	}
	_ = writer.Close()
	return packed.Bytes()
}

func (m *mishap) archive() []byte {
	whole, starts := tarOf(m.members)
	start := starts[m.log]
	first, _ := tarOf(m.members[:m.log])
	second, _ := tarOf(m.members[m.log:])
	emptied, _ := tarOf(append(slices.Clone(m.members), member{name: m.members[m.log].name}))
	cut := func(data []byte) []byte { return data[:m.between(len(data)/4, len(data)-1024/4)] }
	archive := pickOr(m, func() []byte { return whole }, map[string]func() []byte{
		"emptied copy appended":   func() []byte { return emptied },
		"two tars joined":         func() []byte { return slices.Concat(first, second) },
		"two tgzs joined":         func() []byte { return slices.Concat(gzipped(first), make([]byte, m.IntN(600)), gzipped(second)) },
		"a tar after a tgz":       func() []byte { return slices.Concat(gzipped(first), second) },
		"cut at a member":         func() []byte { return whole[:start] },
		"cut anywhere":            func() []byte { return cut(whole) },
		"zeros over the header":   func() []byte { return slices.Concat(whole[:start], make([]byte, 1024), whole[start+1024:]) },
		"zeros to the end":        func() []byte { return slices.Concat(whole[:start], make([]byte, len(whole)+20_000)) },
		"one block of zeros":      func() []byte { return slices.Concat(whole[:start], make([]byte, 512), whole[start+512:]) },
		"noise over the header":   func() []byte { return slices.Concat(whole[:start], m.noise(200), whole[start+200:]) },
		"zip":                     func() []byte { return zipOf(m.members) },
		"two zips joined":         func() []byte { return slices.Concat(zipOf(m.members[m.log:]), zipOf(m.members[:m.log])) },
		"two zips joined, turned": func() []byte { return slices.Concat(zipOf(m.members[:m.log]), zipOf(m.members[m.log:])) },
	})()
	return pick(m, map[string]func() []byte{
		"bare":     func() []byte { return archive },
		"gzipped":  func() []byte { return gzipped(archive) },
		"in a zip": func() []byte { return zipOf([]member{{name: "inner.bin", content: archive}}) },
	})()
}

func TestNoMishapClearsABreakIn(t *testing.T) {
	evidence := filepath.Join(t.TempDir(), "evidence.bin")
	outcomes := map[finding.Verdict]int{}
	rounds := number(os.Getenv("POSTMORTEM_ROUNDS"), 1000, 10)
	for seed := range uint64(rounds) {
		m := &mishap{Rand: rand.New(rand.NewPCG(seed, 0))}
		m.writeLog()
		m.relink()
		require.NoError(t, os.WriteFile(evidence, m.archive(), 0o600))
		c := Case{Evidence: []string{evidence}}
		c.Times.Year = 2024
		result, err := Examine(t.Context(), c)
		if _, refused := errors.AsType[InputError](err); refused {
			continue
		}
		require.NoError(t, err, "seed %d: %s", seed, strings.Join(m.story, ", "))
		if result.Verdict == finding.NoEvidence || result.Partial != "" {
			t.Errorf("seed %d: %s: %s", seed, strings.Join(m.story, ", "), cmp.Or(result.Partial, "cleared"))
		}
		outcomes[result.Verdict]++
	}
	// An investigator that gave up on everything would never clear a host either.
	require.Greater(t, outcomes[finding.Compromised], int(rounds)/5, outcomes)
}
