package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/agents"
	"github.com/postmortem/postmortem/internal/triage/cases"
	"github.com/postmortem/postmortem/server"
)

const (
	caseChildCommand = "analyze-for-server"
	// caseGrace lets a stopped analysis write what its models have found.
	caseGrace = time.Minute

	minCaseMemoryMiB, maxCaseMemoryMiB = 128, 1 << 24
)

// caseOptions turn the server's case service on.
type caseOptions struct {
	evidenceRoot string
	timeout      time.Duration
	memoryMiB    int
	models       modelFlags
}

func (o *caseOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.evidenceRoot, "evidence-root", "",
		"Let users open triage cases on the evidence below this `DIR`. With --auth, each tenant reaches only the subfolder with its name. (default: cases are off)")
	flags.DurationVar(&o.timeout, "case-timeout", 12*time.Hour, "Stop a case's analysis after this `DURATION`.")
	flags.IntVar(&o.memoryMiB, "case-memory-mib", 4096, "Allow each case's analysis `N` MiB of memory, at least 128. Two analyses may run at once.")
	o.models.add(flags, "case-models", "api (Anthropic's API) or openai (OpenAI or a compatible server)")
}

// open gives nil if cases are off.
func (o *caseOptions) open(config server.Config, tasksDir string) (server.CaseService, error) {
	switch {
	case o.models.Auth == "subscription":
		return nil, errors.New("a subscription is for one person's own use, so a server cannot offer it; use api or openai")
	case o.models.Auth != "" && o.evidenceRoot == "":
		return nil, errors.New("--case-models needs --evidence-root, which turns cases on")
	}
	models, err := o.models.options(nil)
	if err != nil || o.evidenceRoot == "" {
		return nil, err
	}
	child := &cases.Child[caseModels]{
		Args: []string{caseChildCommand}, Settings: caseModels{o.models.Options, o.models.config},
		MemoryMiB: o.memoryMiB, Grace: caseGrace, Logger: config.Logger,
	}
	queue := cases.Config{EvidenceRoot: o.evidenceRoot, DataDir: config.DataDir, Private: []string{tasksDir}, Analyze: child.Analyze, Timeout: o.timeout}
	if models != nil {
		queue.MaxIterations = models.MaxIterations
	}
	if file, isFile := strings.CutPrefix(config.Store, "sqlite:"); isFile {
		queue.Private = append(queue.Private, file)
	}
	if queue.Obsidian, err = obsidianVault(); err != nil {
		return nil, err
	}
	if queue.Obsidian != nil && config.Auth {
		return nil, errors.New("with --auth, every tenant's notes would go to one Obsidian; unset OBSIDIAN_API_KEY")
	}
	return cases.Open(queue)
}

// caseModels are the model flags as the server settled them. Options.Auth is empty if there are no models.
type caseModels struct {
	Options agents.Options
	Config  llm.Config
}

func newCaseChild() *cobra.Command {
	return &cobra.Command{
		Use:    caseChildCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return cases.RunChild(caseModels.analyzer) },
	}
}

func (settled caseModels) analyzer(warn func(string)) (_ cases.Analyzer, err error) {
	var template triage.Case
	if settled.Options.Auth != "" {
		models := modelFlags{Options: settled.Options}
		models.config = settled.Config
		models.config.Warn = warn
		chosen, err := models.provider()
		if err != nil {
			return nil, err
		}
		template.Models = models.connect(chosen)
	}
	template.Obsidian, err = obsidianVault()
	return cases.InProcess(template), err
}
