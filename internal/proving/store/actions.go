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

func texts(a *env.Action) []*string {
	all := []*string{&a.Query, &a.Path, &a.Label, &a.Value, &a.Problem}
	if a.Kind == env.Shell { // the other kinds stay as version 1 wrote them
		all = append(all, &a.Command)
	}
	for i := range a.Pivots {
		p := &a.Pivots[i]
		all = append(all, &p.Artifact, &p.IOC, (*string)(&p.Type), &p.Reason)
	}
	return all
}

func encodeAction(a *env.Action) []byte {
	encoded := make([]byte, 0, 32+a.Bytes())
	for _, n := range []uint64{uint64(a.Kind), uint64(a.Verdict), uint64(a.Offset), uint64(len(a.Pivots))} {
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
		a := env.Action{Kind: env.Kind(number()), Verdict: worldgen.Verdict(number()), Offset: int64(number())}
		if pivots := count(); pivots > 0 {
			a.Pivots = make([]grader.Pivot, pivots)
		}
		for _, text := range texts(&a) {
			length := count()
			*text, encoded = string(encoded[:length]), encoded[length:]
		}
		actions = append(actions, a)
	}
	return actions, err
}
