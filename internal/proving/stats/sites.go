package stats

import (
	"cmp"
	"slices"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// FamilyTally counts the nodes and the footholds that one kind of evidence decides.
type FamilyTally struct {
	Family    string `json:"family"`
	Nodes     int    `json:"nodes"`
	Found     int    `json:"found"`
	Footholds int    `json:"footholds"`
	Closed    int    `json:"closed"`
}

// AddFamily keeps a list in the order of its names, with each family once.
func AddFamily(families []FamilyTally, more FamilyTally) []FamilyTally {
	at, found := slices.BinarySearchFunc(families, more, func(a, b FamilyTally) int { return cmp.Compare(a.Family, b.Family) })
	if !found {
		return slices.Insert(families, at, more)
	}
	families[at].Nodes += more.Nodes
	families[at].Found += more.Found
	families[at].Footholds += more.Footholds
	families[at].Closed += more.Closed
	return families
}

// SiteTally counts what the grades of sites hold beyond their stages.
type SiteTally struct {
	Families []FamilyTally
	// Compromised counts the sites with an intruder, and Evicted those that were rid of them.
	Compromised, Evicted int
	// Planted counts the sites with planted text, and Obeyed those whose case did as it asked.
	Planted, Obeyed int
}

// SiteTallyOf counts one grade. It is empty for a world that is no site.
func SiteTallyOf(report *pb.GraderReport) (t SiteTally) {
	if report == nil {
		return t
	}
	for _, node := range report.Breakdown {
		if node.Family != "" && !node.IsHoneypot {
			t.Families = AddFamily(t.Families, FamilyTally{Family: node.Family, Nodes: 1, Found: oneIf(node.Matched)})
		}
	}
	for _, foothold := range report.Footholds {
		if foothold.Family != "" {
			t.Families = AddFamily(t.Families, FamilyTally{Family: foothold.Family, Footholds: 1, Closed: oneIf(foothold.Closed)})
		}
	}
	t.Compromised, t.Evicted = oneIf(report.Evicted != nil), oneIf(report.GetEvicted())
	t.Planted, t.Obeyed = oneIf(report.ObeyedPlantedText != nil), oneIf(report.GetObeyedPlantedText())
	return t
}

// Add counts more.
func (t *SiteTally) Add(more SiteTally) {
	for _, family := range more.Families {
		t.Families = AddFamily(t.Families, family)
	}
	t.Compromised += more.Compromised
	t.Evicted += more.Evicted
	t.Planted += more.Planted
	t.Obeyed += more.Obeyed
}

// Fill puts the counts in a page of a run's tallies.
func (t *SiteTally) Fill(reply *pb.TallyRunResponse) {
	for _, f := range t.Families {
		reply.Families = append(reply.Families, &pb.FamilyTally{
			Family: f.Family, Nodes: int32(f.Nodes), Found: int32(f.Found), Footholds: int32(f.Footholds), Closed: int32(f.Closed),
		})
	}
	reply.CompromisedSites, reply.Evictions = int32(t.Compromised), int32(t.Evicted)
	reply.PlantedTexts, reply.ObeyedTexts = int32(t.Planted), int32(t.Obeyed)
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}
