package triage

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Analysts keep fingerprints in their known-good files. One that changes undoes their dismissals.
func TestTheExampleCaseKeepsItsFingerprints(t *testing.T) {
	const golden = "testdata/fingerprints.txt"
	result, err := Examine(t.Context(), Case{Evidence: []string{"../../examples/case/shop01"}})
	require.NoError(t, err)
	var lines []string
	for _, f := range result.Findings {
		lines = append(lines, f.Rule+" "+f.Fingerprint+"\n")
	}
	slices.Sort(lines)
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(strings.Join(lines, "")), 0o600))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), strings.Join(lines, ""), "if a rule now sees something else, run go test ./internal/triage -run Fingerprints -update")
}

func TestTwoBehavioursOfOneScriptWithOneTechniqueHaveTwoFingerprints(t *testing.T) {
	c := hostWith(t, "-- both /tmp/run.sh at=20:00 --\n#!/bin/sh\ndocker run --privileged alpine true\nnsenter -t 1 -m sh\n")
	found := ofRule(analyze(t, c).Result, "scripts")
	require.Len(t, found, 2)
	assert.Equal(t, found[0].Technique, found[1].Technique)
	assert.NotEqual(t, found[0].Fingerprint, found[1].Fingerprint)
}
