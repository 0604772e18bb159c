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
	// OnlyText is set for damage that is no more than lines of text which the parser did not take.
	OnlyText bool
	Why      string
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

// count is of lines, with the first of them.
type count struct {
	lines  int
	offset int64
	sample string
}

func (c *count) add(offset int64, text string) {
	const sampleSize = 100
	if c.lines == 0 {
		c.offset, c.sample = offset, strings.Clone(text[:min(len(text), sampleSize)])
	}
	c.lines++
}

func (c count) say(what string) string {
	if c.lines == 1 {
		return fmt.Sprintf("a line %s was not understood, at byte %d: %q", what, c.offset, c.sample)
	}
	return fmt.Sprintf("%d lines %s were not understood; the first is at byte %d: %q", c.lines, what, c.offset, c.sample)
}

// authLineTally weighs the lines of sshd, or those of sudo.
type authLineTally struct {
	events int
	// strange are in words that are not known, and remote are those of them that name an address.
	strange, remote count
}

// monitor watches a parse for what the parser does not say of itself.
type monitor struct {
	// line is the one that the parser has in hand, and begun is set once it has taken one.
	line  Line
	begun bool

	// titles and strayLines are the whole lines of text that were skipped, before the first record and after it.
	titles, strayLines int

	garbled    count
	clues      [len(clues)]count
	events     [len(clues)]int
	requests   count
	logins     count
	sshd, sudo authLineTally
	// logins less sshd's sessions is below zero if a session was opened for a login that was not read.
	loginsLessSessions int
	// undated is the index of the first of Outcome.Zeros that no record has followed yet.
	undated int
}

func (in *Input) monitorRecord(r *Record) {
	s := &in.monitor
	for ; s.undated < len(in.Zeros) && in.Zeros[s.undated].Offset < r.Offset; s.undated++ {
		in.Zeros[s.undated].Resumed = r.Time
	}
	kind := r.Action.Kind()
	if r.Action != "" {
		in.Events++
		in.Yielded |= kind
	}
	if kind == Requests || in.parser.Topic == Network || in.parser.Topic == Files || in.parser.Topic == Live {
		return
	}
	for i := range clues {
		if clues[i].action == r.Action {
			s.events[i]++
		}
	}
	understood := r.Action
	if r.Action == Login {
		understood = "" // a second login may follow it
	} else if r.Action == "" && r.Field(SupersededField) != nil {
		understood = LoginFailed
	}
	s.lookForClues(beyondEvent(r), r.Offset, understood)
	if in.parser.Topic == Web && r.Source == "" && looksLikeRequest(r.Message) {
		s.requests.add(r.Offset, r.Message)
	}
	program := authKindOf(r.Program)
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

func (s *monitor) lookForClues(text string, offset int64, understood Action) {
	if text == "" {
		return
	}
	for i := range clues {
		isSettled := clues[i].action == understood || clues[i].repeated && s.events[i] > 0
		if !isSettled && clues[i].isIn(text) {
			s.clues[i].add(offset, text[clues[i].pattern.FindStringIndex(text)[0]:])
		}
	}
}

func (t *authLineTally) add(r *Record) {
	switch {
	case r.Action != "":
		t.events++
	case !isRoutine(r.Message):
		t.strange.add(r.Offset, r.Message)
		if address.MatchString(r.Message) {
			t.remote.add(r.Offset, r.Message)
		}
	}
}

// missed returns the lines that may be events. Beside events that were understood, most strange lines are a library's chatter.
func (t *authLineTally) missed() count {
	switch {
	case t.events == 0:
		return t.strange
	case t.remote.lines > 2*t.events:
		return t.remote
	}
	return count{}
}

func (s *monitor) pairSession(r *Record, position int) {
	const afterRotation = 3 // the login may be the last line of the file before
	if r.Action == Login {
		s.loginsLessSessions += r.Count
	} else if r.Action == SessionOpened && position > afterRotation {
		s.loginsLessSessions--
	}
}

func (in *Input) monitorSkip(offset int64) {
	s := &in.monitor
	if s.line.Text == "" || s.line.Offset != offset {
		return
	}
	s.lookInUnread(s.line.Text, offset)
	switch {
	case looksLikeRequest(s.line.Text):
		s.requests.add(offset, s.line.Text)
	case !s.begun && s.titles < maxTitleLines:
		s.titles++
	default:
		s.strayLines++
	}
}

// lookInUnread is for text that no parser has taken.
func (s *monitor) lookInUnread(text string, offset int64) {
	s.lookForClues(text, offset, "")
	if looksLikeLogin(text) {
		s.logins.add(offset, text[looseLogin.FindStringIndex(text)[0]:])
	}
}

// monitorControls looks at a line that has control characters.
func (in *Input) monitorControls(line Line) {
	if isGarbled(line.Text) {
		in.monitor.garbled.add(line.Offset, "")
	}
	if _, hidden, found := strings.Cut(line.Text, "\r"); found {
		in.monitor.lookForClues(hidden, line.Offset, "")
	}
}

func (in *Input) noteZeros(offset, length int64) {
	last := len(in.Zeros) - 1
	switch {
	case last >= 0 && in.Zeros[last].Offset+in.Zeros[last].Length == offset:
		in.Zeros[last].Length += length
	case len(in.Zeros) < maxZeros:
		in.Zeros = append(in.Zeros, Zeros{Offset: offset, Length: length})
	default:
		in.monitor.garbled.add(offset, "")
	}
}

var lineOf = map[Action]string{Login: "a login", LoginFailed: "a failed login", Sudo: "a command run through sudo", Executed: "an audited command"}

// doubts are in order of how much they tell a reader.
func (in *Input) doubts() (found []Doubt) {
	s := &in.monitor
	var missed Kinds
	add := func(kind Kinds, seen count, what string) {
		if seen.lines > 0 && missed&kind == 0 {
			missed |= kind
			found = append(found, Doubt{Kinds: kind, Why: seen.say(what)})
		}
	}
	for i, c := range clues {
		if !c.repeated || s.events[i] == 0 {
			add(c.action.Kind(), s.clues[i], "like "+lineOf[c.action])
		}
	}
	add(Logins, s.logins, "like a login")
	add(Logins, s.sshd.missed(), "from sshd")
	add(Commands, s.sudo.missed(), "from sudo")
	// Applications mention requests in passing. A log that is mostly requests is a web server's.
	if 2*s.requests.lines >= in.Records+in.Skipped {
		add(Requests, s.requests, "like a web request")
	}
	if s.loginsLessSessions < 0 {
		found = append(found, Doubt{Kinds: Logins, Why: fmt.Sprintf("sshd opened more sessions than there are logins that could be read, by %d", -s.loginsLessSessions)})
	}
	if in.Skipped > s.titles || in.Skipped > 0 && in.Records == 0 {
		found = append(found, Doubt{OnlyText: in.Skipped == s.titles+s.strayLines, Why: "skipped " + in.FirstSkip})
	}
	if s.garbled.lines > 0 {
		found = append(found, Doubt{Why: fmt.Sprintf("the line at byte %d has bytes that are not text", s.garbled.offset)})
	}
	return found
}

// The survey of a file ends once it has met this many garbled lines, and come this far.
const maxGarbled, maxBinarySurvey = 1000, 64 << 20

// Survey is the parser of a file in no known format. It makes no records, and its Doubts say what the lines look like.
var Survey = &Parser{Parse: func(in *Input) error {
	return in.Lines(func(line Line) bool {
		in.Skip(line.Offset, "a line in no known format")
		return in.monitor.garbled.lines < maxGarbled || line.Offset < maxBinarySurvey
	})
}}
