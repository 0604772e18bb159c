package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
)

const defaultOpenAIModel = "gpt-6-luna"

type modelOptions struct {
	transportFlags
	temperature float64
}

func (o *modelOptions) addFlags(flags *pflag.FlagSet, s *eval.Settings) {
	flags.StringVar(&s.Model, "model", "", "Use the model with this `NAME`. (default: $MODEL_NAME, or else "+defaultOpenAIModel+" for the policy openai)")
	flags.StringVar(&s.Mode, "mode", "",
		"Have the model act in this `MODE`: tools (native tool calls) or json (a JSON action in each reply, for small models). (default: tools)")
	flags.StringVar(&s.ToolChoice, "tool-choice", "",
		"Set whether each reply must call a tool. The `CHOICE` is auto (the model decides) or required. (default: auto)")
	flags.StringVar(&s.Effort, "effort", "", effortHelp)
	flags.Int64Var(&s.MaxTokens, "max-tokens", 0,
		"Limit each reply of the model to `N` tokens. (default: the provider's limit, or 8192 for the policy anthropic)")
	flags.Float64Var(&o.temperature, "temperature", 0, "Sample at this temperature, a `NUMBER` such as 0 or 0.7. (default: the provider's)")
	flags.StringVar(&s.OpenAIAPI, "openai-api", "", openAIAPIHelp)
	o.addTransport(flags)
}

func isScripted(name string) bool {
	return name == "baseline" || name == eval.TriagePolicy || slices.Contains(policy.Routines, name) || slices.Contains(policy.Cheats, name)
}

// connect fills in the settings' defaults, and gives nil for a scripted policy.
func (o *modelOptions) connect(flags *pflag.FlagSet, s *eval.Settings, progress *progress) (llm.Model, error) {
	if isScripted(s.Policy) {
		modelFlags := []string{"model", "mode", "tool-choice", "effort", "max-tokens", "temperature", "openai-api", "base-url", "header"}
		if slices.ContainsFunc(modelFlags, flags.Changed) {
			return nil, fmt.Errorf("the policy %s uses no model; add --policy openai or --policy anthropic", s.Policy)
		}
		return nil, nil
	}
	s.Model = cmp.Or(s.Model, environment("MODEL_NAME"))
	s.Mode = cmp.Or(s.Mode, "tools")
	if s.ToolChoice == "auto" {
		s.ToolChoice = "" // one spelling of the default, so that a resumed run's settings compare equal
	}
	if flags.Changed("temperature") {
		s.Temperature = &o.temperature
	}

	var (
		config                     = &o.config
		keyNames, headers, efforts []string
		provider                   func(llm.Config) llm.Model
	)
	switch s.Policy {
	case "openai":
		provider, headers, efforts = llm.NewOpenAI, openAIHeaders(), openAIEfforts
		keyNames = locateOpenAI(config)
		s.Model = cmp.Or(s.Model, defaultOpenAIModel)
		s.OpenAIAPI = cmp.Or(s.OpenAIAPI, llm.DefaultOpenAIAPI(config.BaseURL))
		s.OtherBaseURL = !llm.IsOpenAIsOwn(config.BaseURL)
	case "anthropic":
		provider, headers, efforts = llm.NewAnthropic, anthropicHeaders(), anthropicEfforts
		keyNames = locateAnthropic(config)
		s.OtherBaseURL = config.BaseURL != ""
	default:
		return nil, fmt.Errorf("unknown policy %q; use baseline, openai, anthropic or triage, a routine (%s) or a cheat: %s",
			s.Policy, strings.Join(policy.Routines, ", "), strings.Join(policy.Cheats, ", "))
	}
	config.APIKey = environment(keyNames...)
	if config.APIKey == "" {
		return nil, fmt.Errorf("there is no API key; set %s (to anything, for a server that asks for none)", strings.Join(keyNames, " or "))
	}
	if err := cmp.Or(o.check(s, efforts), o.completeTransport(headers)); err != nil {
		return nil, err
	}
	config.Model = s.Model
	config.OpenAIAPI = s.OpenAIAPI
	config.Effort = s.Effort
	config.RequireCall = s.ToolChoice == "required"
	config.MaxTokens = s.MaxTokens
	config.Temperature = s.Temperature
	config.WantReasoning = true
	config.Warn = progress.note
	return provider(*config), nil
}

func (o *modelOptions) check(s *eval.Settings, efforts []string) error {
	switch {
	case s.Model == "":
		return errNoModel
	case !(o.temperature >= 0 && o.temperature <= 100):
		return errors.New("--temperature must be at least 0, and at most 100")
	case s.ToolChoice == "required" && s.Mode == "json":
		return errors.New("--tool-choice required needs --mode tools")
	}
	return cmp.Or(
		checkChoice("mode", s.Mode, "tools", "json"),
		checkChoice("tool choice", s.ToolChoice, "auto", "required"),
		checkChoice("effort", s.Effort, efforts...),
		checkOpenAIAPI(s.OpenAIAPI, s.Policy == "openai"),
	)
}
