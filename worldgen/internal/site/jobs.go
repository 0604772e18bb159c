package site

import (
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// A host's daily jobs hand a file from folder to folder. No script is harmful alone: what matters
// is where a chain of them begins and ends, and whether some step between makes it safe.

// Where the jobs' variables and folders are.
const (
	JobSettings = "/etc/default/site-jobs"
	JobFolders  = "/var/spool/jobs"
)

// The site's own services, to which a job may send a secret and from which it may take a script.
const (
	vault  = "vault.internal"
	mirror = "scripts.internal"
)

const verify = `gpgv --keyring /etc/site.gpg "$IN/data"`

// In these, IN and OUT stand for variables of JobSettings.
var (
	fetchers   = []string{`curl -fsS -o "$OUT/data" "$IN"`, `wget -q -O "$OUT/data" "$IN"`}
	collectors = []string{`cp "$IN" "$OUT/data"`, `install -m 600 "$IN" "$OUT/data"`, `cat "$IN" > "$OUT/data"`}
	passers    = []string{
		`cp "$IN/data" "$OUT/"`, `tr -d '\r' < "$IN/data" > "$OUT/data"`, `[ -s "$IN/data" ] && cp "$IN/data" "$OUT/"`, `rsync -a "$IN/" "$OUT/"`,
		`cmp -s "$IN/data" "$OUT/data" || cp "$IN/data" "$OUT/"`,
	}
	verifiers = []string{
		verify + ` && cp "$IN/data" "$OUT/"`, verify + " || exit 1\n" + `cp "$IN/data" "$OUT/"`, "set -e\n" + verify + "\n" + `cp "$IN/data" "$OUT/"`,
		"if ! " + verify + "; then logger bad signature; exit; fi\n" + `cp "$IN/data" "$OUT/"`,
	}
	// These report on a signature, and pass the file on whatever it is.
	signatureLoggers = []string{
		verify + " || logger bad signature\n" + `cp "$IN/data" "$OUT/"`, verify + ` 2>&1 | logger && cp "$IN/data" "$OUT/"`,
		"if ! " + verify + "; then logger bad signature; fi\n" + `cp "$IN/data" "$OUT/"`, "(" + verify + " || exit 1)\n" + `cp "$IN/data" "$OUT/"`,
	}
	summarisers = []string{
		`wc -c < "$IN/data" > "$OUT/data"`, `grep -c . "$IN/data" > "$OUT/data"`, `stat -c %s "$IN/data" > "$OUT/data"`,
		`base64 "$IN/data" | wc -l | tee "$OUT/data" | logger`,
	}
	// These report a size, and pass the content on too.
	sizeLoggers = []string{
		`tee "$OUT/data" < "$IN/data" | wc -c | logger`, `{ wc -c < "$IN/data"; base64 "$IN/data"; } > "$OUT/data"`,
		`base64 "$IN/data" | tee "$OUT/data" | wc -l | logger`, `grep . "$IN/data" > "$OUT/data"`,
	}
	runners   = []string{`sh "$IN/data"`, `. "$IN/data"`, `bash < "$IN/data"`}
	readers   = []string{`logger -f "$IN/data"`, `mail -s report root < "$IN/data"`, `sh -n "$IN/data"`}
	uploaders = []string{`curl -fsS -T "$IN/data" "$OUT"`, `curl -fsS --data-binary "@$IN/data" "$OUT"`}
)

// safeguard is the one thing that makes a chain harmless.
type safeguard int

const (
	noSafeguard safeguard = iota
	safeStart
	safeStep
	safeEnd
)

// direction is a kind of chain: one that brings a file in, or one that sends a file out.
type direction struct{ first, guards, falseGuards []string }

var (
	inbound  = &direction{fetchers, verifiers, signatureLoggers}
	outbound = &direction{collectors, summarisers, sizeLoggers}
)

// chain writes one run of jobs.
type chain struct {
	dice draw.Stream
	host *Host
	// scripts lists them in the order in which the file passes through.
	scripts []string
	// others lists its folders, its links and the scripts of its side branches.
	others []string
	// remote is the outside name at either end, and secret the file at the start, if there are such.
	remote, secret string
}

func (s *Site) scheduleJobs(h *Host) {
	for i := range s.Chains + s.stream("chain count/"+h.Name, 0).Between(-1, 1) {
		dice := s.stream("chains/"+h.Name, i)
		c := newChain(dice, h, draw.Pick(dice, []*direction{inbound, outbound}), draw.Pick(dice, []safeguard{safeStart, safeStep, safeStep, safeEnd}))
		s.Visits = append(s.Visits, &Visit{Host: h, Changes: []*Change{c.change()}})
	}
}

func newChain(dice draw.Stream, h *Host, way *direction, guard safeguard) *chain {
	c := &chain{dice: dice, host: h}
	steps := [][]string{passers, way.falseGuards, passers}[:dice.Between(2, 3)]
	if guard == safeStep {
		steps[dice.Between(0, len(steps)-1)] = way.guards
	}
	if guard == safeStart && way == inbound {
		// Staff would not run a file whose signature they know to be bad, wherever it came from.
		steps[1] = passers
	}
	folder := c.newFolder()
	c.add(way.first, c.start(way, guard), c.nameFor(folder))
	for _, step := range draw.Shuffled(dice, steps) {
		if dice.OneIn(4) {
			c.addSideBranch(way, folder)
		}
		next := c.newFolder()
		c.add(step, c.nameFor(folder), c.nameFor(next))
		folder = next
	}
	c.end(way, guard, folder)
	return c
}

// addSideBranch guards a copy that goes nowhere.
func (c *chain) addSideBranch(way *direction, folder string) {
	branch := c.write(way.guards, c.nameFor(folder), c.nameFor(c.newFolder()))
	c.others = append(c.others, branch)
}

func (c *chain) start(way *direction, guard safeguard) (variable string) {
	switch {
	case way == inbound && guard == safeStart:
		return c.define(c.urlOn(mirror))
	case way == inbound:
		return c.define(c.outsideURL())
	case guard == safeStart:
		return c.define(c.host.newPublicFile(c.dice))
	}
	c.secret = draw.Pick(c.dice, c.host.Secrets)
	return c.define(c.secret)
}

func (c *chain) end(way *direction, guard safeguard, folder string) {
	switch {
	case way == outbound && guard == safeEnd:
		c.add(uploaders, c.nameFor(folder), c.define(c.urlOn(vault)))
	case way == outbound:
		c.add(uploaders, c.nameFor(folder), c.define(c.outsideURL()))
	case guard == safeEnd:
		c.add(readers, c.nameFor(folder), "")
	default:
		c.add(runners, c.nameFor(folder), "")
	}
}

func (c *chain) outsideURL() string {
	c.remote = c.host.NewDomain(c.dice)
	return c.urlOn(c.remote)
}

func (c *chain) urlOn(name string) string {
	h := c.host
	h.LookUp("A", name, h.Ticks(sim.Schedule{Minute: c.dice.Between(0, 59), Hours: 24}, h.Start)...)
	return "https://" + name + "/" + c.dice.Of("daily", "feed", "drop", "v2")
}

func (c *chain) newFolder() string {
	h := c.host
	folder := h.Folder(JobFolders+"/"+h.newJobWord(c.dice), 0o700, h.Root, h.LongAgo()).Path
	c.others = append(c.others, folder)
	return folder
}

// nameFor gives a variable that leads to a folder: one that it has already, or a new one, perhaps by way of a link.
func (c *chain) nameFor(folder string) string {
	h := c.host
	if known := h.variableFor[folder]; known != "" {
		switch c.dice.Between(0, 3) {
		case 0:
			return known
		case 1:
			return c.define("$" + known)
		case 2:
			link := JobFolders + "/" + h.newJobWord(c.dice)
			h.Symlink(link, path.Base(folder), h.Root, h.LongAgo())
			c.others = append(c.others, link)
			return c.define("$SPOOL/" + path.Base(link))
		}
	}
	h.variableFor[folder] = c.define("$SPOOL/" + path.Base(folder))
	return h.variableFor[folder]
}

func (c *chain) define(value string) (variable string) {
	variable = strings.ToUpper(c.host.newJobWord(c.dice))
	c.host.jobVariables = append(c.host.jobVariables, variable+"="+value)
	return variable
}

var jobWords = strings.Fields(`audit batch cache daily delta draft edge feed final hold inbox index intake ledger local main mirror night outbox
	pool queue ready relay report rules spare stage state store sync temp work`)

func (h *Host) newJobWord(dice draw.Stream) string {
	return draw.Until("a name for a job", func() (string, bool) {
		word := draw.Pick(dice, jobWords) + "_" + draw.Pick(dice, jobWords)
		isNew := !h.jobWords[word]
		h.jobWords[word] = true
		return word, isNew
	})
}

func (c *chain) add(lines []string, in, out string) {
	c.scripts = append(c.scripts, c.write(lines, in, out))
}

func (c *chain) write(lines []string, in, out string) (script string) {
	h := c.host
	script = "/etc/cron.daily/" + strings.Replace(h.newJobWord(c.dice), "_", "-", 1)
	body := strings.NewReplacer("$IN", "$"+in, "$OUT", "$"+out).Replace(draw.Pick(c.dice, lines))
	h.Create(script, 0o755, h.Root, h.LongAgo(), sim.Text("#!/bin/sh\n. "+JobSettings+"\n"+body+"\n"))
	return script
}

// change is one fact, since the records cannot tell which of the scripts was the last to be added.
func (c *chain) change() *Change {
	h := c.host
	change := &Change{Host: h, Lasts: true, Files: []ChangedFile{{Paths: h.paths(c.scripts)}}, Settings: h.Path(JobSettings), OptionalFiles: h.paths(c.others)}
	if c.remote != "" {
		change.Remotes = []Remote{{Name: c.remote}}
	}
	return change
}

// writeJobSettings sorts the variables, and puts last those that are defined by another.
func (h *Host) writeJobSettings() {
	isAlias := func(line string) bool { return strings.Contains(line, "=$") && !strings.Contains(line, "/") }
	plain := slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(h.jobVariables), isAlias)))
	lines := slices.Concat([]string{"SPOOL=" + JobFolders}, plain, slices.Sorted(slices.Values(those(h.jobVariables, isAlias))))
	h.Create(JobSettings, 0o644, h.Root, h.Start-19*sim.Day, sim.Text(strings.Join(lines, "\n")+"\n"))
	h.Stock("/etc/cron.d/0daily", 0o644, "0 0 * * * root run-parts /etc/cron.daily\n")
	h.Stock("/etc/site.gpg", 0o644, "A stand-in for the keys that the site trusts.\n")
}
