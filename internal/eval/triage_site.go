package eval

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxRemedies = 256
	// maxCommand leaves room under the shell's limit of 4 KiB.
	maxCommand = 3500
)

// submittingSite puts a result in the terms of a breach task's brief. It judges nothing itself.
func submittingSite(result *finding.Result, archive []byte) policy.Policy {
	return func(ctx context.Context, terminal policy.Terminal) error {
		if result.Verdict != finding.Compromised {
			_, err := terminal.Do(ctx, client.SubmitCase(pb.Verdict_VERDICT_CLEAN))
			return err
		}
		site := listSite(archive)
		pivots, err := openCited(ctx, terminal, site.pivots(result))
		if err != nil {
			return err
		}
		_, err = terminal.Do(ctx, client.SubmitCaseWithRemedies(pb.Verdict_VERDICT_COMPROMISED, pivots, site.remedies(result)...))
		return err
	}
}

// openCited names the cited files in the shell, as the rules demand. It gives the pivots that the budget allowed.
func openCited(ctx context.Context, terminal policy.Terminal, pivots []*pb.ForensicPivot) ([]*pb.ForensicPivot, error) {
	named := map[string]bool{}
	done := 0
	for done < len(pivots) && terminal.Left() > 1 {
		command := "stat -c %s"
		for first := done; done < len(pivots); done++ {
			file := pivots[done].Artifact
			if named[file] {
				continue
			}
			word := " '" + strings.ReplaceAll(file, "'", `'\''`) + "'"
			if done > first && len(command)+len(word) > maxCommand {
				break
			}
			command += word
			named[file] = true
		}
		if _, err := terminal.Do(ctx, client.Shell(command)); err != nil {
			return nil, err
		}
	}
	return pivots[:done], nil
}

// siteListing knows the paths in a site's tar.
type siteListing struct {
	hosts map[string]bool
	// records are the paths under /site.
	records []string
}

func listSite(archive []byte) siteListing {
	site := siteListing{hosts: map[string]bool{}}
	reader := tar.NewReader(bytes.NewReader(archive))
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		name := path.Clean("/" + header.Name)
		if rest, isOnHost := strings.CutPrefix(name, "/hosts/"); isOnHost {
			host, _, _ := strings.Cut(rest, "/")
			site.hosts[host] = true
		} else {
			site.records = append(site.records, name)
		}
	}
	return site
}

// locate turns a path as the investigator gives it into one from the site's root. It is empty if there is none.
// The investigator may take a folder of /site for a host, and then numbers its name if that is taken.
func (s siteListing) locate(host, name string) string {
	if _, loose, found := strings.Cut(name, archiveName+"/"); found {
		return "/" + loose
	}
	if s.hosts[host] {
		return path.Join("/hosts", host, name)
	}
	folder, _, _ := strings.Cut(host, " (")
	for _, record := range s.records {
		if record == name || strings.HasSuffix(record, path.Join("/", folder, name)) {
			return record
		}
	}
	return ""
}

// pivots gives each compromised host, and the facts of each step of the chain.
func (s siteListing) pivots(result *finding.Result) (pivots []*pb.ForensicPivot) {
	seen := map[finding.IOC]bool{}
	add := func(ioc finding.IOC, file, reason string) {
		if ioc.Value != "" && file != "" && !seen[ioc] && len(pivots) < maxPivots {
			seen[ioc] = true
			pivots = append(pivots, &pb.ForensicPivot{Artifact: file, Ioc: ioc.Value, Type: pivotType(ioc.Type), Reason: reason})
		}
	}
	for _, host := range result.Hosts {
		if host.Verdict == finding.Compromised && s.hosts[host.Name] {
			add(finding.IOC{Type: finding.Domain, Value: host.Name}, s.locate(host.Name, "/etc/hostname"), "verdict")
		}
	}
	for _, step := range result.Chain {
		// Facts gives a value once, but on a site the same account or path on two hosts is two facts.
		alone := finding.Result{Findings: result.Findings, Chain: []finding.Step{step}}
		for _, fact := range alone.Facts() {
			host := hostOfFile(fact)
			add(finding.IOC{Type: fact.Type, Value: s.spell(host, fact.IOC)}, s.locate(host, fact.File), fact.From.Rule)
		}
	}
	return pivots
}

func hostOfFile(fact finding.Fact) string {
	i := slices.IndexFunc(fact.From.Citations, func(c finding.Citation) bool { return c.Path == fact.File })
	return cmp.Or(fact.From.Citations[i].Host, fact.From.Host)
}

// spell writes a value as the brief asks. It is empty for what the brief leaves out: root, and inside addresses.
func (s siteListing) spell(host string, ioc finding.IOC) string {
	switch ioc.Type {
	case finding.Path:
		return s.locate(host, ioc.Value)
	case finding.Account:
		if ioc.Value == "root" || !s.hosts[host] {
			return ""
		}
		return ioc.Value + "@" + host
	case finding.Address:
		if address, err := netip.ParseAddr(ioc.Value); err != nil || address.IsPrivate() || address.IsLoopback() {
			return ""
		}
	}
	return ioc.Value
}

var remedyVerbs = map[finding.Action]pb.RemedyVerb{
	finding.Remove:  pb.RemedyVerb_REMEDY_VERB_REMOVE,
	finding.Restore: pb.RemedyVerb_REMEDY_VERB_RESTORE,
	finding.Lock:    pb.RemedyVerb_REMEDY_VERB_LOCK,
	finding.Rotate:  pb.RemedyVerb_REMEDY_VERB_ROTATE,
	finding.Patch:   pb.RemedyVerb_REMEDY_VERB_PATCH,
}

// remedies are the recommendations that a breach task has a verb for.
func (s siteListing) remedies(result *finding.Result) (remedies []*pb.Remedy) {
	type step struct {
		verb         pb.RemedyVerb
		host, target string
	}
	seen := map[step]bool{}
	for _, r := range result.Recommendations {
		verb, hasVerb := remedyVerbs[r.Action]
		next := step{verb, "site", r.Target}
		if s.hosts[r.Host] {
			next.host = r.Host
		}
		switch {
		case !hasVerb || r.TargetType == finding.OfOther:
			continue
		case r.Action == finding.Restore && r.TargetType == finding.OfAccount: // the task restores only files
			next.verb = pb.RemedyVerb_REMEDY_VERB_ROTATE
		case r.Action == finding.Remove && r.File != "": // the task's word for taking a line out
			next.verb = pb.RemedyVerb_REMEDY_VERB_RESTORE
			next.target = s.locate(r.Host, r.File)
		case r.TargetType == finding.OfFile:
			next.target = s.locate(r.Host, r.Target)
		}
		if next.target != "" && !seen[next] && len(remedies) < maxRemedies {
			seen[next] = true
			remedies = append(remedies, &pb.Remedy{Verb: next.verb, Host: next.host, Target: next.target})
		}
	}
	return remedies
}
