package intel

import (
	"encoding/csv"
	"regexp"
	"strings"
)

var (
	// remarkColumn is one whose links lead to reports, and not to what they report.
	remarkColumn = regexp.MustCompile(`(?i)reference|link$|comment|description|notes?$|reporter`)
	firstColumn  = regexp.MustCompile(`(?i)^(ip.?|range.?)?(start|first|from|begin)(.?(ip|addr(ess)?))?$`)
	maskColumn   = regexp.MustCompile(`(?i)^((sub)?(net)?.?mask|prefix.?len(gth)?)$`)
	lastColumn   = regexp.MustCompile(`(?i)^(ip.?|range.?)?(end|last|to|stop)(.?(ip|addr(ess)?))?$`)
)

// table is what a header says of the lines below it.
type table struct {
	comma  rune
	header []string
}

// readHeader reports whether a line has columns.
func (t *table) readHeader(line string) bool {
	at := strings.IndexAny(line, ",;\t")
	if at >= 0 {
		t.comma = rune(line[at])
		t.header = t.split(line)
	}
	return at >= 0
}

func (t *table) split(line string) []string {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = t.comma, true, t.comma != '\t'
	cells, _ := reader.Read()
	return cells
}

// opensCell reports whether the last quote of a line starts a cell.
func (t *table) opensCell(line string) bool {
	at := strings.LastIndexByte(strings.ReplaceAll(line, `""`, "''"), '"')
	if t.header == nil || at < 0 || at+1 == len(line) {
		return false
	}
	return at > 0 && rune(line[at-1]) == t.comma || at == 0 && rune(line[1]) != t.comma
}

// values gives the cells of a row that may hold indicators, or the whole of a line that is not a row.
// The two columns of a range become one.
func (t *table) values(line string) (values []string) {
	if t.header == nil {
		return []string{line}
	}
	cells := t.split(line)
	if len(cells) != len(t.header) {
		return []string{line}
	}
	for i, name := range t.header {
		switch {
		case remarkColumn.MatchString(name):
		case len(values) > 0 && lastColumn.MatchString(name) && cells[i] != "" && firstColumn.MatchString(t.header[i-1]):
			values[len(values)-1] += "-" + cells[i]
		case len(values) > 0 && maskColumn.MatchString(name) && cells[i] != "":
			values[len(values)-1] += "/" + strings.TrimPrefix(cells[i], "/")
		default:
			values = append(values, cells[i])
		}
	}
	return values
}
