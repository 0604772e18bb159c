package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/cases"
	"github.com/postmortem/postmortem/server"
)

// caseOptions turn the server's case service on.
type caseOptions struct {
	evidenceRoot string
	models       modelFlags
}

func (o *caseOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.evidenceRoot, "evidence-root", "", "turn cases on, for the evidence below this `DIR`; with --auth, each tenant has the folder of its name there")
	o.models.add(flags, "case-models", "api (Anthropic) or openai (or a compatible server)")
}

// open gives nil if cases are off.
func (o *caseOptions) open(config server.Config, tasksDir string) (_ *cases.Desk, err error) {
	var template triage.Case
	switch {
	case o.models.Auth == "subscription":
		return nil, errors.New("a subscription is for one person's own use, so a server cannot offer it; use api or openai")
	case o.models.Auth != "" && o.evidenceRoot == "":
		return nil, errors.New("--case-models needs --evidence-root")
	}
	if template.Models, err = o.models.options(func(line string) { config.Logger.Warn(line) }); err != nil || o.evidenceRoot == "" {
		return nil, err
	}
	if template.Obsidian, err = obsidianVault(); err != nil {
		return nil, err
	} else if template.Obsidian != nil && config.Auth {
		return nil, errors.New("with --auth, every tenant's notes would go to one Obsidian; unset OBSIDIAN_API_KEY")
	}
	store, isFile := strings.CutPrefix(config.Store, "sqlite:")
	if !isFile {
		store = ""
	}
	return cases.Open(o.evidenceRoot, config.DataDir, template, store, tasksDir)
}
