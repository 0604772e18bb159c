package dialect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

type remedy struct {
	Do     string `json:"do"`
	Host   string `json:"host,omitzero"`
	Target string `json:"target"`
	// Verb is the typed API's name for Do. It is read and never written.
	Verb string `json:"verb,omitzero"`
}

// remedyFields has the keys that a case has only on a site.
type remedyFields struct {
	Remedies []remedy `json:"remedies,omitzero"`
}

// decodeRemedies reads the key "remedies" of an object.
func decodeRemedies(object []byte) ([]*pb.Remedy, error) {
	var fields remedyFields
	if err := decode(object, &fields); err != nil {
		return nil, err
	}
	if fields.Remedies != nil {
		return typedRemedies("remedies", fields.Remedies)
	}
	if key := misplacedPlan(object); key != "" {
		return nil, fmt.Errorf(`the plan is under the key %.80q; put it under "remedies"`, key)
	}
	return nil, nil
}

// misplacedPlan gives the first key whose value is a list of things with targets, or "".
func misplacedPlan(object []byte) string {
	var members map[string]jsontext.Value
	if decode(object, &members) != nil {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var listed []remedy
		if key != "pivots" && decode(members[key], &listed) == nil && len(listed) > 0 && listed[0].Target != "" {
			return key
		}
	}
	return ""
}

func typedRemedies(field string, spelled []remedy) ([]*pb.Remedy, error) {
	var remedies []*pb.Remedy
	for i, r := range spelled {
		typed, err := r.typed(fmt.Sprintf("%s[%d]", field, i))
		if err != nil {
			return nil, err
		}
		remedies = append(remedies, typed)
	}
	return remedies, nil
}

func (r remedy) typed(field string) (*pb.Remedy, error) {
	verb, err := Parse[pb.RemedyVerb]("verb", cmp.Or(r.Do, r.Verb))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", field, err)
	case verb == pb.RemedyVerb_REMEDY_VERB_UNSPECIFIED:
		return nil, fmt.Errorf(`%s needs "do", one of %s`, field, strings.Join(Names[pb.RemedyVerb](), ", "))
	case strings.TrimSpace(r.Target) == "":
		return nil, fmt.Errorf(`%s needs "target": a path, an account, a key's fingerprint or a token's id`, field)
	}
	return &pb.Remedy{Verb: verb, Host: r.Host, Target: r.Target}, nil
}

func spellRemedy(typed *pb.Remedy) remedy {
	return remedy{Do: Name(typed.GetVerb()), Host: typed.GetHost(), Target: typed.GetTarget()}
}

func spellRemedies(typed []*pb.Remedy) (spelled []remedy) {
	for _, r := range typed {
		spelled = append(spelled, spellRemedy(r))
	}
	return spelled
}
