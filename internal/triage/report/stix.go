package report

import (
	"encoding/hex"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const stixTime = "2006-01-02T15:04:05.000Z"

var stixNamespace = uuid.NewSHA1(uuid.NameSpaceOID, []byte("postmortem"))

// bundle collects STIX objects, each once.
type bundle struct {
	caseID, stamp, author string
	objects               []object
	ids                   []string
	has                   map[string]bool
}

// id takes in the time, since STIX lets no object change when it was created.
func (b *bundle) id(kind, name string) string {
	return kind + "--" + uuid.NewSHA1(stixNamespace, []byte(strings.Join([]string{b.caseID, b.stamp, kind, name}, "\x00"))).String()
}

func (b *bundle) add(kind, name string, o object) (id string) {
	if id = b.id(kind, name); b.has[id] {
		return id
	}
	o["type"], o["spec_version"], o["id"], o["created"], o["modified"] = kind, "2.1", id, b.stamp, b.stamp
	if b.author != "" {
		o["created_by_ref"] = b.author
	}
	b.objects, b.ids, b.has[id] = append(b.objects, o), append(b.ids, id), true
	return id
}

// stixBundle takes the indicators as they were found too, since a pattern has to match the real value.
func stixBundle(v *view, exact []finding.Indicator) object {
	latest := v.latest()
	b := &bundle{caseID: v.CaseID, stamp: latest.Format(stixTime), has: map[string]bool{}}
	b.author = b.add("identity", "postmortem", object{"name": "postmortem", "identity_class": "system"})
	for _, s := range v.TechniquesUsed() {
		b.add("attack-pattern", s.ID, object{
			"name": s.Name, "description": "Seen in " + ids(s.Entries) + ". Highest severity: " + string(s.Entries[0].Level()) + ".",
			"kill_chain_phases": []object{{"kill_chain_name": "mitre-attack", "phase_name": s.Tactic}},
			"external_references": []object{{
				"source_name": "mitre-attack", "external_id": s.ID, "url": "https://attack.mitre.org/techniques/" + strings.ReplaceAll(s.ID, ".", "/"),
			}},
		})
	}
	for i, indicator := range v.Indicators {
		pattern := stixPattern(exact[i].Type, finding.Text(exact[i].Value))
		if pattern == "" {
			continue
		}
		entries, from := v.Find(indicator.Findings), latest
		for _, e := range entries {
			if e.Time != nil && e.Time.Unix() > 0 && e.Time.Before(from) {
				from = e.Time.UTC()
			}
		}
		id := b.add("indicator", pattern, object{
			"name": indicator.Value, "description": "Seen in " + ids(entries) + "." + indicator.Caveat(), "indicator_types": []string{indicatorType(indicator)},
			"pattern": pattern, "pattern_type": "stix", "pattern_version": "2.1", "valid_from": from.Format(stixTime),
		})
		for _, e := range entries {
			if e.TechniqueName() != "" {
				b.add("relationship", id+e.Technique, object{"relationship_type": "indicates", "source_ref": id, "target_ref": b.id("attack-pattern", e.Technique)})
			}
		}
	}
	report := b.add("report", "", object{
		"name": "Case " + v.CaseID + ": " + verdictName(v.Verdict), "description": v.Summary,
		"report_types": []string{"threat-report"}, "published": b.stamp, "object_refs": b.ids,
	})
	for _, dismissal := range v.dismissals() {
		b.add("note", dismissal, object{"abstract": "Dismissed by the analyst", "content": dismissal, "object_refs": []string{report}})
	}
	return object{"type": "bundle", "id": b.id("bundle", ""), "objects": b.objects}
}

// latest stands in for the clock: the last time in the result, or the start of the epoch.
func (v *view) latest() time.Time {
	latest := time.Unix(0, 0)
	consider := func(at time.Time) {
		if at.After(latest) && at.UTC().Year() <= 9999 {
			latest = at
		}
	}
	for _, span := range v.Activity {
		consider(span.Start)
	}
	for _, e := range v.Dated() {
		consider(*e.Time)
	}
	return latest.UTC()
}

// indicatorType calls nothing malicious on a finding's word alone, since the finding may yet be explained.
func indicatorType(indicator finding.Indicator) string {
	if indicator.Intel != nil && indicator.Intel.Verdict == "malicious" {
		return "malicious-activity"
	}
	return "anomalous-activity"
}

var (
	stixEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	hashNames   = map[int]string{16: "MD5", 20: "'SHA-1'", 32: "'SHA-256'", 64: "'SHA-512'"}
)

// stixPattern is empty for what could never match: a time, or a value that is masked or malformed.
func stixPattern(kind finding.IOCType, value string) string {
	if value == "" || strings.Contains(value, finding.Masked) {
		return ""
	}
	equals := func(property, value string) string { return property + " = '" + stixEscapes.Replace(value) + "'" }
	var test string
	switch kind {
	case finding.Address:
		if address, err := netip.ParseAddr(value); err == nil && address.Unmap().Is4() {
			test = equals("ipv4-addr:value", address.Unmap().String())
		} else if err == nil {
			test = equals("ipv6-addr:value", address.WithZone("").String())
		}
	case finding.Hash:
		if sum, err := hex.DecodeString(value); err == nil && hashNames[len(sum)] != "" {
			test = equals("file:hashes."+hashNames[len(sum)], strings.ToLower(value))
		}
	case finding.Path:
		if test = equals("file:name", path.Base(value)); path.IsAbs(value) {
			test += " AND " + equals("file:parent_directory_ref.path", path.Dir(path.Clean(value)))
		}
	case finding.Domain:
		test = equals("domain-name:value", value)
	case finding.Account:
		test = equals("user-account:account_login", value)
	case finding.Command:
		test = equals("process:command_line", value)
	}
	if test == "" {
		return ""
	}
	return "[" + test + "]"
}
