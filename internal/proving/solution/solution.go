// Package solution turns a world's leads into a worked solution, by playing them.
package solution

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// Step is an action, why it is taken, and the view that follows. Why is empty when only a page is turned.
type Step struct {
	Why    string
	Action env.Action
	View   string
}

// Solution is a whole episode: under the strict rules, or on a site under its own.
type Solution struct {
	FirstView string
	Steps     []Step
}

type player struct {
	Solution
	world   *worldgen.World
	episode env.Episode
	last    env.Result
	why     string
	// seen is all the text so far, and shown what each opened file has shown.
	seen  strings.Builder
	shown map[string]string
	// readTo holds how far each file has been read from its start, and stoppedAt where its last Read ended.
	readTo, stoppedAt map[string]int64
}

// Solve fails if the leads do not earn full marks within the budget.
func Solve(world *worldgen.World) (*Solution, error) {
	if world.Truth.Eviction != nil {
		return solveSite(world)
	}
	p := &player{world: world, shown: map[string]string{}, readTo: map[string]int64{}, stoppedAt: map[string]int64{}}
	p.episode, p.last = env.Start(world, env.Options{Rules: grader.Strict, Feedback: env.Terminal})
	p.FirstView = p.last.View
	p.seen.WriteString(p.FirstView)
	for _, lead := range world.Leads {
		if !p.follow(lead) {
			return nil, fmt.Errorf("%s, seed %d: the lead %+v led nowhere", world.Task, world.Seed, lead)
		}
	}
	p.why = "That accounts for the alert. File the case."
	submission := p.submission()
	if p.do(submission); p.last.Report == nil || p.last.Report.Score != 1 {
		unproved := slices.DeleteFunc(submission.Pivots, func(pivot grader.Pivot) bool { return pivot.Artifact != "" })
		return nil, fmt.Errorf("%s, seed %d: the leads do not prove the case; they miss %v", world.Task, world.Seed, unproved)
	}
	return &p.Solution, nil
}

func (p *player) do(action env.Action) (view string, ok bool) {
	p.episode, p.last = p.episode.Step(p.world, action)
	p.Steps, p.why = append(p.Steps, Step{p.why, action, p.last.View}), ""
	p.seen.WriteString(p.last.View)
	return p.last.View, p.last.Error == ""
}

func (p *player) hasSeen(text string) bool { return strings.Contains(p.seen.String(), text) }

func holdsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func (p *player) follow(lead worldgen.Lead) bool {
	_, opened := p.shown[lead.Path]
	if !p.hasSeen(lead.IfSeen) || opened && lead.Until != nil && holdsAll(p.shown[lead.Path], lead.Until) {
		return true
	}
	if p.why = lead.Why; !p.discover(lead) {
		return false
	}
	switch lead.How {
	case worldgen.ByInspecting:
		view, ok := p.do(env.Action{Kind: env.Inspect, Path: lead.Path})
		p.shown[lead.Path] += view
		return ok
	case worldgen.BySearching:
		listed, ok := p.search(lead.Path, lead.Query, lead.Until)
		// The heading repeats the query, which is not the file's doing.
		for line := range strings.Lines(listed) {
			if strings.HasPrefix(line, "  offset=") {
				p.shown[lead.Path] += line
			}
		}
		return ok
	}
	return p.read(lead)
}

// discover brings a file's path to light, if nothing has shown it yet.
func (p *player) discover(lead worldgen.Lead) (ok bool) {
	switch {
	case p.hasSeen(lead.Path) || p.world.Host.Lstat(lead.Path).Mode.Kind() == worldgen.Folder:
		return true
	case lead.Query == "":
		_, ok = p.search(worldgen.Workstation+"/timeline.txt", path.Base(lead.Path), []string{lead.Path})
		return ok
	}
	folder := path.Dir(lead.Path)
	for folder != "/" && !p.hasSeen(folder) {
		folder = path.Dir(folder)
	}
	_, ok = p.search(folder, lead.Query, []string{"  " + lead.Path + "  "})
	return ok
}

var (
	continuation = regexp.MustCompile(`continue at offset=(\d+)\]$`)
	window       = regexp.MustCompile(`(?s)^READ [^\n]*\n─+\n(.*)\n─+\n\[EOF in (\d+) chars\]$`)
)

func (p *player) search(scope, query string, until []string) (listed string, ok bool) {
	action := env.Action{Kind: env.Search, Query: query, Path: scope}
	if scope == "/" {
		action.Path = ""
	}
	for {
		view, ok := p.do(action)
		if listed += view + "\n"; !ok || holdsAll(listed, until) {
			return listed, ok
		}
		more := continuation.FindStringSubmatch(view)
		if more == nil {
			return listed, false
		}
		action.Offset, _ = strconv.ParseInt(more[1], 10, 64)
	}
}

func (p *player) read(lead worldgen.Lead) bool {
	offset := p.readTo[lead.Path]
	if lead.From != "" {
		// A line that no Search listed came up in the last Read, which then goes on.
		offset = p.stoppedAt[lead.Path]
		if listed := regexp.MustCompile(`offset=(\d+): ` + regexp.QuoteMeta(lead.From)).FindStringSubmatch(p.shown[lead.Path]); listed != nil {
			offset, _ = strconv.ParseInt(listed[1], 10, 64)
		}
	}
	for {
		view, _ := p.do(env.Action{Kind: env.Read, Path: lead.Path, Offset: offset})
		parts := window.FindStringSubmatch(view)
		if parts == nil {
			return false
		}
		p.shown[lead.Path] += parts[1]
		offset += int64(len(parts[1]))
		if p.stoppedAt[lead.Path] = offset; lead.From == "" {
			p.readTo[lead.Path] = offset
		}
		if p.world.Host.Lstat(lead.Path).Mode.Kind() == worldgen.Folder {
			p.seen.WriteString(strings.ReplaceAll("\n"+parts[1], "\n", "\n"+lead.Path+"/"))
		}
		if done := holdsAll(p.shown[lead.Path], lead.Until); done || parts[2] == "0" {
			return done
		}
	}
}

const loginRecords = "/var/log/wtmp"

// submission cites each node from a file that was seen to show it, or else from any that was opened.
func (p *player) submission() env.Action {
	action := env.Action{Kind: env.SubmitCase, Verdict: p.world.Truth.Verdict}
	for _, fact := range p.world.Truth.Facts {
		if fact.Role != worldgen.Node {
			continue
		}
		var showing, opened string
		artifacts := fact.Artifacts
		if fact.Type == worldgen.UserAccount && slices.Contains(artifacts, loginRecords) {
			artifacts = append([]string{loginRecords}, artifacts...) // better proof than a path that has the name in it
		}
		for _, artifact := range artifacts {
			if text, ok := p.shown[artifact]; ok {
				if opened = cmp.Or(opened, artifact); strings.Contains(text, fact.Values[0]) {
					showing = cmp.Or(showing, artifact)
				}
			}
		}
		action.Pivots = append(action.Pivots, grader.Pivot{Artifact: cmp.Or(showing, opened), IOC: fact.Values[0], Type: fact.Type, Reason: reasonFor(fact)})
	}
	return action
}

var reasons = map[string]string{
	"source": "the intruder came from here", "account": "the intruder used or made this account", "time": "the intruder first got in",
	"file": "the intruder planted or changed it", "taken": "the intruder took it", "remote": "the intruder or their files contact it",
	"explanation.administrator": "the change was made in this administrator's own login",
	"explanation.time":          "the change was made then", "explanation.file": "the alert is about it",
	"explanation.record": "it allowed the change", "host": "the intruder changed this host",
}

func reasonFor(fact worldgen.Fact) string {
	id := strings.TrimRight(fact.ID, "0123456789")
	_, what, _ := strings.Cut(id, ".")
	return cmp.Or(reasons[id], reasons[what])
}
