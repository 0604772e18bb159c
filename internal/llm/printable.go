package llm

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Shorter keys are placeholders, such as "EMPTY" or "anything". Masking one where it is an
// ordinary word would garble an error, or change what a model does.
const (
	minSecretInErrors  = 8
	minSecretInReplies = 20
)

// secretsOf lists what a server is given that must reach neither a log nor a run file.
func secretsOf(config Config) []string {
	secrets := []string{config.APIKey}
	if address, err := url.Parse(config.BaseURL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, address.User.Username(), password, address.RawQuery)
	}
	for name, values := range config.Header {
		if !credentialHeader.MatchString(name) {
			continue
		}
		for _, value := range values {
			// A server may quote a token without its scheme.
			_, token, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, token)
		}
	}
	return secrets
}

// credentialHeader leaves out headers such as a beta's name, which an error must be able to quote.
var credentialHeader = anyOf(`auth|key|token|secret|password|cookie|credential|signature|jwt`)

func newMasker(secrets []string, minBytes int) *strings.Replacer {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range longestFirst {
		if len(secret) >= minBytes {
			// A server may quote it as in JSON or in a URL.
			for _, form := range []string{secret, strings.ReplaceAll(secret, "/", `\/`), url.QueryEscape(secret)} {
				pairs = append(pairs, form, "[hidden]")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

const maxErrorChars = 400

// oneLine makes a provider's text fit for a terminal or a log.
func oneLine(text string) string {
	isGap := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	// Only the start is kept, so the rest is not worth splitting into words.
	start := strings.ToValidUTF8(fmt.Sprintf("%.*s", 16*maxErrorChars, text), " ")
	return fmt.Sprintf("%.*s", maxErrorChars, strings.Join(strings.FieldsFunc(start, isGap), " "))
}
