package shell

import (
	"slices"
	"strings"
)

// readers is a set of the programs that take a call's output. It has a bit for each of knownReaders, so a
// pipeline of any length costs the same for each call.
type readers uint64

// anyLanguage stands for the interpreters that are not shells.
const anyLanguage = "python"

// knownReaders must have every name that feeds is asked about.
var knownReaders = slices.Concat(shells, inspectors, concealers, strings.Fields(anyLanguage+" eval source . at batch base64 nc ncat netcat openssl telnet dig nslookup host ssh curl tee crontab"))

var runsInput = readersCalled(shells) | readersCalled([]string{anyLanguage, "eval", "source", "."})

func readerCalled(name string) readers {
	if isScriptLanguage(name) {
		name = anyLanguage
	}
	return readersCalled([]string{name})
}

func readersCalled(names []string) (set readers) {
	for _, name := range names {
		if bit := slices.Index(knownReaders, name); bit >= 0 {
			set |= 1 << bit
		}
	}
	return set
}

func readersOf(calls ...*call) (set readers) {
	for _, c := range calls {
		if !c.runsScript() {
			set |= readerCalled(c.name)
		}
	}
	return set
}

func (c *call) feeds(names ...string) bool { return c.into != 0 && c.into&readersCalled(names) != 0 }

func (c *call) feedsInterpreter() bool { return c.into&runsInput != 0 }
