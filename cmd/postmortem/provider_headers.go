package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// openAIHeaders gives, as "Name: value" lines, the headers that OpenAI's own libraries take from the environment.
func openAIHeaders() (lines []string) {
	if organization := environment("OPENAI_ORG_ID"); organization != "" {
		lines = append(lines, "OpenAI-Organization: "+organization)
	}
	if project := environment("OPENAI_PROJECT_ID"); project != "" {
		lines = append(lines, "OpenAI-Project: "+project)
	}
	return append(lines, headerLinesIn("OPENAI_CUSTOM_HEADERS")...)
}

func anthropicHeaders() []string { return headerLinesIn("ANTHROPIC_CUSTOM_HEADERS") }

// headerLinesIn passes over lines that are no header, as the providers' own libraries do.
func headerLinesIn(variable string) []string {
	lines := strings.Split(environment(variable), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, ":") })
}

// connectionHeaders belong to the HTTP client, which would ignore them or break.
var connectionHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Accept-Encoding"}

// parseHeaders reads "Name: value" lines. A header in a later group replaces the same one in an earlier group.
// Its errors quote no value, which may be a secret.
func parseHeaders(groups ...[]string) (http.Header, error) {
	all := http.Header{}
	for _, lines := range groups {
		group := http.Header{}
		for _, line := range lines {
			name, value, hasColon := strings.Cut(line, ":")
			name = http.CanonicalHeaderKey(strings.TrimSpace(name))
			value = strings.TrimSpace(value)
			switch {
			case !hasColon || !httpguts.ValidHeaderFieldName(name):
				return nil, errors.New(`a header must be written as "Name: value"`)
			case !httpguts.ValidHeaderFieldValue(value):
				return nil, fmt.Errorf("the header %s has a line break or a control character in its value", name)
			case slices.Contains(connectionHeaders, name):
				return nil, fmt.Errorf("the header %s cannot be set", name)
			}
			group.Add(name, value)
		}
		maps.Copy(all, group)
	}
	return all, nil
}
