package files

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// unknown stands where the evidence does not say.
const unknown = "?"

const blockBytes = 4096

type kind struct {
	bits fs.FileMode
	// letter is find's, and mark is the one that ls -l starts with.
	letter, mark string
	name         string
	// raw is the type's part of st_mode.
	raw uint32
}

var kinds = []kind{
	{fs.ModeDir, "d", "d", "directory", 0o040000},
	{fs.ModeSymlink, "l", "l", "symbolic link", 0o120000},
	{fs.ModeNamedPipe, "p", "p", "fifo", 0o010000},
	{fs.ModeSocket, "s", "s", "socket", 0o140000},
	{fs.ModeCharDevice, "c", "c", "character special file", 0o020000},
	{fs.ModeDevice, "b", "b", "block special file", 0o060000},
}

func kindOf(mode fs.FileMode) kind {
	for _, known := range kinds {
		if mode&known.bits != 0 {
			return known
		}
	}
	return kind{0, "f", "-", "regular file", 0o100000}
}

// specialBits are in the order of the x that each one's letter replaces.
var specialBits = []fs.FileMode{fs.ModeSetuid, fs.ModeSetgid, fs.ModeSticky}

// permissions gives the bits that chmod takes.
func permissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, special := range specialBits {
		if mode&special != 0 {
			bits |= 0o4000 >> i
		}
	}
	return bits
}

func spellMode(mode fs.FileMode) string {
	text := []byte(kindOf(mode).mark + mode.Perm().String()[1:])
	for i, special := range specialBits {
		switch at := 3 + 3*i; {
		case mode&special == 0:
		case text[at] == 'x':
			text[at] = "sst"[i]
		default:
			text[at] = "SST"[i]
		}
	}
	return string(text)
}

func spellID(id int64) string {
	if id < 0 {
		return unknown
	}
	return strconv.FormatInt(id, 10)
}

func nameOrID(c *command.Call, list string, file command.Info) string {
	if name, known := c.OwnerName(list, file); known {
		return name
	}
	return spellID(command.OwnerOf(list, file))
}

// links counts a folder's own entry, its dot, and the two dots of each folder in it. Hard links are not known.
func links(c *command.Call, e entry) int {
	if !e.info.Mode.IsDir() {
		return 1
	}
	files, _ := c.List(e.File)
	count := 2
	for _, file := range files {
		if file.Info().Mode.IsDir() {
			count++
		}
	}
	return count
}

// diskBytes is the room that a file takes, in whole blocks.
func diskBytes(e entry) int64 {
	if e.info.Mode.IsRegular() {
		return roundUp(e.Size(), blockBytes) * blockBytes
	}
	return e.Size() / blockBytes * blockBytes
}

// roundUp counts the units that it takes to hold an amount.
func roundUp(amount, unit int64) int64 { return (amount + unit - 1) / unit }

// humanSize is -h: rounded up, with one decimal below ten.
func humanSize(size int64) string {
	const step = 1024
	if size < step {
		return strconv.FormatInt(size, 10)
	}
	unit, suffixes := int64(step), "KMGTP"
	for roundUp(size, unit) >= step && len(suffixes) > 1 {
		unit, suffixes = unit*step, suffixes[1:]
	}
	if tenths := roundUp(10*size, unit); tenths < 100 {
		return fmt.Sprintf("%d.%d%c", tenths/10, tenths%10, suffixes[0])
	}
	return fmt.Sprintf("%d%c", roundUp(size, unit), suffixes[0])
}

// timeOf picks one of a file's times by find's letter for it.
func timeOf(info command.Info, letter byte) time.Time {
	switch letter {
	case 'a', 'A':
		return info.Accessed
	case 'c', 'C':
		return info.Changed
	case 'B':
		return info.Born
	}
	return info.Modified
}

// shortTime is what ls -l shows: the hour of a recent time, and the year of any other.
func shortTime(at, now time.Time) string {
	const halfYear = 15778476 * time.Second
	switch {
	case at.IsZero():
		return fmt.Sprintf("%12s", unknown)
	case at.After(now.Add(-halfYear)) && !at.After(now):
		return at.Format("Jan _2 15:04")
	}
	return at.Format("Jan _2  2006")
}

const fullTime = "2006-01-02 15:04:05.000000000 -0700"

// pad applies the flags and width of a printf directive, such as -20 or .19.
func pad(c *command.Call, text, modifiers string) string {
	widthText, precisionText, hasPrecision := strings.Cut(strings.TrimLeft(modifiers, "-0#+ "), ".")
	if precision, _ := strconv.Atoi(precisionText); hasPrecision {
		text = text[:min(len(text), precision)]
	}
	width, _ := strconv.Atoi(widthText)
	missing := max(width-len(text), 0)
	c.Fit(missing)
	switch {
	case strings.Contains(modifiers, "-"):
		return text + strings.Repeat(" ", missing)
	case strings.HasPrefix(modifiers, "0"):
		return strings.Repeat("0", missing) + text
	}
	return strings.Repeat(" ", missing) + text
}

var escapes = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\0`, "\x00", `\\`, `\`)
