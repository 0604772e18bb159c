package files

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
)

const statLayout = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %d\tInode: %-11i Links: %h\n" +
	"Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w\n"

var statDirective = regexp.MustCompile(`%([-0#+ ]*\d{0,9}(?:\.\d{0,9})?)([A-Za-z%])`)

func stat(c *command.Call) error {
	if err := c.ParseFlags("-c,--format= --printf= -L,--dereference"); err != nil {
		return err
	}
	if len(c.Args) == 0 {
		return errors.New("name a file")
	}
	zone := dates.Zone(c)
	for _, name := range c.Args {
		e, found := look(c, name, c.Has("-L"), "cannot statx '%s'")
		if !found {
			continue
		}
		c.Opened(e.File)
		format, heading := statLayout, ""
		switch own, isDescribed := e.ownDescription(); {
		case c.Has("--printf"):
			format = escapes.Replace(c.Value("--printf"))
		case c.Has("-c"):
			format = c.Value("-c") + "\n"
		case isDescribed:
			format, heading = "", own
		case e.isLink():
			heading = "  File: " + name + " -> " + e.info.Link + "\n"
		default:
			heading = "  File: " + name + "\n"
		}
		c.Write(e.saying(heading + fillIn(c, statDirective, format, func(modifiers, letter string) string {
			return statField(c, e, zone, modifiers, letter[0])
		})))
	}
	return nil
}

// fillIn replaces each directive of a format, given its modifiers and its name.
func fillIn(c *command.Call, directive *regexp.Regexp, format string, value func(modifiers, name string) string) string {
	c.Spend(command.LineCost * len(format))
	size := 0
	return directive.ReplaceAllStringFunc(format, func(spelt string) string {
		c.Spend(command.StepCost)
		groups := directive.FindStringSubmatch(spelt)
		text := value(groups[1], groups[2])
		size += len(text)
		c.Room(size)
		return text
	})
}

var statTimes = map[byte]byte{'x': 'a', 'y': 'm', 'z': 'c', 'w': 'B'}

func statField(c *command.Call, e entry, zone *time.Location, modifiers string, letter byte) string {
	const lowerCase = 'a' - 'A'
	if which, isEpoch := statTimes[letter+lowerCase]; isEpoch {
		width, precision, hasFraction := strings.Cut(modifiers, ".")
		return pad(c, epochText(timeOf(e.info, which), precision, hasFraction), width)
	}
	if which, isTime := statTimes[letter]; isTime {
		if at := timeOf(e.info, which); !at.IsZero() {
			return pad(c, at.In(zone).Format(fullTime), modifiers)
		}
		return pad(c, "-", modifiers)
	}
	return pad(c, statText(c, e, letter), modifiers)
}

func epochText(at time.Time, precision string, hasFraction bool) string {
	if at.IsZero() {
		return "0"
	}
	text := strconv.FormatInt(at.Unix(), 10)
	if !hasFraction {
		return text
	}
	fraction := fmt.Sprintf("%09d", at.Nanosecond())
	if digits, err := strconv.Atoi(precision); err == nil {
		fraction = fraction[:min(digits, len(fraction))]
	}
	return strings.TrimSuffix(text+"."+fraction, ".")
}

func statText(c *command.Call, e entry, letter byte) string {
	mode := e.info.Mode
	switch letter {
	case 'n':
		return e.name
	case 'N':
		if e.isLink() {
			return "'" + e.name + "' -> '" + e.info.Link + "'"
		}
		return "'" + e.name + "'"
	case 's':
		return strconv.FormatInt(e.Size(), 10)
	case 'b':
		return strconv.FormatInt(diskBytes(e)/512, 10)
	case 'B':
		return "512"
	case 'o':
		return strconv.Itoa(blockBytes)
	case 'h':
		return strconv.Itoa(links(c, e))
	case 'a':
		return strconv.FormatUint(uint64(permissions(mode)), 8)
	case 'A':
		return spellMode(mode)
	case 'f':
		return strconv.FormatUint(uint64(kindOf(mode).raw|permissions(mode)), 16)
	case 'F':
		if mode.IsRegular() && e.Size() == 0 {
			return "regular empty file"
		}
		return kindOf(mode).name
	case 'u':
		return spellID(e.info.UID)
	case 'g':
		return spellID(e.info.GID)
	case 'U':
		return nameOrUnknown(c, command.Users, e.info)
	case 'G':
		return nameOrUnknown(c, command.Groups, e.info)
	case '%':
		return "%"
	}
	return unknown
}

func nameOrUnknown(c *command.Call, list string, file command.Info) string {
	if name, known := c.OwnerName(list, file); known {
		return name
	}
	return "UNKNOWN"
}
