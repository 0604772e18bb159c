package llm

import (
	"cmp"
	"net/url"
	"strings"
)

// OpenAI's two APIs, as Config.OpenAIAPI names them.
const (
	ResponsesAPI = "responses"
	ChatAPI      = "chat"
)

const (
	openAIHost    = "api.openai.com"
	openAIBaseURL = "https://" + openAIHost + "/v1"
)

// IsOpenAIsOwn reports whether a base URL leads to OpenAI, in any region, and not to a compatible server.
func IsOpenAIsOwn(baseURL string) bool {
	address, err := url.Parse(cmp.Or(baseURL, openAIBaseURL))
	return err == nil && strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+openAIHost)
}

// DefaultOpenAIAPI is Responses for OpenAI, whose reasoning models take tools nowhere else, and
// Chat Completions for other servers, since all of them speak it.
func DefaultOpenAIAPI(baseURL string) string {
	if IsOpenAIsOwn(baseURL) {
		return ResponsesAPI
	}
	return ChatAPI
}

// NewOpenAI reaches OpenAI, or any server that speaks one of its APIs.
func NewOpenAI(config Config) Model {
	if cmp.Or(config.OpenAIAPI, DefaultOpenAIAPI(config.BaseURL)) == ResponsesAPI {
		return newClient(config, &responses{config: config, endpoint: newEndpoint(config, openAIBaseURL, "/responses")})
	}
	return newClient(config, &chat{config: config, endpoint: newEndpoint(config, openAIBaseURL, "/chat/completions")})
}

// openAIFunction describes a tool in both APIs.
type openAIFunction struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Parameters  objectSchema `json:"parameters"`
}

func newOpenAIFunction(tool Tool) openAIFunction {
	return openAIFunction{tool.Name, tool.Description, tool.schema()}
}

// openAIToolChoice is empty for the provider's default.
func openAIToolChoice(config Config, conversation *Conversation) string {
	if config.RequireCall && len(conversation.Tools) > 0 {
		return "required"
	}
	return ""
}
