package llm

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	// Properties and Required are those of a JSON Schema for an object.
	Properties map[string]any
	Required   []string
}

type objectSchema struct {
	Type       string         `json:"type"`
	Properties map[string]any `json:"properties"`
	Required   []string       `json:"required,omitempty"`
}

func (t Tool) schema() objectSchema { return objectSchema{"object", t.Properties, t.Required} }

// unquotedArguments gives a call's arguments after Unquote, if it names one of the tools.
func unquotedArguments(tools []Tool, call ToolCall) string {
	at := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return call.Arguments
	}
	return Unquote(call.Arguments, tools[at].Properties)
}

// Unquote decodes each list or object that was sent as a string of JSON where the schema wants the
// thing itself. Servers do that when a model's own format for calls has no types. All else is left as it is.
func Unquote(object string, properties map[string]any) string {
	value, _ := unquote(jsontext.Value(object), map[string]any{"type": "object", "properties": properties})
	return string(value)
}

func unquote(value jsontext.Value, schema any) (_ jsontext.Value, changed bool) {
	rules, _ := schema.(map[string]any)
	switch rules["type"] {
	case "object":
		properties, _ := rules["properties"].(map[string]any)
		var fields map[string]jsontext.Value
		readable, quoted := readEitherWay(value, &fields)
		if !readable || fields == nil {
			return value, false
		}
		changed = quoted
		for name, field := range fields {
			if inner, differs := unquote(field, properties[name]); differs {
				fields[name] = inner
				changed = true
			}
		}
		return rewrite(value, fields, changed)
	case "array":
		var items []jsontext.Value
		readable, quoted := readEitherWay(value, &items)
		if !readable || items == nil {
			return value, false
		}
		changed = quoted
		for i, item := range items {
			if inner, differs := unquote(item, rules["items"]); differs {
				items[i] = inner
				changed = true
			}
		}
		return rewrite(value, items, changed)
	}
	return value, false
}

// readEitherWay reads a value, or the JSON inside it if it is a string.
func readEitherWay(value jsontext.Value, into any) (readable, quoted bool) {
	var inside string
	if value.Kind() == '"' && json.Unmarshal(value, &inside) == nil {
		return json.Unmarshal([]byte(inside), into) == nil, true
	}
	return json.Unmarshal(value, into) == nil, false
}

func rewrite(original jsontext.Value, decoded any, changed bool) (jsontext.Value, bool) {
	if !changed {
		return original, false
	}
	text, _ := json.Marshal(decoded, json.Deterministic(true)) // its parts were all read as JSON
	return text, true
}
