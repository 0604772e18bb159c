package scan

import (
	"iter"
	"strings"
)

// Items yields the raw items of a JSON array. Any other value is its own one item.
func Items(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest, isArray := strings.CutPrefix(value, "[")
		if !isArray {
			yield(value)
			return
		}
		for {
			item, after := cutValue(skipSpace(rest))
			if item == "" || !yield(item) {
				return
			}
			rest = strings.TrimPrefix(skipSpace(after), ",")
		}
	}
}
