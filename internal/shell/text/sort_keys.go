package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// keyEdge is the start or the end of a key. Both numbers count from 1, and are 0 if not given.
type keyEdge struct {
	field, character int
	skipsBlanks      bool
}

// sortKey is one -k.
type sortKey struct {
	start, end keyEdge
	// separator is empty if fields start at blanks.
	separator string
	// order is one of the letters g, h, M, n and V, or zero for the order of bytes.
	order                                     byte
	reverse, foldsCase, dictionary, printable bool
}

var keySyntax = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?([bdfghiMnrV]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([bdfghiMnrV]*))?$`)

// parseSortKeys gives no key if whole records are compared as they are.
func parseSortKeys(c *command.Call) ([]sortKey, error) {
	separator := strings.Replace(c.Value("-t"), `\0`, "\x00", 1)
	if c.Has("-t") && len(separator) != 1 {
		return nil, fmt.Errorf("the separator '%s' must be one character; for a tab, write $'\\t'", separator)
	}
	global := only("bdfghiMnrV", func(letter byte) bool { return c.Has("-" + string(letter)) })
	specs := c.Values("-k")
	if specs == nil && global != "" && global != "r" {
		specs = []string{"1"}
	}
	keys := make([]sortKey, len(specs))
	for i, spec := range specs {
		c.Spend(command.StepCost)
		parts := keySyntax.FindStringSubmatch(spec)
		if parts == nil || isZero(parts[1]) || isZero(parts[2]) || isZero(parts[4]) {
			return nil, fmt.Errorf("invalid key '%s'", spec)
		}
		if parts[3]+parts[6] == "" {
			parts[3], parts[6] = global, global
		}
		letters := parts[3] + parts[6]
		keys[i] = sortKey{
			start: parseKeyEdge(parts[1:4]), end: parseKeyEdge(parts[4:7]), separator: separator,
			reverse: strings.Contains(letters, "r"), foldsCase: strings.Contains(letters, "f"),
			dictionary: strings.Contains(letters, "d"), printable: strings.Contains(letters, "i"),
		}
		orders := only("ghMnV", func(letter byte) bool { return strings.IndexByte(letters, letter) >= 0 })
		if len(orders) > 1 {
			return nil, fmt.Errorf("options '-%s' are incompatible", orders)
		}
		if orders != "" {
			keys[i].order = orders[0]
		}
	}
	return keys, nil
}

func isZero(digits string) bool { return digits != "" && strings.Trim(digits, "0") == "" }

func parseKeyEdge(parts []string) keyEdge {
	field, _ := strconv.Atoi(parts[0])
	character, _ := strconv.Atoi(parts[1])
	return keyEdge{field, character, strings.Contains(parts[2], "b")}
}

// fieldEnd gives the end of the field that starts at a place.
func (k *sortKey) fieldEnd(text string, at int) int {
	if k.separator == "" {
		return skipField(text, at)
	}
	if length := strings.IndexByte(text[at:], k.separator[0]); length >= 0 {
		return at + length
	}
	return len(text)
}

// fieldStart finds the field of an edge.
func (k *sortKey) fieldStart(text string, edge keyEdge) int {
	at := 0
	for field := 1; field < edge.field && at < len(text); field++ {
		at = min(k.fieldEnd(text, at)+len(k.separator), len(text))
	}
	if edge.skipsBlanks {
		at += span(text[at:], isBlank)
	}
	return at
}

func (k *sortKey) cut(text string) string {
	start := min(k.fieldStart(text, k.start)+max(k.start.character-1, 0), len(text))
	end := len(text)
	switch {
	case k.end.character > 0:
		end = min(k.fieldStart(text, k.end)+k.end.character, len(text))
	case k.end.field > 0:
		end = k.fieldEnd(text, k.fieldStart(text, keyEdge{field: k.end.field}))
	}
	return text[start:max(start, end)]
}

// of gives the key of a record, in the form that compare takes.
func (k *sortKey) of(c *command.Call, record string) string {
	text := k.cut(record)
	if k.dictionary || k.printable || k.foldsCase {
		c.Hold(len(text))
	}
	if k.dictionary {
		text = only(text, func(b byte) bool { return isAlnum(b) || isBlank(b) })
	} else if k.printable {
		text = only(text, isPrint)
	}
	if k.foldsCase {
		text = upper(text)
	}
	if k.order == 0 || k.order == 'V' {
		return text
	}
	text = text[span(text, isBlank):]
	switch k.order {
	case 'g':
		c.Spend(command.StepCost + 20*len(text))
		text = floatKey(text)
	case 'M':
		text = monthKey(text)
	default:
		text = numberKey(text, k.order == 'h')
	}
	c.Hold(len(text))
	return text
}

func (k *sortKey) compare(a, b string) int {
	if k.order == 'V' {
		return compareVersions(a, b)
	}
	return strings.Compare(a, b)
}

func (k *sortKey) cost(a, b string) int {
	if k.order == 'V' {
		return 6 * (len(a) + len(b))
	}
	return min(len(a), len(b)) / 16
}
