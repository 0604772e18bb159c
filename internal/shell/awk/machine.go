package awk

import (
	"cmp"
	"math/rand/v2"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

// machine is the state of one run.
type machine struct {
	*command.Call
	globals map[string]*cell
	// locals are those of the function that is running.
	locals   []cell
	returned value
	status   int

	used, peak, pinned, stack int

	record
	program *program
	// current is the operand that is being read, and operand its index in ARGV.
	current  *source
	operand  int
	hasInput bool
	opened   map[string]*source
	// citing is set while the rules for records run.
	citing  bool
	longest contribution

	patterns     map[patternKey]*regex.Regex
	patternBytes int
	random       *rand.Rand
	seed         float64

	fieldSeparator, fieldPattern, recordSeparator, terminator         *cell
	outputFieldSeparator, outputRecordSeparator, subscriptSeparator   *cell
	convertFormat, outputFormat, ignoreCase, recordNumber, fileRecord *cell
}

func newMachine(c *command.Call) *machine {
	m := &machine{Call: c, globals: map[string]*cell{}, opened: map[string]*source{}, patterns: map[patternKey]*regex.Regex{}}
	preset := func(name string, v value) *cell {
		m.store(m.global(name), v)
		return m.global(name)
	}
	m.fieldSeparator = preset("FS", str(" "))
	m.fieldPattern = m.global("FPAT")
	m.recordSeparator = preset("RS", str("\n"))
	m.terminator = m.global("RT")
	m.outputFieldSeparator = preset("OFS", str(" "))
	m.outputRecordSeparator = preset("ORS", str("\n"))
	m.subscriptSeparator = preset("SUBSEP", str("\x1c"))
	m.convertFormat = preset("CONVFMT", str("%.6g"))
	m.outputFormat = preset("OFMT", str("%.6g"))
	m.ignoreCase = m.global("IGNORECASE")
	m.recordNumber = preset("NR", number(0))
	m.fileRecord = preset("FNR", number(0))
	preset("RSTART", number(0))
	preset("RLENGTH", number(-1))
	m.reseed(0)
	return m
}

func (m *machine) global(name string) *cell {
	if m.globals[name] == nil {
		m.globals[name] = &cell{}
	}
	return m.globals[name]
}

// flow is how a statement ended.
type flow uint8

const (
	onward flow = iota
	breaking
	continuing
	returning
	nextRecord
	nextFile
	exiting
)

type program struct{ begin, beginFile, rules, endFile, end []statement }

func (m *machine) run(p *program) {
	m.program = p
	onlyBegins := len(p.beginFile)+len(p.rules)+len(p.endFile)+len(p.end) == 0
	for ended := m.runRules(p.begin); ended != exiting && !onlyBegins; {
		ended = m.runRules([]statement{m.nextCycle})
		if ended == nextFile && m.current != nil {
			m.current.abandon()
		}
	}
	m.citing = false
	m.runRules(p.end)
}

// nextCycle reads a record and runs the rules on it.
func (m *machine) nextCycle() flow {
	line, found := m.nextMainRecord()
	if !found {
		return exiting
	}
	m.setRecord(line.Text)
	m.origin, m.citing = line.Origin, true
	return runAll(m.program.rules)
}

// runRules also catches a next or an exit within a function, which is a panic.
func (m *machine) runRules(rules []statement) (ended flow) {
	mark := m.pinned
	defer func() {
		m.unpin(mark)
		switch cause := recover().(type) {
		case nil:
		case flow:
			ended = cause
		default:
			panic(cause)
		}
	}()
	return runAll(rules)
}

func runAll(statements []statement) flow {
	for _, each := range statements {
		if ended := each(); ended != onward {
			return ended
		}
	}
	return onward
}

func (m *machine) write(text string, toStderr bool) {
	line := command.Line{Text: text}
	if m.citing {
		line.Origin = cmp.Or(m.longest.origin, m.origin)
	}
	if toStderr {
		m.Spend(command.LineCost + len(text))
		m.Stderr(line)
	} else {
		m.Write(line)
	}
}
