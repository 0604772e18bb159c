package store

import (
	"encoding/binary"
	"errors"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// An episode's actions are stored end to end, so that a step only appends. Each is its kind,
// verdict, offset and number of pivots as varints, then its texts, each after its length.
// JSON would not keep every byte of a text. A change here needs a schema version.

// hasRemedies is added to the kind of a case with remedies, whose number then follows that of the pivots.
const hasRemedies = 1 << 6

func texts(a *env.Action) []*string {
	all := []*string{&a.Query, &a.Path, &a.Label, &a.Value, &a.Problem}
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

func encodeAction(a *env.Action) []byte {
	encoded := make([]byte, 0, 32+a.Bytes())
	numbers := []uint64{uint64(a.Kind), uint64(a.Verdict), uint64(a.Offset), uint64(len(a.Pivots))}
	if len(a.Remedies) > 0 {
		numbers[0] |= hasRemedies
		numbers = append(numbers, uint64(len(a.Remedies)))
	}
	for _, n := range numbers {
		encoded = binary.AppendUvarint(encoded, n)
	}
	for _, text := range texts(a) {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(*text))), *text...)
	}
	return encoded
}

var errDamaged = errors.New("an episode's stored actions are damaged")

func decodeActions(encoded []byte) (actions []env.Action, err error) {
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
	for len(encoded) > 0 && err == nil {
		kind := number()
		a := env.Action{Kind: env.Kind(kind &^ hasRemedies), Verdict: worldgen.Verdict(number()), Offset: int64(number())}
		if pivots := count(); pivots > 0 {
			a.Pivots = make([]grader.Pivot, pivots)
		}
		if kind&hasRemedies != 0 {
			a.Remedies = make([]worldgen.Remedy, count())
		}
		for _, text := range texts(&a) {
			length := count()
			*text, encoded = string(encoded[:length]), encoded[length:]
		}
		actions = append(actions, a)
	}
	return actions, err
}
