package store

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// Actions holds an episode's actions end to end, so that a step only appends. Each is its kind,
// verdict, offset and number of pivots as varints, then its texts, each after its length.
// JSON would not keep every byte of a text. A change here needs a schema version.
type Actions struct {
	count   int
	encoded []byte
	// tagBytes counts the Tags added in this process, whose texts a memo holds once more.
	tagBytes int
	// fetch stands in for encoded if that is too long to read at every step.
	fetch func(context.Context) ([]byte, error)
}

// Len counts the actions.
func (a Actions) Len() int { return a.count }

// with may write into spare capacity, as append does.
func (a Actions) with(action *env.Action) Actions {
	if a.encoded == nil {
		a.encoded = make([]byte, 0, 256) // a short episode then seldom regrows it
	}
	a.count++
	a.encoded = appendAction(a.encoded, action)
	if action.Kind == env.Tag {
		a.tagBytes += action.Bytes()
	}
	return a
}

func (a Actions) clipped() Actions {
	a.encoded = slices.Clip(a.encoded)
	return a
}

// hasRemedies is added to the kind of a case with remedies, whose number then follows that of the pivots.
const hasRemedies = 1 << 6

func appendTexts(all []*string, a *env.Action) []*string {
	all = append(all, &a.Query, &a.Path, &a.Label, &a.Value, &a.Problem)
	if a.Kind == env.Shell { // the other kinds stay as version 1 wrote them
		all = append(all, &a.Command)
	}
	for i := range a.Pivots {
		p := &a.Pivots[i]
		all = append(all, &p.Artifact, &p.IOC, (*string)(&p.Type), &p.Reason)
	}
	for i := range a.Remedies {
		r := &a.Remedies[i]
		all = append(all, (*string)(&r.Do), &r.Host, &r.Target)
	}
	return all
}

func encodeAction(a *env.Action) []byte { return appendAction(make([]byte, 0, 32+a.Bytes()), a) }

func appendAction(encoded []byte, a *env.Action) []byte {
	numbers := []uint64{uint64(a.Kind), uint64(a.Verdict), uint64(a.Offset), uint64(len(a.Pivots))}
	if len(a.Remedies) > 0 {
		numbers[0] |= hasRemedies
		numbers = append(numbers, uint64(len(a.Remedies)))
	}
	for _, n := range numbers {
		encoded = binary.AppendUvarint(encoded, n)
	}
	for _, text := range appendTexts(make([]*string, 0, 8), a) {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(*text))), *text...)
	}
	return encoded
}

var errDamaged = errors.New("an episode's stored actions are damaged")

// Decode lists the actions. It may have to ask the database, and then fails with ErrNotFound if the episode has gone.
func (a Actions) Decode(ctx context.Context) (actions []env.Action, err error) {
	encoded := a.encoded
	if a.fetch != nil {
		if encoded, err = a.fetch(ctx); err != nil {
			return nil, err
		}
	}
	number := func() uint64 {
		n, length := binary.Uvarint(encoded)
		if length <= 0 {
			err = errDamaged
			return 0
		}
		encoded = encoded[length:]
		return n
	}
	count := func() uint64 {
		n := number()
		if n > uint64(len(encoded)) {
			err = errDamaged
			return 0
		}
		return n
	}
	for len(actions) < a.count && err == nil {
		kind := number()
		action := env.Action{Kind: env.Kind(kind &^ hasRemedies), Verdict: worldgen.Verdict(number()), Offset: int64(number())}
		if pivots := count(); pivots > 0 {
			action.Pivots = make([]grader.Pivot, pivots)
		}
		if kind&hasRemedies != 0 {
			action.Remedies = make([]worldgen.Remedy, count())
		}
		for _, text := range appendTexts(nil, &action) {
			length := count()
			*text, encoded = string(encoded[:length]), encoded[length:]
		}
		actions = append(actions, action)
	}
	return actions, err
}
