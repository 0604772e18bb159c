package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The longest replies of today's models, 128,000 tokens with their encrypted reasoning, take about 2 MB.
const (
	maxReplyBytes = 16 << 20
	// maxReplyTokens counts JSON tokens, since an empty object takes 3 bytes to send and hundreds to hold.
	maxReplyTokens = 250_000
	maxRedirects   = 5
)

var errReplyTooLarge = fmt.Errorf("the provider's answer is over the limit of %d MiB or %d JSON tokens", maxReplyBytes>>20, maxReplyTokens)

// anyJSON lets through the broken text and repeated names that models and evidence produce.
var anyJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// endpoint is the one URL of a provider's that a client posts to.
type endpoint struct {
	baseURL, path string
	header        http.Header
	client        *http.Client
}

func newEndpoint(config Config, defaultBaseURL, path string) *endpoint {
	header := http.Header{
		"Authorization": {"Bearer " + config.APIKey},
		"Content-Type":  {"application/json"},
		"Accept":        {"application/json"},
		"User-Agent":    {"postmortem"},
	}
	maps.Copy(header, config.Header)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// By default only two stay open, and a parallel run would keep making new ones.
	transport.MaxIdleConns = 256
	transport.MaxIdleConnsPerHost = 256
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	return &endpoint{baseURL: cmp.Or(config.BaseURL, defaultBaseURL), path: path, header: header, client: client}
}

// checkRedirect keeps keys and evidence from going to a server that the user did not name.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	sameOrigin := next.URL.Scheme == first.Scheme && next.URL.Host == first.Host
	if !sameOrigin || next.Method != http.MethodPost || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// address keeps the base URL's query. People also give the endpoint's whole URL, or end Anthropic's in /v1 as they do OpenAI's.
func (e *endpoint) address() (string, error) {
	address, err := url.Parse(e.baseURL)
	if err != nil {
		return "", errors.New("the base URL is not a URL; write one such as http://127.0.0.1:8000/v1")
	}
	base := strings.TrimRight(address.Path, "/")
	switch {
	case strings.HasSuffix(base, e.path):
		return address.String(), nil
	case strings.HasSuffix(base, "/v1"):
		return address.JoinPath(strings.TrimPrefix(e.path, "/v1")).String(), nil
	}
	return address.JoinPath(e.path).String(), nil
}

// post gives the body of a successful answer, which is valid JSON. An error status is a *failure.
func (e *endpoint) post(ctx context.Context, payload any) ([]byte, error) {
	address, err := e.address()
	if err != nil {
		return nil, err
	}
	// Prompt caches and signed thinking need the same bytes each time.
	body, err := json.Marshal(payload, json.Deterministic(true), anyJSON)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return nil, &unreachable{host: request.URL.Host, cause: err}
	}
	defer response.Body.Close()
	return readAnswer(response)
}

func readAnswer(response *http.Response) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("the provider's answer broke off: %w", err)
	}
	if len(body) > maxReplyBytes || hasTooManyTokens(body) {
		return nil, errReplyTooLarge
	}
	switch status := response.StatusCode; {
	case status >= 400:
		return nil, newFailure(status, response.Header, body)
	case status >= 300:
		return nil, &failure{status: status, message: "a redirect to " + response.Header.Get("Location") + ", which is not followed; check the base URL"}
	case !jsontext.Value(body).IsValid(anyJSON):
		return nil, notJSON(response.Header.Get("Content-Type"), body)
	}
	return body, nil
}

func hasTooManyTokens(body []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), anyJSON)
	for range maxReplyTokens + 1 {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func notJSON(contentType string, body []byte) error {
	if strings.Contains(contentType, "json") {
		return fmt.Errorf("the provider's answer is not valid JSON: %s", body)
	}
	return fmt.Errorf("the provider answered with %s and not JSON; check the base URL", cmp.Or(contentType, "no Content-Type header"))
}
