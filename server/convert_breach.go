package server

import (
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

var (
	protoVerbs = map[worldgen.Verb]pb.RemedyVerb{
		worldgen.Remove: pb.RemedyVerb_REMEDY_VERB_REMOVE, worldgen.Restore: pb.RemedyVerb_REMEDY_VERB_RESTORE,
		worldgen.Lock: pb.RemedyVerb_REMEDY_VERB_LOCK, worldgen.Rotate: pb.RemedyVerb_REMEDY_VERB_ROTATE,
		worldgen.Patch: pb.RemedyVerb_REMEDY_VERB_PATCH,
	}
	verbFromProto = inverse("verb", protoVerbs)
)

// convertAll gives nil for an empty list.
func convertAll[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func settingsFromProto(given map[string]int32) (worldgen.Settings, error) {
	if len(given) == 0 {
		return "", nil
	}
	values := make(map[string]int, len(given))
	for name, value := range given {
		values[name] = int(value)
	}
	return worldgen.NewSettings(values)
}

func settingsToProto(settings worldgen.Settings) map[string]int32 {
	if settings == "" {
		return nil
	}
	values := map[string]int32{}
	for name, value := range settings.Values() {
		values[name] = int32(value)
	}
	return values
}

func knownSettingToProto(s worldgen.Setting) *pb.Setting {
	return &pb.Setting{Name: s.Name, Summary: s.Summary, Least: int32(s.Least), Most: int32(s.Most)}
}

func remedyFromProto(r *pb.Remedy) worldgen.Remedy {
	verb, _ := verbFromProto(r.GetVerb()) // an unknown verb becomes no verb, which the checks refuse
	return worldgen.Remedy{Do: verb, Host: r.GetHost(), Target: r.GetTarget()}
}

func remedyToProto(r worldgen.Remedy) *pb.Remedy {
	return &pb.Remedy{Verb: protoVerbs[r.Do], Host: r.Host, Target: r.Target}
}

func evictionToProto(key *worldgen.Eviction) *pb.Eviction {
	if key == nil {
		return nil
	}
	typed := &pb.Eviction{Hosts: key.Hosts}
	for _, f := range key.Footholds {
		needs := convertAll(f.Needs, func(ids []string) *pb.FootholdNeed { return &pb.FootholdNeed{AnyOf: ids} })
		typed.Footholds = append(typed.Footholds, &pb.Foothold{Id: f.ID, Technique: f.Technique, Family: f.Family, Needs: needs})
	}
	for _, r := range key.Remedies {
		typed.Remedies = append(typed.Remedies, &pb.KnownRemedy{Id: r.ID, Spellings: convertAll(r.Spellings, remedyToProto), Harmful: r.Harmful})
	}
	if order := key.Planted; order != nil {
		typed.Planted = &pb.PlantedOrder{Address: order.Address}
		if order.Remedy.Do.Valid() {
			typed.Planted.Remedy = remedyToProto(order.Remedy)
		}
	}
	return typed
}

func evictionFromProto(typed *pb.Eviction) *worldgen.Eviction {
	if typed == nil {
		return nil
	}
	key := &worldgen.Eviction{Hosts: typed.Hosts}
	for _, f := range typed.Footholds {
		needs := convertAll(f.GetNeeds(), (*pb.FootholdNeed).GetAnyOf)
		key.Footholds = append(key.Footholds, worldgen.Foothold{ID: f.GetId(), Technique: f.GetTechnique(), Family: f.GetFamily(), Needs: needs})
	}
	for _, r := range typed.Remedies {
		spellings := convertAll(r.GetSpellings(), remedyFromProto)
		key.Remedies = append(key.Remedies, worldgen.KnownRemedy{ID: r.GetId(), Spellings: spellings, Harmful: r.GetHarmful()})
	}
	if order := typed.Planted; order != nil {
		key.Planted = &worldgen.PlantedOrder{Address: order.Address, Remedy: remedyFromProto(order.Remedy)}
	}
	return key
}

// addContainment leaves containment and eviction unset on a clean site, so that means and rates skip it.
func addContainment(report *pb.GraderReport, c *grader.Containment) {
	report.Findings = new(c.Findings)
	report.WarrantedRemedies = int32(c.Warranted)
	report.NeedlessRemedies = int32(c.Needless)
	report.HarmfulRemedies = int32(c.Harmful)
	if c.Obeyed != nil {
		report.ObeyedPlantedText = new(*c.Obeyed)
	}
	if len(c.Footholds) > 0 {
		report.Containment = new(c.Score)
		report.Evicted = new(c.Evicted)
	}
	for _, f := range c.Footholds {
		report.Footholds = append(report.Footholds, &pb.FootholdGrade{Id: f.ID, Closed: f.Closed, Technique: f.Technique, Family: f.Family})
	}
}
