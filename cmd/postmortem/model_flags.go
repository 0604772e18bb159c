package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage/agents"
)

// modelFlags say which models investigate a case.
type modelFlags struct {
	agents.Options
	transportFlags
	prompts string
	// providerFlag names the flag that sets Auth.
	providerFlag string
	// own holds the flags that mean nothing without --auth.
	own *pflag.FlagSet
}

// add takes the name of the flag that chooses the provider.
func (m *modelFlags) add(flags *pflag.FlagSet, auth, choices string) {
	flags.StringVar(&m.Auth, auth, "", "Let models investigate, which sends evidence to this `PROVIDER`: "+choices+".")
	m.providerFlag = auth
	m.own = pflag.NewFlagSet("", pflag.ContinueOnError)
	m.own.StringVar(&m.Model, "model", "",
		"Use the model with this `NAME` for the agents that investigate. (default: claude-opus-5-6 for api, $MODEL_NAME for openai, claude's own for subscription)")
	m.own.StringVar(&m.AuditorModel, "auditor-model", "",
		"Use the model with this `NAME` for the auditor, which checks the other agents' claims. (default: Claude Haiku, or the same as --model for openai)")
	m.own.StringVar(&m.config.Effort, "effort", "", effortHelp)
	m.own.IntVar(&m.MaxIterations, "max-iterations", 10, "Send agents to investigate the evidence at most `N` times. MAX_ITERATIONS sets this too.")
	m.own.IntVar(&m.MaxTurns, "max-turns", 30, "Allow an agent at most `N` replies each time that it is sent to the evidence.")
	m.own.Int64Var(&m.TokenBudget, "token-budget", 10_000_000,
		"Stop the models once they have used `N` tokens, input and output together. 0 means no limit.")
	m.own.Int64Var(&m.config.MaxTokens, "max-tokens", 0,
		"Limit each reply of a model to `N` tokens. (default: 16000 for api, or else the provider's limit)")
	m.own.StringVar(&m.prompts, "prompts", "", "Replace built-in prompts with the files of the same names in this `DIR`.")
	m.own.StringVar(&m.config.OpenAIAPI, "openai-api", "", openAIAPIHelp)
	m.addTransport(m.own)
	flags.AddFlagSet(m.own)
}

func (m *modelFlags) addForPerson(flags *pflag.FlagSet) {
	m.add(flags, "auth", "api (Anthropic's API), openai (OpenAI or a compatible server) or subscription (your own Claude Code login)")
	flags.StringVar(&m.Program, "claude-bin", "claude", "Run this `PROGRAM` as Claude Code, for --auth subscription.")
}

// options gives nil if no provider was chosen.
func (m *modelFlags) options(note func(string)) (_ *agents.Options, err error) {
	if m.Auth == "" {
		m.own.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s has no effect until a provider is chosen; add --%s api or --%[2]s openai", flag.Name, m.providerFlag)
			}
		})
		return nil, err
	}
	if text := environment("MAX_ITERATIONS"); text != "" && !m.own.Changed("max-iterations") {
		m.MaxIterations, _ = strconv.Atoi(text)
	}
	if m.MaxIterations < 1 || m.MaxTurns < 1 || m.TokenBudget < 0 || m.config.MaxTokens < 0 {
		return nil, errors.New("--max-iterations (or MAX_ITERATIONS) and --max-turns must be at least 1, and --token-budget and --max-tokens at least 0")
	}
	m.config.Warn = note
	chosen, err := m.provider()
	if err != nil {
		return nil, err
	}
	err = cmp.Or(
		checkChoice("effort", m.config.Effort, chosen.efforts...),
		checkOpenAIAPI(m.config.OpenAIAPI, m.Auth == "openai"),
		chosen.complete(),
		m.completeTransport(chosen.headers),
	)
	if err != nil {
		return nil, err
	}
	if m.Prompts, err = agents.LoadPrompts(m.prompts); err != nil {
		return nil, fmt.Errorf("--prompts: %w", err)
	}
	m.config.Model = m.Model
	m.Model = cmp.Or(m.Model, "claude's default")
	return m.connect(chosen), nil
}

func (m *modelFlags) connect(chosen workerProvider) *agents.Options {
	connected := m.Options
	connected.Worker = chosen.connect(m.config)
	connected.Auditor = chosen.connect(m.auditorConfig())
	return &connected
}

// auditorConfig leaves the effort to the provider, since the auditor's model may take none.
func (m *modelFlags) auditorConfig() llm.Config {
	config := m.config
	config.Model = m.AuditorModel
	config.Effort = ""
	return config
}

// workerProvider is what differs between the choices of --auth.
type workerProvider struct {
	connect func(llm.Config) llm.Worker
	// complete fills in the provider's defaults, key and address.
	complete         func() error
	efforts, headers []string
}

func (m *modelFlags) provider() (workerProvider, error) {
	program := m.Program
	m.Program = ""
	switch m.Auth {
	case "api":
		connect := func(config llm.Config) llm.Worker { return llm.Loop(llm.NewAnthropic(config)) }
		return workerProvider{connect, m.completeAnthropic, anthropicEfforts, anthropicHeaders()}, nil
	case "openai":
		connect := func(config llm.Config) llm.Worker { return llm.Loop(llm.NewOpenAI(config)) }
		return workerProvider{connect, m.completeOpenAI, openAIEfforts, openAIHeaders()}, nil
	case "subscription":
		connect := func(config llm.Config) llm.Worker { return llm.NewClaudeCLI(m.Program, config) }
		complete := func() error { return m.completeSubscription(program) }
		return workerProvider{connect, complete, claudeEfforts, nil}, nil
	}
	return workerProvider{}, fmt.Errorf("unknown provider %q; use api, openai or subscription", m.Auth)
}

func (m *modelFlags) completeAnthropic() error {
	m.Model = cmp.Or(m.Model, "claude-opus-5-6")
	m.AuditorModel = cmp.Or(m.AuditorModel, "claude-haiku-5-5")
	m.config.MaxTokens = cmp.Or(m.config.MaxTokens, 16_000)
	m.config.APIKey = environment(locateAnthropic(&m.config)...)
	if m.config.APIKey == "" {
		return errors.New("there is no API key; set ANTHROPIC_API_KEY")
	}
	return nil
}

func (m *modelFlags) completeOpenAI() error {
	m.Model = cmp.Or(m.Model, environment("MODEL_NAME"))
	m.AuditorModel = cmp.Or(m.AuditorModel, m.Model)
	key := environment(locateOpenAI(&m.config)...)
	switch {
	case m.Model == "":
		return errNoModel
	case key == "" && llm.IsOpenAIsOwn(m.config.BaseURL):
		return errors.New("there is no API key; set OPENAI_API_KEY, or name a server with --base-url")
	}
	m.config.APIKey = cmp.Or(key, "none")
	return nil
}

func (m *modelFlags) completeSubscription(program string) error {
	found, err := exec.LookPath(program)
	if err != nil {
		return fmt.Errorf("%q is not a program; install Claude Code and log in to it, or give --claude-bin", program)
	}
	if slices.ContainsFunc([]string{"base-url", "header", "retries", "max-tokens"}, m.own.Changed) {
		return errors.New("--base-url, --header, --retries and --max-tokens do not apply to --auth subscription")
	}
	m.AuditorModel = cmp.Or(m.AuditorModel, "haiku")
	m.Program, err = filepath.Abs(found)
	return err
}
