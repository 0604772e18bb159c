package artifact

import (
	"fmt"
	"strings"
	"time"
)

// Doubt is a reason to think that a file holds, or held, more than its records say.
type Doubt struct {
	// Kinds is what was missed. It is empty for damage, which may have hit anything that the file holds.
	Kinds Kinds
	Why   string
}

// Zeros is a run of NULs in a text, which stands where lines were lost.
type Zeros struct {
	Offset, Length int64
	// Resumed is the time of the record after it, or zero.
	Resumed time.Time
}

const (
	// maxTitleLines is how many lines may come before the first record without counting as damage.
	maxTitleLines = 10
	maxZeros      = 100
)

// count is of lines, with the offset of the first.
type count struct {
	lines int
	first int64
}

func (c *count) add(offset int64) {
	if c.lines == 0 {
		c.first = offset
	}
	c.lines++
}

func (c count) say(what string) string {
	if c.lines == 1 {
		return fmt.Sprintf("the line at byte %d %s", c.first, what)
	}
	return fmt.Sprintf("%d lines, from byte %d on, are each one that %s", c.lines, c.first, what)
}

// gatekeeperTally weighs the lines of sshd, or those of sudo.
type gatekeeperTally struct {
	events  int
	strange count
}

// scrutiny watches a parse for what the parser does not say of itself.
type scrutiny struct {
	// line is the one that the parser has in hand, and begun is set once it has taken one.
	line  Line
	begun bool

	titles     int
	garbled    count
	clues      [len(clues)]count
	events     [len(clues)]int
	requests   count
	sshd, sudo gatekeeperTally
	// logins less sshd's sessions is below zero if a session was opened for a login that was not read.
	loginsLessSessions int
	// undated is the index of the first of Outcome.Zeros that no record has followed yet.
	undated int
}

func (in *Input) scrutiniseRecord(r *Record) {
	s := &in.scrutiny
	for ; s.undated < len(in.Zeros) && in.Zeros[s.undated].Offset < r.Offset; s.undated++ {
		in.Zeros[s.undated].Resumed = r.Time
	}
	kind := r.Action.Kind()
	if r.Action != "" {
		in.Events++
		in.Yielded |= kind
	}
	if kind == Requests || in.parser.Topic == Network || in.parser.Topic == Files {
		return
	}
	for i := range clues {
		if clues[i].action == r.Action {
			s.events[i]++
		}
	}
	// A command may quote anything, as a search of the logs does.
	if kind != Commands && r.Action != Login && r.Field(SupersededField) == nil {
		s.lookForClues(r.Message, r.Offset, r.Action)
	}
	if in.parser.Topic == Web && r.Source == "" && looksLikeRequest(r.Message) {
		s.requests.add(r.Offset)
	}
	program := gatekeeper(r.Program)
	if program == 0 || r.Field("serial") != nil { // the kernel's audit of a program is not the program's own word
		return
	}
	switch program {
	case Logins:
		s.sshd.add(r)
		s.pairSession(r, in.Records)
	case Commands:
		s.sudo.add(r)
	}
}

func (s *scrutiny) lookForClues(text string, offset int64, understood Action) {
	for i := range clues {
		if clues[i].action != understood && clues[i].isIn(text) {
			s.clues[i].add(offset)
		}
	}
}

func (t *gatekeeperTally) add(r *Record) {
	if r.Action != "" {
		t.events++
	} else if !isRoutine(r.Message) {
		t.strange.add(r.Offset)
	}
}

// A few strange lines among many events are messages that nobody has listed.
func (t *gatekeeperTally) isMostlyStrange() bool { return t.strange.lines > 2*t.events }

func (s *scrutiny) pairSession(r *Record, position int) {
	const afterRotation = 3 // the login may be the last line of the file before
	if r.Action == Login {
		s.loginsLessSessions += r.Count
	} else if r.Action == SessionOpened && position > afterRotation {
		s.loginsLessSessions--
	}
}

func (in *Input) scrutiniseSkip(offset int64) {
	s := &in.scrutiny
	if s.line.Text == "" || s.line.Offset != offset {
		return
	}
	s.lookForClues(s.line.Text, offset, "")
	if looksLikeRequest(s.line.Text) {
		s.requests.add(offset)
	} else if !s.begun && s.titles < maxTitleLines {
		s.titles++
	}
}

// scrutiniseControls looks at a line that has control characters.
func (in *Input) scrutiniseControls(line Line) {
	if isGarbled(line.Text) {
		in.scrutiny.garbled.add(line.Offset)
	}
	if _, hidden, found := strings.Cut(line.Text, "\r"); found {
		in.scrutiny.lookForClues(hidden, line.Offset, "")
	}
}

func (in *Input) noteZeros(offset, length int64) {
	last := len(in.Zeros) - 1
	if last >= 0 && in.Zeros[last].Offset+in.Zeros[last].Length == offset {
		in.Zeros[last].Length += length
	} else if len(in.Zeros) < maxZeros {
		in.Zeros = append(in.Zeros, Zeros{Offset: offset, Length: length})
	} else {
		in.scrutiny.garbled.add(offset)
	}
}

var lineOf = map[Action]string{Login: "a login", LoginFailed: "a failed login", Sudo: "a command run through sudo", Executed: "an audited command"}

// doubts are in order of how much they tell a reader.
func (in *Input) doubts() (found []Doubt) {
	s := &in.scrutiny
	for i, seen := range s.clues {
		if c := clues[i]; seen.lines > 0 && (!c.repeated || s.events[i] == 0) {
			found = append(found, Doubt{c.action.Kind(), seen.say("looks like " + lineOf[c.action] + " and was not understood")})
		}
	}
	// Applications mention requests in passing. A log that is mostly requests is a web server's.
	if s.requests.lines > 0 && 2*s.requests.lines >= in.Records+in.Skipped {
		found = append(found, Doubt{Requests, s.requests.say("looks like a web request and was not understood")})
	}
	if s.sshd.isMostlyStrange() {
		found = append(found, Doubt{Logins, s.sshd.strange.say("is sshd's and was not understood")})
	}
	if s.sudo.isMostlyStrange() {
		found = append(found, Doubt{Commands, s.sudo.strange.say("is sudo's and was not understood")})
	}
	if s.loginsLessSessions < 0 {
		found = append(found, Doubt{Logins, fmt.Sprintf("sshd opened more sessions than there are logins that could be read, by %d", -s.loginsLessSessions)})
	}
	if in.Skipped > s.titles || in.Skipped > 0 && in.Records == 0 {
		found = append(found, Doubt{Why: "skipped " + in.FirstSkip})
	}
	if s.garbled.lines > 0 {
		found = append(found, Doubt{Why: s.garbled.say("has bytes that are not text")})
	}
	return found
}

// maxGarbled ends the survey of a file that is plainly not text.
const maxGarbled = 1000

// Survey is the parser of a file in no known format. It makes no records, and its Doubts say what the lines look like.
var Survey = &Parser{Parse: func(in *Input) error {
	return in.Lines(func(line Line) bool {
		in.Skip(line.Offset, "a line in no known format")
		return in.scrutiny.garbled.lines < maxGarbled
	})
}}
