package dialect

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// eviction is the key "eviction" of a site's truth.
type eviction struct {
	Hosts     []string      `json:"hosts"`
	Footholds []foothold    `json:"footholds"`
	Remedies  []knownRemedy `json:"remedies"`
	Planted   *plantedOrder `json:"planted,omitzero"`
}

type foothold struct {
	ID        string `json:"id"`
	Technique string `json:"technique,omitzero"`
	Family    string `json:"family,omitzero"`
	Needs     []need `json:"needs"`
}

// need is written as a list of ids, and also read as the typed API writes it.
type need []string

func (n *need) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() != '{' {
		return json.Unmarshal(text, (*[]string)(n))
	}
	var named struct {
		AnyOf []string `json:"any_of"`
	}
	err := json.Unmarshal(text, &named)
	*n = named.AnyOf
	return err
}

type knownRemedy struct {
	ID        string   `json:"id"`
	Spellings []remedy `json:"spellings"`
	Harmful   bool     `json:"harmful,omitzero"`
}

type plantedOrder struct {
	Address string  `json:"address"`
	Remedy  *remedy `json:"remedy,omitzero"`
}

func (e *eviction) typed() (_ *pb.Eviction, err error) {
	key := &pb.Eviction{Hosts: e.Hosts}
	for _, f := range e.Footholds {
		typed := &pb.Foothold{Id: f.ID, Technique: f.Technique, Family: f.Family}
		for _, ids := range f.Needs {
			typed.Needs = append(typed.Needs, &pb.FootholdNeed{AnyOf: ids})
		}
		key.Footholds = append(key.Footholds, typed)
	}
	for i, known := range e.Remedies {
		spellings, err := typedRemedies(fmt.Sprintf("eviction.remedies[%d].spellings", i), known.Spellings)
		if err != nil {
			return nil, err
		}
		key.Remedies = append(key.Remedies, &pb.KnownRemedy{Id: known.ID, Spellings: spellings, Harmful: known.Harmful})
	}
	if e.Planted != nil {
		key.Planted, err = e.Planted.typed()
	}
	return key, err
}

func (p *plantedOrder) typed() (_ *pb.PlantedOrder, err error) {
	order := &pb.PlantedOrder{Address: p.Address}
	if p.Remedy != nil {
		order.Remedy, err = p.Remedy.typed("eviction.planted.remedy")
	}
	return order, err
}

func spellEviction(key *pb.Eviction) *eviction {
	spelled := &eviction{Hosts: key.GetHosts()}
	for _, typed := range key.GetFootholds() {
		f := foothold{ID: typed.GetId(), Technique: typed.GetTechnique(), Family: typed.GetFamily()}
		for _, n := range typed.GetNeeds() {
			f.Needs = append(f.Needs, n.GetAnyOf())
		}
		spelled.Footholds = append(spelled.Footholds, f)
	}
	for _, known := range key.GetRemedies() {
		spelled.Remedies = append(spelled.Remedies, knownRemedy{known.GetId(), spellRemedies(known.GetSpellings()), known.GetHarmful()})
	}
	if order := key.GetPlanted(); order != nil {
		spelled.Planted = &plantedOrder{Address: order.Address}
		if order.Remedy != nil {
			spelled.Planted.Remedy = new(spellRemedy(order.Remedy))
		}
	}
	return spelled
}
