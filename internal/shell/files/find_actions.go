package files

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
)

func action(do func(entry)) predicate {
	return func(e entry) bool {
		do(e)
		return true
	}
}

var findDirective = regexp.MustCompile(`%([-0#+ ]*\d{0,9}(?:\.\d{0,9})?)([ABCT].|[A-Za-z%])`)

func (f *finder) action(name string) predicate {
	switch name {
	case "-exec":
		return f.exec()
	case "-print":
		return action(func(e entry) { f.Write(e.saying(e.name + "\n")) })
	case "-print0":
		return action(func(e entry) { f.Write(e.saying(e.name + "\x00")) })
	case "-ls":
		return action(func(e entry) { f.Write(e.saying(f.longLine(e))) })
	}
	format := escapes.Replace(f.next())
	return action(func(e entry) {
		f.Write(e.saying(fillIn(f.Call, findDirective, format, func(modifiers, name string) string {
			return pad(f.Call, f.field(e, name), modifiers)
		})))
	})
}

func (f *finder) longLine(e entry) string {
	f.Spend(command.StepCost)
	if line, has := e.ownDescription(); has {
		return line
	}
	line := fmt.Sprintf("%9s %6d %s %3d %-8s %-8s %8d %s %s", unknown, diskBytes(e)/1024, spellMode(e.info.Mode), links(f.Call, e),
		f.field(e, "u"), f.field(e, "g"), e.Size(), shortTime(e.info.Modified.In(f.zone), f.FS.Now()), strings.ReplaceAll(e.name, " ", `\ `))
	if e.isLink() {
		line += " -> " + e.info.Link
	}
	return line + "\n"
}

// statLetters gives stat's letter for those of -printf that mean the same.
var statLetters = map[string]byte{"p": 'n', "s": 's', "b": 'b', "m": 'a', "M": 'A', "U": 'u', "G": 'g', "n": 'h', "%": '%'}

func (f *finder) field(e entry, name string) string {
	if len(name) > 1 {
		return f.timeField(e, name[0], name[1:])
	}
	switch name {
	case "f":
		return path.Base(e.name)
	case "h":
		if end := strings.LastIndexByte(e.name, '/'); end >= 0 {
			return e.name[:end]
		}
		return "."
	case "P":
		parts := strings.Split(e.name, "/")
		return strings.Join(parts[len(parts)-e.depth:], "/")
	case "d":
		return strconv.Itoa(e.depth)
	case "k":
		return strconv.FormatInt(diskBytes(e)/1024, 10)
	case "l":
		return e.info.Link
	case "y":
		return kindOf(e.info.Mode).letter
	case "Y":
		return kindOf(followed(f.Call, e).info.Mode).letter
	case "u":
		return nameOrID(f.Call, command.Users, e.info)
	case "g":
		return nameOrID(f.Call, command.Groups, e.info)
	case "a", "c", "t":
		return f.timeField(e, name[0], "")
	}
	return statText(f.Call, e, statLetters[name])
}

// find shows seconds with ten decimals.
var timeFormats = map[string]string{"": "%a %b %e %T.%N0 %Y", "@": "%s.%N0", "+": "%F+%T.%N0", "T": "%T.%N0", "X": "%T.%N0", "S": "%S.%N0"}

func (f *finder) timeField(e entry, which byte, part string) string {
	at := timeOf(e.info, which)
	if at.IsZero() {
		return unknown
	}
	return dates.Format(f.Meter, at.In(f.zone), cmp.Or(timeFormats[part], "%"+part))
}

func (f *finder) exec() predicate {
	var words []string
	for !f.at(";") {
		if len(words) > 1 && words[len(words)-1] == "{}" && f.at("+") {
			f.next()
			return f.execTogether(words[:len(words)-1])
		}
		if len(f.rest) == 0 {
			break
		}
		words = append(words, f.next())
	}
	if len(words) == 0 || !f.at(";") {
		f.fail(errors.New(`-exec needs a command that ends in \; or {} +`))
	}
	f.next()
	return func(e entry) bool { return f.Shell.Exec(substitute(f.Call, words, "{}", e.name), f.Stdout) == 0 }
}

func (f *finder) execTogether(words []string) predicate {
	var names []string
	f.batches = append(f.batches, func() {
		if names != nil && f.Shell.Exec(slices.Concat(words, names), f.Stdout) != 0 {
			f.Status = 1
		}
	})
	return action(func(e entry) {
		f.Hold(command.LineBytes + len(e.name))
		names = append(names, e.name)
	})
}

// substitute puts a value wherever a mark stands in the words.
func substitute(c *command.Call, words []string, mark, value string) []string {
	filled, size := make([]string, len(words)), 0
	for i, word := range words {
		size += command.LineBytes + len(word) + strings.Count(word, mark)*len(value)
		c.Room(size)
		filled[i] = strings.ReplaceAll(word, mark, value)
	}
	c.Spend(size)
	return filled
}
