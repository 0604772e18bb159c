package worldgen

import (
	"crypto/md5" //nolint:gosec // Inspect shows it
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// addSupporting enters every other true value of the chain, so that citing one costs nothing.
func (l *truthBuilder) addSupporting() {
	var times []sim.Time
	acts, sessions := l.Chain, l.Sessions
	if l.Clean && !slices.Contains(acts, l.Alert.Act) {
		acts, sessions = append(slices.Clip(acts), l.Alert.Act), append(slices.Clip(sessions), l.Alert.Act.Session)
	}
	for _, act := range acts {
		times = append(times, act.Moments...)
		for _, trace := range act.Traces {
			l.add(Supporting, typeOf(trace), trace.Values...).comesFrom(act)
		}
	}
	for _, act := range acts {
		for _, trace := range act.Traces {
			l.addContent(act, trace)
		}
	}
	records := []string{sim.WtmpPath}
	for _, s := range sessions {
		times = append(times, s.Start, s.Now)
		records = append(records, s.Account.HistoryPath(), l.Host.Auth.PathAt(s.Start))
		l.add(Supporting, NetworkIP, s.From)
		l.add(Supporting, UserAccount, s.Account.Name)
		if s.Key != nil {
			l.addShown(FileHash, []string{s.Key.Fingerprint}, l.Host.Auth.PathAt(s.Start))
		}
		for _, command := range s.Commands {
			times = append(times, command.At)
			l.addCommand(s, command)
		}
	}
	l.add(Supporting, PathToFile, append(records, l.Host.Root.HistoryPath())...)
	l.addOtherTimes(times)
}

// addShown enters values whose files are known, or adds those files to the fact that has the first.
func (l *truthBuilder) addShown(kind IOCType, values []string, files ...string) {
	if known := l.owners[claimedValue{kind, values[0]}]; known != nil {
		l.extend(known, values)
		known.showIn(files...)
	} else {
		l.add(Supporting, kind, values...).showIn(files...)
	}
}

func (l *truthBuilder) addPathsIn(text string) {
	eachToken(text, func(string) {}, func(name string) {
		if name = strings.TrimRight(name, "/."); !strings.Contains(name, "//") {
			l.add(Supporting, PathToFile, name)
		}
	})
}

func foldSpace(line string) string { return strings.Join(strings.Fields(line), " ") }

func (l *truthBuilder) addCommand(s *sim.Session, command sim.Command) {
	l.add(Supporting, UserAccount, command.As.Name)
	l.addPathsIn(command.Line)
	if files := l.Host.RecordsOfCommand(s, command); files != nil {
		l.addShown(CommandString, []string{command.Line, command.Typed(), command.Logged()}, files...)
	}
}

// addContent enters what was written into a file: its lines, the paths in them and its hashes.
func (l *truthBuilder) addContent(act *technique.Act, trace *technique.Trace) {
	if trace.Encoded != "" {
		l.addShown(CommandString, []string{trace.Wrote, trace.Encoded}, l.Holder(act, trace.Encoded).Values[0])
	}
	f := l.Host.File(trace.Values[0])
	if trace.Kind != technique.File || f == nil || f.Records != nil || f.IsFolder || f.Link != "" {
		return
	}
	content := []byte(sim.Content{Text: f.Text, Binary: f.Binary}.Bytes())
	sha, md := sha256.Sum256(content), md5.Sum(content) //nolint:gosec // as above
	l.addShown(FileHash, []string{hex.EncodeToString(sha[:]), hex.EncodeToString(md[:])}, f.Path)
	if f.Binary != "" {
		return
	}
	l.addPathsIn(trace.Wrote)
	var lines []string
	for line := range strings.Lines(trace.Wrote) {
		lines = append(lines, foldSpace(line))
	}
	if fact := l.add(Supporting, CommandString, lines...); fact != nil {
		fact.showIn(f.Path)
	}
}

// addOtherTimes makes one fact of each run of times too close to tell apart, and leaves out those
// that are too close to a node's.
func (l *truthBuilder) addOtherTimes(times []sim.Time) {
	const gap = sim.Time(distinctGap)
	for i, at := range times {
		times[i] = at.Floor(sim.Second)
	}
	times = slices.DeleteFunc(times, func(at sim.Time) bool {
		return slices.ContainsFunc(l.times[0].times, func(node sim.Time) bool { return max(at-node, node-at) < gap })
	})
	slices.Sort(times)
	for len(times) > 0 {
		run := 1
		for run < len(times) && times[run]-times[run-1] < gap {
			run++
		}
		l.addTimes(Supporting, times[:run]...)
		times = times[run:]
	}
}
