package env

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/needle"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	// A long matching line is shown from a little before its first hit.
	maxLineBytes = 280
	leadInBytes  = 120
	// moreRoom is kept free for the line that ends a cut list.
	moreRoom = 60
)

func search(world *worldgen.World, action Action) effect {
	name, scope, found := locate(world.Host.StatEntry, action.Path)
	if !found {
		return noSuchFile(name)
	}
	query, spec := action.Query, world.Task.Behaviour()
	if spec.TrimsQueries {
		query = strings.TrimSpace(query)
	}
	subject := echo(query)
	if worldgen.Printable(query) == query {
		subject = `"` + subject + `"`
	}
	if name != "/" {
		subject += " in " + echo(name)
	}
	sought, wanted := needle.New(query), page{subject, action.Offset, spec.ViewChars}
	if scope.Kind() == worldgen.Folder {
		return searchFolder(scope, sought, wanted)
	}
	var (
		did        effect
		shownLines bool
	)
	scope.LendText(func(text string) { did, shownLines = searchFile(scope.Path(), text, sought, wanted, spec.ShowsMatches) })
	if shownLines {
		did.opens = [2]string{name, scope.Path()}
	}
	return did
}

type fileHits struct {
	path string
	hits int
	// relevance is hits per line, at most 1, in thousandths.
	relevance int
}

func rate(path, text string, hits int) fileHits {
	lines := strings.Count(text, "\n")
	if !strings.HasSuffix(text, "\n") {
		lines++
	}
	return fileHits{path, hits, (2000*min(hits, lines) + lines) / (2 * lines)}
}

func (f fileHits) appendTo(entry []byte) []byte {
	entry = strconv.AppendInt(append(entry, "  "+echo(f.path)+"  hits="...), int64(f.hits), 10)
	digit := func(place int) byte { return byte('0' + f.relevance/place%10) }
	return append(append(entry, "  relevance="...), digit(1000), '.', digit(100), digit(10), digit(1))
}

func searchFolder(folder worldgen.Entry, sought *needle.Needle, wanted page) effect {
	var found []fileHits
	for file := range folder.Descendants() {
		if file.Kind() != worldgen.Regular {
			continue
		}
		file.LendText(func(text string) {
			hits := 0
			sought.Each(text, func(int) { hits++ })
			if hits > 0 {
				found = append(found, rate(file.Path(), text, hits))
			}
		})
	}
	slices.SortStableFunc(found, func(a, b fileHits) int { return cmp.Compare(b.relevance, a.relevance) })
	return wanted.list(" file(s) matched.\n", len(found), func(i int, entry []byte) []byte { return found[i].appendTo(entry) })
}

func searchFile(path, text string, sought *needle.Needle, wanted page, withText bool) (did effect, shownLines bool) {
	var firstHits []int // one per matching line
	hits, lineEnd := 0, -1
	sought.Each(text, func(at int) {
		if hits++; at > lineEnd {
			firstHits = append(firstHits, at)
			lineEnd = endOfLine(text, at)
		}
	})
	summary := ""
	if hits > 0 {
		summary = " line(s) matched.\n" + string(rate(path, text, hits).appendTo(nil))
	}
	did = wanted.list(summary, len(firstHits), func(i int, entry []byte) []byte {
		hit := firstHits[i]
		start := strings.LastIndexByte(text[:hit], '\n') + 1
		entry = strconv.AppendInt(append(entry, "  offset="...), int64(start), 10)
		if !withText {
			return entry
		}
		entry = append(entry, ": "...)
		end := endOfLine(text, hit)
		if end-start > maxLineBytes && hit-start > leadInBytes {
			entry, start = append(entry, "…"...), charStart(text, hit-leadInBytes)
		}
		return append(entry, clip(text[start:end], maxLineBytes)...)
	})
	return did, withText && wanted.skip < int64(len(firstHits))
}

func endOfLine(text string, from int) int {
	if length := strings.IndexByte(text[from:], '\n'); length >= 0 {
		return from + length
	}
	return len(text)
}

// page is the part of a search's results that one view shows.
type page struct {
	subject   string
	skip      int64
	viewChars int
}

// list renders as many entries as fit a view, starting after the skipped ones. Echoes and lines
// are clipped short enough that the first entry always fits.
func (p page) list(summary string, total int, appendEntry func(i int, view []byte) []byte) effect {
	subject, skip := p.subject, p.skip
	if total == 0 {
		return effect{view: "SEARCH " + subject + ": 0 results.", log: "Searched for " + subject + ": nothing found."}
	}
	if skip >= int64(total) {
		return failure(fmt.Sprintf("offset %d is past the end of the list, which has %d entries", skip, total))
	}
	view := append(make([]byte, 0, min(p.viewChars, 128+48*total)), "SEARCH "+subject+": "+strconv.Itoa(total)+summary...)
	for i := int(skip); i < total; i++ {
		longer := appendEntry(i, append(view, '\n'))
		if len(longer) > p.viewChars-moreRoom && i > int(skip) {
			view = append(view, "\n["+strconv.Itoa(total-i)+" more; continue at offset="+strconv.Itoa(i)+"]"...)
			break
		}
		view = longer
	}
	return effect{view: string(view), log: "Searched for " + subject + ": " + strconv.Itoa(total) + " found."}
}
