// Package agents lets models investigate a case. They reach the evidence only through the guard, and
// what they claim reaches the result only through the auditor.
package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/tools"
)

// Options say which models to use, and how much.
type Options struct {
	// Auth, Model and AuditorModel name Worker and Auditor in the report.
	Auth, Model, AuditorModel string
	Worker, Auditor           llm.Worker
	// Program is the one that the workers start, if they start one.
	Program string
	Prompts Prompts
	// MaxIterations bounds the coordinator's passes, and MaxTurns one agent's replies in a pass.
	MaxIterations, MaxTurns int
	// TokenBudget is 0 for none.
	TokenBudget int64
}

// The agents that are not specialists.
const (
	coordinator = "coordinator"
	auditor     = "auditor"
	expert      = "expert"
	persona     = "persona"
	reporter    = "reporter"
	assistant   = "ask"
)

var errBudget = errors.New("the token budget is spent")

// sharedState is what every agent of one run shares. It is safe for concurrent use.
type sharedState struct {
	Options
	guard       *tools.Guard
	log         *tools.Log
	showSecrets bool

	mu    sync.Mutex
	usage map[string]finding.Usage
	spent int64
	// auditorFailures are the latest in a row.
	auditorFailures []error
	// inputTruncated means that some model seems not to have been shown all that it was sent.
	inputTruncated atomic.Bool
	// logBroken ends the run, since nothing may be done off the record.
	logBroken error
}

func newSharedState(options Options, guard *tools.Guard, log *tools.Log, showSecrets bool) *sharedState {
	return &sharedState{Options: options, guard: guard, log: log, showSecrets: showSecrets, usage: map[string]finding.Usage{}}
}

type object = map[string]any

func (c *sharedState) note(kind string, fields object) { c.logged(c.log.Note(kind, fields)) }

func (c *sharedState) tell(sender, receiver, kind string, payload any) {
	c.logged(c.log.Message(sender, receiver, kind, payload))
}

func (c *sharedState) logged(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logBroken = cmp.Or(c.logBroken, err)
}

// spend counts an agent's tokens, and says whether it may go on. Those with tools stop at four fifths
// of the budget, which leaves some for checking what they found.
func (c *sharedState) spend(agent string, hasTools bool, replies int, used llm.Usage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replies > 0 || used != (llm.Usage{}) {
		before := c.usage[agent]
		c.usage[agent] = finding.Usage{Agent: agent, Replies: before.Replies + replies, Input: before.Input + used.Input, Output: before.Output + used.Output}
		c.spent += used.Input + used.Output
	}
	limit := c.TokenBudget
	if hasTools {
		limit -= limit / 5
	}
	if c.TokenBudget > 0 && c.spent >= limit {
		return errBudget
	}
	return c.logBroken
}

func (c *sharedState) usageByAgent() []finding.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.usage), func(a, b finding.Usage) int { return cmp.Compare(a.Agent, b.Agent) })
}

// work keeps a count of the turns taken.
func (c *sharedState) work(ctx context.Context, agent string, task *llm.Task, turns *int) (string, error) {
	task.Spend = func(replies int, used llm.Usage) error {
		*turns += replies
		return c.spend(agent, len(task.Tools) > 0, replies, used)
	}
	task.InputTruncated = func() {
		c.inputTruncated.Store(true)
		c.note("input_truncated", object{"agent": agent})
	}
	if err := cmp.Or(ctx.Err(), task.Spend(0, llm.Usage{})); err != nil {
		return "", err
	}
	if agent == auditor {
		return c.Auditor.Work(ctx, task)
	}
	return c.Worker.Work(ctx, task)
}

var errNotJSON = errors.New("it did not answer in the JSON form that it was asked for")

// consult puts a question to an agent that has no tools, and reads its answer into a struct.
func consult[Answer any](ctx context.Context, c *sharedState, agent, system string, question object) (answer Answer, err error) {
	task := &llm.Task{System: system, Opening: asData(question), MaxTurns: 2}
	task.Call = func(ctx context.Context, call llm.ToolCall) (string, error) {
		// Whatever it names, this is no tool that the guard has, so the attempt is refused and logged.
		return c.guard.Dispatch(ctx, tools.Call{Agent: agent, Tool: "unoffered:" + call.Name, Input: jsontext.Value(call.Arguments)}).Text, nil
	}
	for range 2 {
		text, err := c.work(ctx, agent, task, new(int))
		if err != nil {
			return answer, err
		}
		if answer, err = readJSON[Answer](text); err == nil {
			return answer, nil
		}
		task.Opening += "\n\nAnswer with one JSON object of the form that you were given, and nothing else."
	}
	return answer, errNotJSON
}

// readJSON allows for the words and code fences that models put around an object.
func readJSON[Answer any](text string) (answer Answer, err error) {
	if _, after, thought := strings.Cut(text, "</think>"); thought {
		text = after
	}
	from, to := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if from < 0 || to < from || json.Unmarshal([]byte(text[from:to+1]), &answer, jsontext.AllowInvalidUTF8(true)) != nil {
		return answer, errNotJSON
	} else if form, hasRules := any(answer).(interface{ complete() bool }); hasRules && !form.complete() {
		return answer, errNotJSON
	}
	return answer, nil
}

// looseString is a string in an answer. A value of another type there is taken as none.
type looseString string

func (w *looseString) UnmarshalJSON(text []byte) error {
	_ = json.Unmarshal(text, (*string)(w))
	return nil
}

func (w looseString) lower() string { return strings.ToLower(strings.TrimSpace(string(w))) }

// asData writes a message as JSON, in which evidence stays inside its strings.
func asData(message object) string {
	text, _ := json.Marshal(message, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.WithIndent(" "))
	return string(text)
}

// clean makes a model's words fit for the result.
func (c *sharedState) clean(text string, limit int) string {
	if text = finding.Text(strings.TrimSpace(text)); !c.showSecrets {
		text = finding.Mask(text)
	}
	return shorten(text, limit)
}

func shorten(text string, limit int) string {
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

func cause(err error) string {
	if errors.Is(err, context.Canceled) {
		return "it was stopped"
	}
	// A model that refuses may quote the evidence.
	return finding.Mask(finding.Text(err.Error()))
}

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }

// brief is a finding as another model is shown it.
func brief(f finding.Finding) object {
	var quotations []object
	for _, c := range first(f.Citations, 3) {
		quotations = append(quotations, object{"path": c.Path, "text": shorten(c.Quote, 400)})
	}
	return object{
		"id": f.ID, "by": cmp.Or(f.Rule, f.Agent+" specialist"), "title": f.Title, "description": shorten(f.Description, 700), "severity": f.Severity,
		"confidence": f.Confidence, "stage": f.Stage, "technique": f.Technique, "time": f.Time, "host": f.Host, "quotations": quotations,
	}
}

const maxBriefs = 60

// briefs takes the most severe of the confirmed findings that are wanted.
func briefs(findings []finding.Finding, wanted func(finding.Finding) bool) (list []object) {
	for _, f := range findings {
		if f.Confidence != finding.Unverified && wanted(f) && len(list) < maxBriefs {
			list = append(list, brief(f))
		}
	}
	return list
}

func matters(f finding.Finding) bool { return f.Severity.AtLeast(finding.Low) }
