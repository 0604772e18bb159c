package env

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/proving/hostfs"
	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	shellViewChars = 8000
	// notesRoom is kept free for the lines that end a view, and errorChars is the most of it for an error.
	notesRoom  = 500
	errorChars = 250
)

// A unit of work is about a nanosecond, so an endless loop costs a server a fraction of a second.
var shellLimits = command.Limits{Work: 200e6, WorkPerByte: 400, MaxWork: 4e9, Memory: 64 << 20}

// terminal gathers what a command prints, as far as a view has room, and counts the rest.
type terminal struct {
	shown              strings.Builder
	cutLines, cutBytes int
	// cutErrors keeps the first message that was cut, since it may say that the output is not whole.
	cutErrors string
	// from lists the files that the shown text was made from.
	from []string
}

func (t *terminal) print(line command.Line) bool {
	text := line.Text
	if room := shellViewChars - notesRoom - t.shown.Len(); t.cutBytes == 0 {
		fits := text
		if len(text) > room {
			// A whole number of lines, unless one alone would fill much of the view.
			fits = text[:charStart(text, room)]
			if end := strings.LastIndexByte(fits, '\n') + 1; len(fits)-end < shellViewChars/4 {
				fits = fits[:end]
			}
		}
		t.shown.WriteString(fits)
		text = text[len(fits):]
		if about, ok := line.Origin.(command.About); ok && fits != "" {
			t.from = append(t.from, about.File.Info().Path)
		}
	}
	t.cutLines += strings.Count(text, "\n")
	t.cutBytes += len(text)
	return true
}

func (t *terminal) printError(line command.Line) bool {
	if t.print(line); t.cutBytes > 0 && t.cutErrors == "" {
		t.cutErrors = line.Body()
	}
	return true
}

// view ends the output with a line for each thing that the agent could not tell from it.
func (t *terminal) view(result shell.Result, stopped error) string {
	view := printable(t.shown.String())
	note := func(text string) {
		if view != "" && !strings.HasSuffix(view, "\n") {
			view += "\n"
		}
		view += "[" + clip(printable(text), errorChars) + "]"
	}
	if t.cutBytes > 0 {
		note(fmt.Sprintf("cut: %d more line(s), %d bytes; narrow it with grep, head, tail or cut", t.cutLines, t.cutBytes))
	}
	switch {
	case stopped != nil:
		note("ERROR: " + stopped.Error())
	case result.Mistake != nil && !strings.Contains(t.shown.String(), result.Mistake.Error()):
		// Under 2>/dev/null, a program that this shell lacks would seem to have found nothing.
		note("not shown: " + result.Mistake.Error())
	case t.cutErrors != "":
		note("among what was cut: " + t.cutErrors)
	}
	switch {
	case stopped == nil && result.Status != 0:
		note("exit status " + strconv.Itoa(result.Status))
	case view == "":
		note("no output")
	}
	return view
}

// printable puts a dot for each byte that no text field or terminal should be sent.
func printable(text string) string {
	clean := []byte(text)
	for at := 0; at < len(text); {
		char, size := utf8.DecodeRuneInString(text[at:])
		isControl := char < ' ' && char != '\n' && char != '\t' && char != '\r' || char == 0x7f
		if isControl || char == utf8.RuneError && size == 1 {
			clean[at] = '.'
		}
		at += size
	}
	return string(clean)
}

func (e *Episode) shell(world *worldgen.World, action Action) effect {
	var screen terminal
	opened := map[string]bool{}
	result, err := shell.Run(action.Command, shell.Config{
		FS: hostfs.New(world), Dir: e.dir, Limits: shellLimits,
		Stdout: screen.print, Stderr: screen.printError,
		OnOpen: func(file command.File) { opened[file.Info().Path] = true },
	})
	did := effect{view: screen.view(result, err), log: "Ran a command."}
	if errors.Is(err, shell.ErrFault) {
		// Its cause may name the server's memory, which a replay would not repeat.
		did.view, err = screen.view(result, shell.ErrFault), shell.ErrFault
	}
	if err != nil {
		did.log, did.err = "The command was stopped.", clip(printable(err.Error()), errorChars)
	}
	e.dir = strings.Clone(result.Dir)
	if e.dir != "/" {
		did.log += " The working directory is " + echo(e.dir) + "."
	}
	for _, name := range screen.from {
		opened[name] = true
	}
	e.readByShell = e.readByShell.withFiles(world.Host, maps.Keys(opened))
	did.opens[1] = e.examined(action.Command, screen.from)
	return did
}

// examined picks the one file that dense feedback may pay for, as it would for a Read: the first new
// one that the command both names and shows. Otherwise a blind sweep of the host would earn it all.
func (e *Episode) examined(line string, shown []string) string {
	for _, name := range slices.Compact(shown) {
		if strings.Contains(line, path.Base(name)) && !e.hasOpened(name) {
			return name
		}
	}
	return ""
}
