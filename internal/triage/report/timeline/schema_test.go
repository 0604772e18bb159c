package timeline

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// mapping imitates OpenSearch's dynamic one: the type of each field, by its path.
type mapping map[string]string

var detectedDate = regexp.MustCompile(`^"\d{4}[-/]\d\d[^ ]*"$`)

// index returns the number of values in a document.
func (m mapping) index(t require.TestingT, prefix string, document []byte) (values int) {
	var members map[string]jsontext.Value
	require.NoError(t, json.Unmarshal(document, &members), "%s", document)
	claim := func(path, kind string) {
		if m[path] == "" {
			m[path] = kind
		}
		require.Equal(t, m[path], kind, path)
	}
	for name, value := range members {
		parts := strings.Split(prefix+name, ".")
		require.NotContains(t, parts, "")
		require.NotContains(t, []string{"_id", "_index", "tag", "timesketch_label", "__ts_timeline_id"}, parts[0])
		for i := 1; i < len(parts); i++ {
			claim(strings.Join(parts[:i], "."), "object")
		}
		switch {
		case value.Kind() == '[':
			var inner []jsontext.Value
			require.NoError(t, json.Unmarshal(value, &inner))
			for _, item := range inner {
				values += m.index(t, prefix+name+".", item)
			}
			continue
		case detectedDate.Match(value):
			claim(prefix+name, "date")
		case value.Kind() == '"':
			claim(prefix+name, "text")
		case value.Kind() != '0':
			claim(prefix+name, "boolean")
		case strings.Contains(string(value), "."):
			claim(prefix+name, "float")
		default:
			claim(prefix+name, "long")
		}
		values++
	}
	return values
}

func timelineOf(t require.TestingT, records []artifact.Record, order []int) string {
	timeline := New(JSONL, nil, true)
	for _, i := range order {
		records[i].File = authLog
		require.NoError(t, timeline.Adder(i).Add("web", &records[i]))
	}
	return output(t, timeline)
}

func TestEachFieldHasOneTypeAndNoValueIsLost(t *testing.T) {
	part := rapid.SampledFrom([]string{"a", "a", "b", "", "id", "uid", "ts", "host", "tag", "_id", "__ts_timeline_id", "a_as_text", "a_2", `"`, "within"})
	name := rapid.Map(rapid.SliceOfN(part, 1, 3), func(parts []string) string { return strings.Join(parts, ".") })
	value := rapid.SampledFrom([]any{"x", "7", `","a":`, int64(7), 7.0, 0.5, math.Inf(1), true, "2024-03-05T12:00:00Z", "2024-03-05", "2024/03/05"})
	fields := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) artifact.Field {
		return artifact.Field{Name: name.Draw(t, "name"), Value: value.Draw(t, "value")}
	}), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		var records []artifact.Record
		var order []int
		want, got := 0, 0
		for i := range rapid.IntRange(1, 12).Draw(t, "records") {
			inner := &artifact.Record{Extra: fields.Draw(t, "inner")}
			r := artifact.Record{User: rapid.SampledFrom([]string{"bo", "2024-03-05"}).Draw(t, "user"), Extra: fields.Draw(t, "fields"), Within: []*artifact.Record{inner}}
			records, order = append(records, r), append(order, i)
			want += len(columns) + 1 + len(r.Extra) + len(inner.Extra)
		}
		lines, index := timelineOf(t, records, order), mapping{}
		for line := range strings.Lines(lines) {
			got += index.index(t, "", []byte(line))
		}
		assert.Equal(t, want, got)
		slices.Reverse(order)
		assert.Equal(t, lines, timelineOf(t, records, order), "the order of reading")
	})
}

func TestOnlyWhatConflictsIsRenamed(t *testing.T) {
	records := []artifact.Record{
		{Extra: []artifact.Field{{Name: "uid", Value: "Cx1"}, {Name: "id.orig_h", Value: "192.0.2.1"}, {Name: "version", Value: int64(2)}, {Name: "ttl", Value: int64(3)}}},
		{Extra: []artifact.Field{{Name: "uid", Value: int64(0)}, {Name: "id", Value: "ts/0"}, {Name: "version", Value: "1.2"}, {Name: "gid", Value: "33"}}},
	}
	assert.Regexp(t, `,"uid_as_text":"Cx1","id.orig_h":"192.0.2.1","version_as_integer":2,"ttl":3}\n.*,"uid":0,"id_as_text":"ts/0","version":"1.2","gid":33}\n$`,
		timelineOf(t, records, []int{0, 1}))
}

func TestAFileCannotNameEndlessFields(t *testing.T) {
	var r artifact.Record
	for i := range maxNames + 2 {
		r.Extra = append(r.Extra, artifact.Field{Name: "f" + strconv.Itoa(i), Value: "v"})
	}
	assert.Contains(t, written(t, JSONL, false, r), `"f255":"v","other_fields":"f256=v\nf257=v"}`)
}
