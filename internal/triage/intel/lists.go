package intel

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxListLine = 64 << 20
	maxRowLines = 100
	// maxNamedRuns bounds the runs of line numbers that a warning spells out.
	maxNamedRuns = 200
)

func (l *Local) readLists(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("list of indicators: %w", err)
	}
	if !info.IsDir() {
		return l.readList(path)
	}
	found := false
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.Type()&^fs.ModeSymlink != 0:
			return err
		}
		found = true
		return l.readList(filepath.Join(path, name))
	})
	if err == nil && !found {
		err = fmt.Errorf("list of indicators %s: the folder has no files", path)
	}
	return err
}

var (
	// The Tor Project's own list is called torbulkexitlist.
	torName = regexp.MustCompile(`(?i)(^|[^a-z])tor([^a-z]|$|bulk|exit)`)
	// torRecord starts the lines of its exit-addresses that have no address.
	torRecord   = regexp.MustCompile(`^(ExitNode|Published|LastStatus) `)
	commentLine = regexp.MustCompile(`^\s*(#|;|//|!)`)
	// rowStart is a first cell that only looks like a comment: an empty one, or a number such as "#12".
	rowStart = regexp.MustCompile(`^(#\d+[,;\t]|;\S)`)
	// comment follows a value. A "#" within a URL is part of that.
	comment  = regexp.MustCompile(`(?:^|[\s,;"'])[^\s,;/#]*(?:/[\d.]+)?(#)|\s(;|//|--\s)`)
	refanger = strings.NewReplacer(
		" [.] ", ".", "[.]", ".", "(.)", ".", "{.}", ".", "[dot]", ".", "(dot)", ".", `\.`, ".", "[:]", ":", "[://]", "://", `\/`, "/", "–", "-", "—", "-",
	)
)

// list is one file being read.
type list struct {
	name    string
	into    *index
	isTor   bool
	columns table
	found   bool
	// header is the number of the line that columns came from.
	header int
	// unread lines gave nothing, or hold a damaged address. Those in commented have a value in a comment.
	unread, commented []int
}

func (l *Local) readList(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("list of indicators: %w", err)
	}
	defer file.Close()
	own := list{name: filepath.Base(path), into: &l.bad}
	if torName.MatchString(own.name) {
		own.into, own.isTor = &l.tor, true
	}
	lines := bufio.NewScanner(transform.NewReader(file, utf.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxListLine)
	lines.Split(splitLines)
	own.read(lines)
	if err = lines.Err(); err == nil && !own.found {
		err = errors.New("it has no address, range, domain or hash")
	}
	if err != nil {
		return fmt.Errorf("list of indicators %s: %w", path, err)
	}
	l.warn(own.name, own.unread, "could not be read as an address, range, domain or hash")
	l.warn(own.name, own.commented, "had a further value in a comment, which was not listed")
	return nil
}

// splitLines takes LF, CRLF and CR alone.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// read joins the lines of a row whose quoted cell has line breaks. If the quote is never closed, each stands alone.
func (l *list) read(lines *bufio.Scanner) {
	var held []string
	number := 1
	release := func() {
		for i, line := range held {
			l.readLine(number-len(held)+i, line)
		}
		held = held[:0]
	}
	for lines.Scan() {
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		held = append(held, line)
		number++
		oddQuotes := strings.Count(line, `"`)%2 == 1
		switch {
		case len(held) == 1 && oddQuotes && l.columns.opensCell(line):
		case len(held) == 1 || len(held) == maxRowLines:
			release()
		case oddQuotes && l.columns.opensCell(line):
			release() // another row, so the first was damaged
		case oddQuotes:
			l.readLine(number-len(held), strings.Join(held, " "))
			held = held[:0]
		}
	}
	release()
}

func (l *list) readLine(number int, line string) {
	isRow := l.header != 0 && rowStart.MatchString(line) && len(l.columns.split(line)) == len(l.columns.header)
	if commentLine.MatchString(line) && !isRow {
		if !l.found && l.columns.readHeader(strings.TrimLeft(line, "# ")) {
			l.header = number
		}
		return
	}
	var sum reading
	for _, cell := range l.columns.values(line) {
		sum.add(refanger.Replace(strings.ToLower(cell)))
	}
	if l.isTor {
		// A list of exits also has the relays' fingerprints, which look like hashes.
		sum.indicators = slices.DeleteFunc(sum.indicators, func(entry indicator) bool { return entry.name != "" })
	}
	if len(sum.indicators) > 0 {
		l.take(sum.indicators, line)
	} else if !l.found && l.columns.readHeader(line) && !sum.damaged {
		l.header = number
	}
	isEmpty := !strings.ContainsFunc(line, isAlphanumeric) || l.isTor && torRecord.MatchString(line)
	if sum.damaged || len(sum.indicators) == 0 && !isEmpty {
		l.unread = append(l.unread, number)
	}
	if sum.commented {
		l.commented = append(l.commented, number)
	}
}

func (l *list) take(indicators []indicator, line string) {
	for _, entry := range indicators {
		l.into.add(entry, l.name)
	}
	// Only the first row shows that the line before it was a header.
	if !l.found && l.header != 0 && len(l.columns.split(line)) == len(l.columns.header) {
		l.unread = slices.DeleteFunc(l.unread, func(number int) bool { return number == l.header })
	}
	l.found = true
}

// reading is what one line gave.
type reading struct {
	indicators         []indicator
	damaged, commented bool
}

func (r *reading) add(text string) {
	text, remark := cutComment(text)
	r.addWords(text)
	var ignored reading
	ignored.addWords(remark)
	r.commented = r.commented || len(ignored.indicators) > 0
}

func cutComment(text string) (value, remark string) {
	if !strings.ContainsAny(text, "#;/-") {
		return text, ""
	}
	groups := comment.FindStringSubmatchIndex(text)
	if groups == nil {
		return text, ""
	}
	mark, after := max(groups[2], groups[4]), groups[1]
	return text[:mark], text[after:]
}

func (r *reading) addWords(text string) {
	for word := range strings.FieldsFuncSeq(joinRanges(text), isSeparator) {
		found := parseIndicators(word)
		r.indicators = append(r.indicators, found...)
		if len(found) == 0 && damagedAddress.MatchString(word) {
			_, isPlain := parseListed(word)
			r.damaged = r.damaged || !isPlain
		}
	}
}

func isSeparator(r rune) bool {
	return r <= ' ' || strings.ContainsRune(",;|\"'`<>(){}^\u00a0\u200b“”‘’", r)
}

func isAlphanumeric(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit) }

// warn names lines by their numbers, with a run of them as "3-7".
func (l *Local) warn(list string, numbers []int, problem string) {
	var runs []string
	rest := numbers
	for len(rest) > 0 && len(runs) < maxNamedRuns {
		length := 1
		for length < len(rest) && rest[length] == rest[0]+length {
			length++
		}
		run := strconv.Itoa(rest[0])
		if length > 1 {
			run += "-" + strconv.Itoa(rest[length-1])
		}
		runs, rest = append(runs, run), rest[length:]
	}
	if len(rest) > 0 {
		runs = append(runs, fmt.Sprintf("and %d more", len(rest)))
	}
	noun := "line"
	if len(numbers) > 1 {
		noun = "lines"
	}
	if len(numbers) > 0 {
		l.Warnings = append(l.Warnings, fmt.Sprintf("In the list %s, %s %s %s.", finding.Text(list), noun, strings.Join(runs, ", "), problem))
	}
}
