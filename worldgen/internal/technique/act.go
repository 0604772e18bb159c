package technique

import (
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// Campaign is what one intruder, or one administrator, carries from act to act.
type Campaign struct {
	Hostile bool
	// Owner is the account in which work that needs no root is done.
	Owner *sim.Account
	// SecondStageOneIn is how often a planted program fetches another when it runs.
	SecondStageOneIn int
	// Tidy means that the work follows a well-run site's conventions: programs are downloaded and
	// checked, and files go where they belong. An intruder who wants to pass for staff is tidy too.
	Tidy bool
	// Housekeeping means that a program is a script that contacts nobody.
	Housekeeping bool
	// Entered holds other times that count as that of the first access.
	Entered []sim.Time
	// Page is the request path of the web shell that carries an intruder's commands.
	Page string
	// Resume, if set, turns a new session from the given address into the intruder's way back in.
	Resume func(s *sim.Session)
	// BackToRoot, if set, types what gives a new session a root shell.
	BackToRoot func(s *sim.Session)

	remotes []string
}

// Act is one step being carried out in a session.
type Act struct {
	Step
	*Campaign
	draw.Stream
	Host    *sim.Machine
	Session *sim.Session

	Traces []*Trace
	// Moments holds the times of what it did, apart from its commands.
	Moments []sim.Time
	// Commands holds what it typed.
	Commands []sim.Command

	as *sim.Account
	// names holds those that it made up for files and folders.
	names []string
	// onFirstRun holds what planted programs do once something starts them.
	onFirstRun []func(at sim.Time)
}

// Kind is a trace's type.
type Kind int

// The kinds.
const (
	// File is one that was planted or changed, and Taken one that was read.
	File Kind = iota
	Taken
	// Remote is an address or a name.
	Remote
	Account
	// Hash is a key's fingerprint.
	Hash
)

// Trace is a value that an act leaves on the host. Unless it is optional, an intruder's is
// a node if the evidence ties it to them, and a twin's is a honeypot.
type Trace struct {
	Kind Kind
	// Values holds the value, then others that prove the same thing.
	Values []string
	// Optional marks a value that is true, but that a responder need not report.
	Optional bool
	// Wrote is the text that was put in a file.
	Wrote string
	// SeenInMetadata means that the file's metadata, and not its text, is what to look at.
	SeenInMetadata bool
	// Later means that a planted program made the file, after the session.
	Later bool
	// Watchdog means that the file brings the act's other files back when they are removed.
	Watchdog bool
	// Encoded, if set, is the only form in which the host shows the value.
	Encoded string

	// finished marks a remote that is not contacted again.
	finished bool
}

// Perform carries the act out.
func (a *Act) Perform() {
	if a.as = a.Owner; a.Requires(Root) {
		a.as = a.Host.Root
	}
	before := len(a.Session.Commands)
	a.Variation.Do(a)
	a.Commands = a.Session.Commands[before:]
}

func (a *Act) trace(kind Kind, values ...string) *Trace {
	a.Traces = append(a.Traces, &Trace{Kind: kind, Values: values})
	return a.Traces[len(a.Traces)-1]
}

func (a *Act) optional(kind Kind, values ...string) { a.trace(kind, values...).Optional = true }

// or adds values that prove the same thing.
func (t *Trace) or(values ...string) *Trace {
	t.Values = append(t.Values, values...)
	return t
}

func (a *Act) moment(at sim.Time) sim.Time {
	a.Moments = append(a.Moments, at)
	return at
}

// either gives the intruder's text or the twin's.
func (a *Act) either(hostile, benign string) string {
	if a.Hostile {
		return hostile
	}
	return benign
}

// run types a command, and gives the time at which it takes effect.
func (a *Act) run(line string) sim.Time { return a.Session.Run(a.as, line) + 30*sim.Millisecond }

// becomeRoot makes the rest of the act root's. An intruder then has a shell that sudo does not log.
func (a *Act) becomeRoot() {
	a.as, a.Session.RootShell = a.Host.Root, a.Hostile
}

func (a *Act) prepareFolder(name string) {
	if folder := path.Dir(name); a.Host.File(folder) == nil {
		a.run("mkdir -p " + folder)
	}
}

// edit opens a file, and gives the time at which it is saved.
func (a *Act) edit(name, teeFlags string) sim.Time {
	a.prepareFolder(name)
	if a.Session.NoLogin || a.OneIn(3) {
		return a.run("tee " + teeFlags + name)
	}
	a.run(a.Of("vi ", "vi ", "nano ") + name)
	return a.moment(a.Session.Linger(8*sim.Second, 40*sim.Second))
}

// create makes a file at the time of something else that the act did.
func (a *Act) create(name string, permissions uint32, at sim.Time, content sim.Content) *Trace {
	a.Host.Create(name, permissions, a.as, a.moment(at), content)
	t := a.trace(File, name)
	t.Wrote = content.Text
	return t
}

// write types out a new text file.
func (a *Act) write(name string, permissions uint32, text string) *Trace {
	t := a.create(name, permissions, a.edit(name, ""), sim.Text(text))
	if permissions&0o100 != 0 {
		a.Host.File(name).CTime = a.run("chmod +x " + name)
	}
	return t
}

// install puts a compiled file in place.
func (a *Act) install(name string, content sim.Content) *Trace {
	if a.Tidy {
		a.download(path.Base(name))
	}
	a.prepareFolder(name)
	return a.create(name, 0o755, a.run("install -m 755 ./"+path.Base(name)+" "+name), content)
}

// extend adds lines to a file, which it makes if there is none.
func (a *Act) extend(name string, permissions uint32, lines string) {
	if f := a.Host.File(name); f != nil {
		a.change(name, a.edit(name, "-a "), f.Text+lines, lines)
	} else {
		a.write(name, permissions, lines)
	}
}

// change gives a file new text, of which part is what matters.
func (a *Act) change(name string, at sim.Time, text, part string) *Trace {
	a.Host.File(name).Rewrite(at, sim.Text(text))
	t := a.trace(File, name)
	t.Wrote = part
	return t
}

// replace edits part of a file.
func (a *Act) replace(name, old, replacement string) {
	a.change(name, a.edit(name, ""), strings.Replace(a.Host.File(name).Text, old, replacement, 1), replacement)
}

// take marks files as read at one time. The first names them all.
func (a *Act) take(at sim.Time, names ...string) *Trace {
	for _, name := range names {
		a.Host.File(name).ATime = at
	}
	return a.trace(Taken, names...)
}

func (a *Act) name() string {
	name := a.Host.NewName(a.Stream)
	a.names = append(a.names, name)
	return name
}

// MadeUp reports whether part of a path is a name that the act drew, and so differs from host to host.
func (a *Act) MadeUp(file string) bool {
	return slices.ContainsFunc(a.names, func(name string) bool { return strings.Contains(file, name) })
}

// freePath draws a path at which there is nothing yet.
func (a *Act) freePath(next func(name string) string) string {
	return draw.Until("a free path", func() (string, bool) {
		name := next(a.name())
		return name, a.Host.Free(name)
	})
}

// programPath draws a place for a program, where the acting account can write.
func (a *Act) programPath() string {
	if a.Tidy {
		return a.freePath(a.tidyProgramPath)
	}
	return a.freePath(func(name string) string {
		if a.as.UID == 0 {
			return a.Of("/usr/local/bin/", "/usr/local/sbin/", "/usr/local/libexec/", "/opt/"+name+"/", "/var/lib/"+name+"/", "/usr/local/lib/.") + name
		}
		home := a.as.Home
		return a.Of(home+"/.local/bin/", home+"/bin/", home+"/.config/"+name+"/", home+"/.cache/.", "/var/tmp/", "/tmp/.") + name
	})
}

// scratchPath draws a place for a temporary file.
func (a *Act) scratchPath(extension string) string {
	return a.freePath(func(name string) string {
		if a.Tidy {
			return a.Of("/var/backups/", "/root/") + name + extension
		}
		return a.Of("/tmp/", "/tmp/.", "/var/tmp/", "/var/tmp/.", "/dev/shm/") + name + extension
	})
}

// inFolder draws a new file in a folder whose entries are read in order.
func (a *Act) inFolder(folder, extension string) string {
	return folder + "/" + a.Of("", a.Number(10, 99)+"-") + a.name() + extension
}
