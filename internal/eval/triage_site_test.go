package eval_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/server"
)

// onHost splits a site's path as the investigator would. A file of /site is a loose one.
func onHost(name string) (host, path string) {
	if rest, found := strings.CutPrefix(name, "/hosts/"); found {
		host, path, _ = strings.Cut(rest, "/")
		return host, "/" + path
	}
	return "loose-files", "host.tar" + name
}

// flawless is the result of an investigator who found every fact, in the investigator's own terms.
func flawless(t *testing.T, truth *pb.TruthDAG) *finding.Result {
	result := &finding.Result{Verdict: finding.Compromised}
	for i, node := range truth.Nodes {
		if node.IsHoneypot {
			continue
		}
		host, cited := onHost(node.RequiredArtifact)
		ioc := finding.IOC{Type: finding.IOCType(strings.TrimPrefix(node.Type.String(), "IOC_TYPE_")), Value: node.ExpectedIoc}
		f := finding.Finding{ID: fmt.Sprint(i), Host: host}
		switch {
		case ioc.Type == finding.Domain && ioc.Value == host:
			result.Hosts = append(result.Hosts, finding.Host{Name: host, Verdict: finding.Compromised})
			continue
		case ioc.Type == finding.Timestamp:
			at, err := time.Parse(time.RFC3339, ioc.Value)
			require.NoError(t, err)
			f.Stage, f.Time = finding.Access, &at
		case ioc.Type == finding.Account:
			ioc.Value, f.Host, _ = strings.Cut(ioc.Value, "@")
			result.Recommendations = append(result.Recommendations, finding.Recommendation{Action: finding.Rotate, Host: f.Host, Target: ioc.Value, TargetType: finding.OfAccount})
		case ioc.Type == finding.Path:
			f.Host, ioc.Value = onHost(ioc.Value)
			step := finding.Recommendation{Action: finding.Restore, Host: f.Host, Target: ioc.Value, TargetType: finding.OfFile}
			if strings.HasSuffix(ioc.Value, "authorized_keys") {
				step = finding.Recommendation{Action: finding.Remove, Host: f.Host, Target: "SHA256:any", TargetType: finding.OfKey, File: ioc.Value}
			}
			result.Recommendations = append(result.Recommendations, step)
		}
		f.IOCs, f.Citations = []finding.IOC{ioc}, []finding.Citation{{Host: host, Path: cited, Quote: ioc.Value}}
		result.Findings = append(result.Findings, f)
		result.Chain = append(result.Chain, finding.Step{Finding: f.ID})
	}
	return result
}

func TestAResultLosesNothingOnItsWayIntoASitesCase(t *testing.T) {
	s := server.New(server.Config{GraderToken: "t"})
	t.Cleanup(func() { s.Shutdown(t.Context()) })
	c, ctx := client.New(s.Conn()), client.WithGraderToken(t.Context(), "t")
	settings := &eval.Settings{Overrides: map[string]int32{"clean": 0}}
	for seed := range int64(4) {
		world := &pb.WorldRef{Task: "breach_medium@1", Seed: &seed, Settings: settings.Overrides}
		archive, err := c.Grader.GetArchive(ctx, &pb.GetArchiveRequest{World: world})
		require.NoError(t, err)
		key, err := c.Grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: world})
		require.NoError(t, err)

		episode := eval.Play(ctx, c, settings, eval.Job{Task: world.Task, Seed: seed}, eval.SubmittingSite(flawless(t, key.TruthDag), archive.Tar))
		require.NoError(t, episode.Err)
		assert.InDelta(t, 1, episode.Report().GetFindings(), 1e-6, "seed %d", seed)
		assert.Greater(t, episode.Report().GetContainment(), 0.2, "seed %d", seed)
	}
}
