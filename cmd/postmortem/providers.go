package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/llm"
)

var errNoModel = errors.New("name a model with --model or MODEL_NAME")

func environment(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// transportFlags are those of every command that reaches a model. They fill in a config.
type transportFlags struct {
	config  llm.Config
	headers []string
}

func (t *transportFlags) addTransport(flags *pflag.FlagSet) {
	flags.StringVar(&t.config.BaseURL, "base-url", "",
		"Reach the model at this `URL`, such as http://127.0.0.1:8000/v1. (default: $API_BASE_URL or $OPENAI_BASE_URL for OpenAI's API, $ANTHROPIC_BASE_URL for Anthropic's, or else the provider's own)")
	flags.StringArrayVar(&t.headers, "header", nil, "Send this `HEADER` with each request to the model, written as \"Name: value\". May be repeated.")
	flags.DurationVar(&t.config.Timeout, "request-timeout", 10*time.Minute,
		"Give up on a request to the model after this `DURATION`, such as 90s or 10m.")
	flags.IntVar(&t.config.Retries, "retries", 5, "Repeat a request to the model up to `N` times if it fails for a temporary reason, such as a rate limit.")
}

// completeTransport needs the base URL to be settled. The flags' headers replace the environment's.
func (t *transportFlags) completeTransport(environmentHeaders []string) (err error) {
	switch {
	case t.config.BaseURL != "" && !isWebURL(t.config.BaseURL):
		return errors.New("the base URL must start with http:// or https://, as in http://127.0.0.1:8000/v1; check --base-url, or else the variable that sets it")
	case t.config.Timeout <= 0 || t.config.Retries < 0:
		return errors.New("--request-timeout must be above 0, and --retries at least 0")
	}
	t.config.Header, err = parseHeaders(environmentHeaders, t.headers)
	return err
}

// The levels of --effort that each provider has. A model may take fewer.
var (
	claudeEfforts    = []string{"low", "medium", "high", "xhigh", "max"}
	anthropicEfforts = append([]string{"none"}, claudeEfforts...)
	openAIEfforts    = append([]string{"none", "minimal"}, claudeEfforts...)
)

const (
	effortHelp    = "Have the model reason at this `LEVEL`: none, minimal (openai only), low, medium, high, xhigh or max. (default: the provider's)"
	openAIAPIHelp = "Use this `API` of OpenAI's: responses or chat. (default: responses at OpenAI's own address, and chat at any other)"
)

// checkChoice passes a flag that was not given.
func checkChoice(what, value string, valid ...string) error {
	if value == "" || slices.Contains(valid, value) {
		return nil
	}
	last := len(valid) - 1
	return fmt.Errorf("unknown %s %q; use %s or %s", what, value, strings.Join(valid[:last], ", "), valid[last])
}

func checkOpenAIAPI(api string, isOpenAI bool) error {
	if api != "" && !isOpenAI {
		return errors.New("--openai-api applies only to the provider openai")
	}
	return checkChoice("OpenAI API", api, llm.ResponsesAPI, llm.ChatAPI)
}

// locateOpenAI fills in the base URL, and names the variables that may hold its key. Neither service's
// key goes to the other if that can be helped.
func locateOpenAI(config *llm.Config) (keyNames []string) {
	config.BaseURL, keyNames = cmp.Or(config.BaseURL, environment("API_BASE_URL", "OPENAI_BASE_URL")), []string{"OPENAI_API_KEY", "HF_TOKEN"}
	if own := llm.IsOpenAIsOwn(config.BaseURL); !own && (config.BaseURL == environment("API_BASE_URL") || strings.Contains(config.BaseURL, "huggingface.co")) {
		slices.Reverse(keyNames)
	} else if own && strings.HasPrefix(environment("HF_TOKEN"), "hf_") {
		return keyNames[:1]
	}
	return keyNames
}

// locateAnthropic fills in the base URL, and names the variable that holds its key.
func locateAnthropic(config *llm.Config) (keyNames []string) {
	config.BaseURL = cmp.Or(config.BaseURL, environment("ANTHROPIC_BASE_URL"))
	return []string{"ANTHROPIC_API_KEY"}
}
