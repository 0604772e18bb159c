package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/text/edits"
)

// keys gives what is compared of each line.
func (d *differ) keys(side *diffSide) []string {
	const spaces = " \t\n\v\f\r"
	var steps []func(string) string
	if d.Has("--strip-trailing-cr") {
		steps = append(steps, func(text string) string { return strings.Replace(text, "\r\n", "\n", 1) })
	}
	if hasAny(d.Call, "-b", "-Z") {
		steps = append(steps, func(text string) string { return strings.TrimRight(text, spaces) })
	}
	if d.Has("-b") {
		steps = append(steps, squeezeSpaces)
	}
	if d.Has("-w") {
		steps = append(steps, func(text string) string { return only(text, func(b byte) bool { return !isSpace(b) }) })
	}
	if d.Has("-i") {
		steps = append(steps, upper)
	}
	keys, made := make([]string, len(side.lines)), 0
	for i, line := range side.lines {
		keys[i] = line.Text
		for _, step := range steps {
			d.Spend(command.LineCost + 4*len(line.Text))
			made += len(line.Text)
			d.Room(made)
			keys[i] = step(keys[i])
		}
	}
	return keys
}

func squeezeSpaces(text string) string {
	squeezed := make([]byte, 0, len(text))
	for i, b := range []byte(text) {
		if !isSpace(b) {
			squeezed = append(squeezed, b)
		} else if i == 0 || !isSpace(text[i-1]) {
			squeezed = append(squeezed, ' ')
		}
	}
	return string(squeezed)
}

// hunks groups the changes whose context would touch.
func (d *differ) hunks(a, b *diffSide) (hunks [][]edits.Change) {
	before, after := d.keys(a), d.keys(b)
	previousEnd := 0
	for _, change := range edits.Between(d.Meter, before, after, d.context) {
		if hunks == nil || change.OldStart-previousEnd > 2*d.context {
			hunks = append(hunks, nil)
		}
		hunks[len(hunks)-1] = append(hunks[len(hunks)-1], change)
		previousEnd = change.OldEnd
	}
	if !d.Has("-B") {
		return hunks
	}
	hasText := func(key string) bool { return key != "" && key != "\n" }
	matters := func(change edits.Change) bool {
		return slices.ContainsFunc(before[change.OldStart:change.OldEnd], hasText) ||
			slices.ContainsFunc(after[change.NewStart:change.NewEnd], hasText)
	}
	return slices.DeleteFunc(hunks, func(hunk []edits.Change) bool { return !slices.ContainsFunc(hunk, matters) })
}

func (d *differ) printHunks(a, b *diffSide, hunks [][]edits.Change) {
	if !hasAny(d.Call, "-u", "-U", "--unified") {
		for _, hunk := range hunks {
			d.printNormal(a, b, hunk[0])
		}
		return
	}
	d.Print("--- " + d.label(a) + "\n+++ " + d.label(b) + "\n")
	for _, hunk := range hunks {
		d.printUnified(a, b, hunk)
	}
}

func (d *differ) label(side *diffSide) string {
	modified := time.Unix(0, 0)
	if side.file != nil && !side.file.Info().Modified.IsZero() {
		modified = side.file.Info().Modified
	} else if now := d.FS.Now(); !now.IsZero() && (side.file != nil || side.name == "-") {
		modified = now
	}
	return side.name + modified.UTC().Format("\t2006-01-02 15:04:05.000000000 -0700")
}

func (d *differ) printLines(mark string, lines []command.Line) {
	for _, line := range lines {
		d.Write(line.With(mark + line.Body()))
		if !endsLine(line.Text) {
			d.Print("\\ No newline at end of file\n")
		}
	}
}

func (d *differ) printNormal(a, b *diffSide, change edits.Change) {
	deleted, inserted := a.lines[change.OldStart:change.OldEnd], b.lines[change.NewStart:change.NewEnd]
	letter := "c"
	if len(deleted) == 0 {
		letter = "a"
	} else if len(inserted) == 0 {
		letter = "d"
	}
	d.Print(normalRange(change.OldStart, change.OldEnd) + letter + normalRange(change.NewStart, change.NewEnd) + "\n")
	d.printLines("< ", deleted)
	if letter == "c" {
		d.Print("---\n")
	}
	d.printLines("> ", inserted)
}

func normalRange(start, end int) string {
	if end-start > 1 {
		return fmt.Sprintf("%d,%d", start+1, end)
	}
	return strconv.Itoa(end)
}

func (d *differ) printUnified(a, b *diffSide, hunk []edits.Change) {
	first, last := hunk[0], hunk[len(hunk)-1]
	above, below := min(d.context, first.OldStart), min(d.context, len(a.lines)-last.OldEnd)
	at, end := first.OldStart-above, last.OldEnd+below
	d.Print("@@ -" + unifiedRange(at, end) + " +" + unifiedRange(first.NewStart-above, last.NewEnd+below) + " @@\n")
	for _, change := range hunk {
		d.printLines(" ", a.lines[at:change.OldStart])
		d.printLines("-", a.lines[change.OldStart:change.OldEnd])
		d.printLines("+", b.lines[change.NewStart:change.NewEnd])
		at = change.OldEnd
	}
	d.printLines(" ", a.lines[at:end])
}

func unifiedRange(start, end int) string {
	if end-start == 1 {
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}
