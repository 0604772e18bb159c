package files

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const knownTests = "-name -iname -path -regex -lname -type -perm -user -group -uid -gid -nouser -size -empty -executable " +
	"-newer -newerXY -mtime -mmin (and -a..., -c...) -maxdepth -mindepth -prune -print -print0 -printf -ls"

var (
	newerTest = regexp.MustCompile(`^-newer([amcB])([amcBt])$`)
	ageTest   = regexp.MustCompile(`^-([amc])(time|min)$`)
)

func (f *finder) test(name string) predicate {
	switch name {
	case "-name", "-iname":
		return f.glob(name, func(e entry) string { return path.Base(e.name) })
	case "-path", "-ipath", "-wholename", "-iwholename":
		return f.glob(name, func(e entry) string { return e.name })
	case "-lname", "-ilname":
		fits := f.glob(name, func(e entry) string { return e.info.Link })
		return func(e entry) bool { return e.isLink() && fits(e) }
	case "-regex", "-iregex":
		return f.regex(name == "-iregex")
	case "-type", "-xtype":
		return f.kind(name == "-xtype")
	case "-perm":
		return f.permissions(f.next())
	case "-user", "-uid":
		return f.owner(command.Users)
	case "-group", "-gid":
		return f.owner(command.Groups)
	case "-nouser":
		return func(e entry) bool { return f.isNameless(command.Users, e.info) }
	case "-nogroup":
		return func(e entry) bool { return f.isNameless(command.Groups, e.info) }
	case "-size":
		return f.size(f.next())
	case "-empty":
		return f.isEmpty
	case "-executable":
		return func(e entry) bool { return followed(f.Call, e).info.Mode&0o111 != 0 }
	case "-false", "-writable":
		return func(entry) bool { return false }
	case "-newer":
		return f.newer('m', 'm')
	case "-anewer", "-cnewer":
		return f.newer(name[1], 'm')
	}
	if groups := newerTest.FindStringSubmatch(name); groups != nil {
		return f.newer(groups[1][0], groups[2][0])
	}
	if groups := ageTest.FindStringSubmatch(name); groups != nil {
		return f.age(groups[1][0], groups[2] == "min")
	}
	f.fail(fmt.Errorf("%.80s is not supported; these are: %s", name, knownTests))
	return always
}

func (f *finder) glob(test string, subject func(entry) string) predicate {
	glob := regex.Glob(f.Meter, f.next(), test[1] == 'i')
	return func(e entry) bool { return glob.Match(subject(e)) }
}

var emacsOperator = regexp.MustCompile(`\[\^?\]?[^\]]*\]|\\.|[+?]`)

func (f *finder) regex(ignoreCase bool) predicate {
	pattern := f.next()
	if f.regexSyntax == regex.Basic {
		// find's own dialect is the basic one, but for a bare + and ?.
		pattern = emacsOperator.ReplaceAllStringFunc(pattern, func(token string) string {
			if len(token) == 1 {
				return `\` + token
			}
			return token
		})
	}
	compiled, err := regex.Compile(f.Meter, regex.Options{Syntax: f.regexSyntax, IgnoreCase: ignoreCase, WholeLine: true}, pattern)
	f.fail(err)
	return func(e entry) bool { return compiled.Match(e.name) }
}

func (f *finder) kind(ofTarget bool) predicate {
	letters := strings.Split(f.next(), ",")
	if slices.ContainsFunc(letters, func(letter string) bool { return len(letter) != 1 || !strings.ContainsAny(letter, "fdlpscb") }) {
		f.fail(fmt.Errorf("-type takes f, d, l, p, s, c or b, not %.20q", strings.Join(letters, ",")))
	}
	wanted := strings.Join(letters, "")
	return func(e entry) bool {
		if ofTarget {
			e = followed(f.Call, e)
		}
		return strings.Contains(wanted, kindOf(e.info.Mode).letter)
	}
}

func (f *finder) isNameless(list string, file command.Info) bool {
	_, named := f.OwnerName(list, file)
	return !named && command.OwnerOf(list, file) >= 0
}

func (f *finder) isEmpty(e entry) bool {
	if e.info.Mode.IsDir() {
		files, err := f.List(e.File)
		return len(files) == 0 && err == nil
	}
	return e.info.Mode.IsRegular() && e.Size() == 0
}

// signed splits +N, -N or N into the wanted result of a comparison, and N.
func (f *finder) signed(text string) (order int, number int64) {
	switch {
	case strings.HasPrefix(text, "+"):
		order, text = 1, text[1:]
	case strings.HasPrefix(text, "-"):
		order, text = -1, text[1:]
	}
	return order, int64(f.integer(text))
}

func (f *finder) size(text string) predicate {
	digits := strings.TrimRight(text, "cbkMG")
	unit := cmp.Or(map[string]int64{"c": 1, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}[text[len(digits):]], 512)
	order, units := f.signed(digits)
	return func(e entry) bool { return cmp.Compare(roundUp(e.Size(), unit), units) == order }
}

func (f *finder) owner(list string) predicate {
	name := f.next()
	if f.HasAccount(list, name) {
		return func(e entry) bool { return f.IsOwner(list, name, e.info) }
	}
	if strings.Trim(name, "+-0123456789") != "" {
		f.fail(fmt.Errorf("%.80q is not in the host's %s; give a number", name, list))
		return always
	}
	order, wanted := f.signed(name)
	return func(e entry) bool {
		id := command.OwnerOf(list, e.info)
		return id >= 0 && cmp.Compare(id, wanted) == order
	}
}

func (f *finder) newer(which, reference byte) predicate {
	var since time.Time
	if operand := f.next(); reference == 't' {
		f.Spend(dates.ParseCost)
		at, err := dates.Parse(operand, f.FS.Now().In(f.zone))
		f.fail(err)
		since = at
	} else if file, err := f.Lstat(operand); err != nil {
		f.fail(fmt.Errorf("'%s': %w", operand, err))
	} else {
		since = timeOf(file.Info(), reference)
	}
	return f.timed(which, func(at time.Time) bool { return at.After(since) })
}

// timed tests one of a file's times, and says so once if it is not known.
func (f *finder) timed(which byte, fits func(time.Time) bool) predicate {
	warned := false
	return func(e entry) bool {
		at := timeOf(e.info, which)
		if at.IsZero() && !warned {
			warned = true
			f.Stderr(command.Line{Text: "find: that time is not known for " + e.name + ", and perhaps others; they count as not newer\n"})
		}
		return !at.IsZero() && fits(at)
	}
}

func (f *finder) age(which byte, inMinutes bool) predicate {
	order, amount := f.signed(f.next())
	now := f.FS.Now()
	if now.IsZero() {
		f.fail(fmt.Errorf("%w, as in -newermt 2024-03-01", dates.ErrNoNow))
	}
	return f.timed(which, func(at time.Time) bool {
		age := now.Sub(at)
		if !inMinutes {
			return cmp.Compare(int64(age/(24*time.Hour)), amount) == order
		}
		if order < 0 {
			return int64(age/time.Minute) < amount
		}
		return cmp.Compare(roundUp(int64(age), int64(time.Minute)), amount) == order
	})
}

var symbolicMode = regexp.MustCompile(`^([ugoa]*)[=+]([rwxst]+)$`)

var modeLetters = map[rune]uint64{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777, 'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000}

func bitsOf(letters string) (bits uint64) {
	for _, letter := range letters {
		bits |= modeLetters[letter]
	}
	return bits
}

func (f *finder) permissions(text string) predicate {
	mode := strings.TrimLeft(text, "-/")
	wanted, err := strconv.ParseUint(mode, 8, 12)
	if err != nil {
		for clause := range strings.SplitSeq(mode, ",") {
			if parts := symbolicMode.FindStringSubmatch(clause); parts != nil {
				wanted |= bitsOf(cmp.Or(parts[1], "a")) & bitsOf(parts[2])
			} else {
				f.fail(fmt.Errorf("%.80q is not a mode such as -4000, /6000 or -u=s", text))
			}
		}
	}
	return func(e entry) bool {
		switch bits := uint64(permissions(e.info.Mode)); text[0] {
		case '-':
			return bits&wanted == wanted
		case '/':
			return bits&wanted != 0 || wanted == 0
		default:
			return bits == wanted
		}
	}
}
