package timeline

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	// maxNames bounds the fields that one file may name, since Timesketch refuses a timeline with many hundreds.
	maxNames = 256
	// overflowField has the rest, as text.
	overflowField = "other_fields"
	// maxDots is well within the depth of objects that OpenSearch takes.
	maxDots = 8
)

// reserved keys keep one meaning on every line, whether or not a record fills them.
var reserved = func() map[string]bool {
	const (
		ofRecords = "action count program pid user as_user unknown_user terminal command source_ip source_port destination_ip destination_port " +
			"method name url referrer user_agent status bytes_sent bytes_received within " + overflowField
		ofTimesketch = "tag label comment timesketch_label"
		ofOpenSearch = "_id _index _type _source _routing _version _seq_no _primary_term _field_names _ignored _size _doc_count " +
			"_nested_path _data_stream_timestamp _feature _tier _all _parent _uid"
	)
	keys := map[string]bool{}
	for _, name := range slices.Concat(columns, strings.Fields(ofRecords), strings.Fields(ofTimesketch), strings.Fields(ofOpenSearch)) {
		keys[name] = true
	}
	return keys
}()

func isReserved(name string) bool { return reserved[name] || strings.HasPrefix(name, "__ts_") }

// fieldName is a name as the timeline writes it.
type fieldName struct {
	name string
	key  []byte
	// fixed is its kind if that is known beforehand, and noted has those that the schema was told of.
	fixed, noted kind
}

func newFieldName(given string) *fieldName {
	name := strings.Clone(finding.Text(given))
	if strings.Contains(name, ".") && !makesSoundObjects(name) {
		name = strings.ReplaceAll(name, ".", "_")
	}
	if isReserved(name) || strings.TrimSpace(name) == "" {
		name = "extra_" + name
	}
	if hasKindSuffix(name) {
		name += "_"
	}
	return &fieldName{name: name, key: appendString(nil, name), fixed: fixedKinds[name]}
}

// makesSoundObjects reports whether each part of a name before a dot can be an object.
func makesSoundObjects(name string) bool {
	parts := strings.SplitN(name, ".", maxDots+2)
	isUnusable := func(part string) bool { return strings.TrimSpace(part) == "" || hasKindSuffix(part) }
	return len(parts) <= maxDots+1 && !isReserved(parts[0]) && fixedKinds[parts[0]] <= object && !slices.ContainsFunc(parts, isUnusable)
}

func hasKindSuffix(name string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return false
}
