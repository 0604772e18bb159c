package files

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
)

const lsFlags = "-l -a,--all -A,--almost-all -d,--directory -R,--recursive -t -c -u -S -U -r,--reverse -h,--human-readable -1 " +
	"-n,--numeric-uid-gid -F,--classify -p -L,--dereference -i,--inode -g -o -q -b " +
	"--full-time --time= --time-style= --sort= --color? --group-directories-first"

var timeLetters = map[string]byte{
	"": 'm', "mtime": 'm', "modification": 'm', "atime": 'a', "access": 'a', "use": 'a', "ctime": 'c', "status": 'c', "birth": 'B', "creation": 'B',
}

var timeStyles = map[string]string{"full-iso": "+%F %T.%N %z", "long-iso": "+%F %H:%M", "iso": "+%F %H:%M", "": ""}

type lister struct {
	*command.Call
	long bool
	// which is the letter of the time that is shown and sorted by.
	which      byte
	timeFormat string
	zone       *time.Location
	printed    bool
}

func ls(c *command.Call) error {
	if err := c.ParseFlags(lsFlags); err != nil {
		return err
	}
	l := &lister{Call: c, long: slices.ContainsFunc([]string{"-l", "-n", "-g", "-o", "--full-time"}, c.Has), zone: dates.Zone(c)}
	if err := l.chooseTime(); err != nil {
		return err
	}
	var files, folders []entry
	for _, name := range orHere(c.Args) {
		e, found := look(c, name, c.Has("-L"), "cannot access '%s'")
		if !found {
			continue
		}
		if target := followed(c, e); target.info.Mode.IsDir() && !l.long && !c.Has("-d") && !c.Has("-F") {
			e = target
		}
		c.Hold(4 * command.LineBytes)
		if e.info.Mode.IsDir() && !c.Has("-d") {
			folders = append(folders, e)
		} else {
			files = append(files, e)
			c.Opened(e.File)
		}
	}
	l.print(l.sorted(files), folders)
	for _, folder := range l.sorted(folders) {
		l.listFolder(folder, len(c.Args) > 1 || c.Has("-R"))
	}
	if c.Status != 0 {
		c.Status = 2
	}
	return nil
}

func (l *lister) chooseTime() error {
	l.which = timeLetters[l.Value("--time")]
	switch {
	case l.which == 0:
		return errors.New("--time takes atime, ctime, mtime or birth")
	case l.Has("-c"):
		l.which = 'c'
	case l.Has("-u"):
		l.which = 'a'
	}
	style := l.Value("--time-style")
	if style == "" && l.Has("--full-time") {
		style = "full-iso"
	}
	format, known := timeStyles[style]
	if !known && style[0] != '+' {
		return errors.New("--time-style takes full-iso, long-iso or +FORMAT")
	}
	l.timeFormat = cmp.Or(format, style)
	return nil
}

func (l *lister) sorted(entries []entry) []entry {
	bySize := l.Has("-S") || l.Value("--sort") == "size"
	byTime := l.Has("-t") || l.Value("--sort") == "time" || l.which != 'm' && !l.long
	slices.SortFunc(entries, func(a, b entry) int {
		l.Spend(command.LineCost)
		order := 0
		if bySize {
			order = cmp.Compare(b.Size(), a.Size())
		} else if byTime {
			order = timeOf(b.info, l.which).Compare(timeOf(a.info, l.which))
		}
		return cmp.Or(order, strings.Compare(a.name, b.name))
	})
	if l.Has("-r") {
		slices.Reverse(entries)
	}
	return entries
}

func (l *lister) listFolder(folder entry, titled bool) {
	if l.printed {
		l.Print("\n")
	}
	if titled {
		l.Print(folder.name + ":\n")
	}
	entries := l.sorted(l.entriesOf(folder))
	if _, isDescribed := folder.ownDescription(); l.long && !isDescribed {
		var total int64
		for _, e := range entries {
			total += diskBytes(e)
		}
		if l.Has("-h") {
			l.Print("total " + humanSize(total) + "\n")
		} else {
			l.Print("total " + strconv.FormatInt(total/1024, 10) + "\n")
		}
	}
	l.print(entries, nil)
	l.printed = true
	for _, e := range entries {
		// Only real folders are entered, so a loop of links cannot go on for ever.
		if l.Has("-R") && e.depth > 0 && e.info.Mode.IsDir() && path.Dir(e.info.Path) == folder.info.Path {
			e.name = strings.TrimSuffix(folder.name, "/") + "/" + e.name
			l.listFolder(e, true)
		}
	}
}

func (l *lister) entriesOf(folder entry) (entries []entry) {
	if l.Has("-a") && !l.Guarded {
		parent, err := l.FS.Stat(path.Dir(folder.info.Path))
		if err != nil {
			parent = folder.File
		}
		entries = []entry{newEntry(".", folder.File), newEntry("..", parent)}
	}
	// A responder must not miss a file for want of a flag.
	showsHidden := l.Has("-a") || l.Has("-A") || l.Guarded
	for _, e := range children(l.Call, folder) {
		e.name = path.Base(e.name)
		if l.Has("-L") {
			e = followed(l.Call, e)
		}
		if showsHidden || e.name[0] != '.' {
			entries = append(entries, e)
		}
	}
	return entries
}

// print lists entries. As in GNU's ls, the folders among the operands widen the columns too.
func (l *lister) print(entries, alsoMeasured []entry) {
	l.printed = l.printed || len(entries) > 0
	var widths [4]int
	var rows [][4]string
	if l.long {
		for _, e := range slices.Concat(entries, alsoMeasured) {
			row := l.columns(e)
			for i, cell := range row {
				widths[i] = max(widths[i], len(cell))
			}
			rows = append(rows, row)
		}
	}
	for i, e := range entries {
		if line, has := e.ownDescription(); has && l.long {
			l.Write(e.saying(line))
			continue
		}
		line := l.title(e)
		if l.long {
			line = spellMode(e.info.Mode) + " " + l.align(rows[i], widths) + l.timeText(e) + " " + line
		}
		if l.Has("-i") {
			line = unknown + " " + line
		}
		l.Write(e.saying(line + "\n"))
	}
}

func (l *lister) columns(e entry) [4]string {
	l.Spend(command.StepCost)
	row := [4]string{strconv.Itoa(links(l.Call, e)), spellID(e.info.UID), spellID(e.info.GID), strconv.FormatInt(e.Size(), 10)}
	if !l.Has("-n") {
		row[1], row[2] = nameOrID(l.Call, command.Users, e.info), nameOrID(l.Call, command.Groups, e.info)
	}
	if l.Has("-h") {
		row[3] = humanSize(e.Size())
	}
	return row
}

// align puts numbers to the right of their columns, and names to the left.
func (l *lister) align(row [4]string, widths [4]int) (text string) {
	for i, cell := range row {
		if i == 1 && l.Has("-g") || i == 2 && l.Has("-o") {
			continue
		}
		padding := strings.Repeat(" ", widths[i]-len(cell))
		if isName := (i == 1 || i == 2) && strings.Trim(cell, "0123456789") != ""; isName {
			text += cell + padding + " "
		} else {
			text += padding + cell + " "
		}
	}
	return text
}

func (l *lister) timeText(e entry) string {
	at := timeOf(e.info, l.which).In(l.zone)
	if l.timeFormat == "" || at.IsZero() {
		return shortTime(at, l.FS.Now())
	}
	return dates.Format(l.Meter, at, l.timeFormat[1:])
}

func (l *lister) title(e entry) string {
	if e.isLink() && l.long {
		return e.name + " -> " + e.info.Link + l.indicator(followed(l.Call, e))
	}
	return e.name + l.indicator(e)
}

func (l *lister) indicator(e entry) string {
	switch classifies := l.Has("-F"); {
	case e.info.Mode.IsDir() && (classifies || l.Has("-p")):
		return "/"
	case classifies && e.isLink() && !l.long:
		return "@"
	case classifies && e.info.Mode.IsRegular() && e.info.Mode&0o111 != 0:
		return "*"
	}
	return ""
}
