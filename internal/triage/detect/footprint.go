package detect

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// fileRole is the part that a file has in a trace. It decides what to do with the file, and whether to hunt for it.
type fileRole int

const (
	// bystander is a file that the trace only mentions, such as a stock program or a log.
	bystander fileRole = iota
	// planted is one that the host had no use for before.
	planted
	// altered is one that was written, and that the host may need.
	altered
	// taken is the host's own data, which was read.
	taken
	// older is one that a launcher names, but that was last written before the intrusion.
	older
)

// footprint tells the intruder's files from the host's, on one host.
type footprint struct {
	*facts.Host
	// began is when the intrusion did. It is zero if there is none, or if it is undated.
	began time.Time
	// audited has the paths that the kernel saw change.
	audited map[string]bool
	// runBefore has the paths that a launcher from before the intrusion names, and that the host thus had.
	runBefore map[string]bool
}

// clockSlack allows for file times and log times that disagree a little.
const clockSlack = 10 * time.Minute

func footprintsOf(hosts []ExaminedHost, all []*judged) map[*facts.Host]*footprint {
	prints := map[*facts.Host]*footprint{}
	for _, examined := range hosts {
		p := &footprint{Host: examined.Host, audited: map[string]bool{}, runBefore: map[string]bool{}}
		for _, change := range examined.System.FileChanges {
			p.audited[change.Path] = true
		}
		_, p.began = intrusionStart(filter(all, func(j *judged) bool { return j.host == examined.Host && j.inChain() }))
		prints[examined.Host] = p
	}
	for _, j := range all {
		if p := prints[j.host]; p.isOldLauncher(j) {
			for _, name := range iocsOfType(j, finding.Path) {
				p.runBefore[name] = true
			}
		}
	}
	return prints
}

// isOldLauncher knows one by its trace, which is dated by the script that was edited later.
func (p *footprint) isOldLauncher(j *judged) bool {
	return j.File != nil && p.predates(p.Changed(j.File)) && j.At.After(p.Changed(j.File))
}

func (j *judged) inChain() bool { return j.link != "" && j.severity.AtLeast(finding.Medium) }

func (p *footprint) predates(at time.Time) bool {
	return !at.IsZero() && at.Before(p.began.Add(-clockSlack))
}

// rolesIn gives the role of each path in a trace: its own file first, then those that it lists or that its commands write.
func (p *footprint) rolesIn(j *judged) (names []string, roles map[string]fileRole) {
	var written, run []string
	for _, command := range iocsOfType(j, finding.Command) {
		if j.File == nil { // a launcher's commands write when they run, which may be never
			meaning := shell.Read(command)
			written = append(written, filter(meaning.Changes, func(name string) bool { return !p.isCutShort(name, command) })...)
			run = append(run, meaning.Programs...)
		}
	}
	listed := iocsOfType(j, finding.Path)
	if j.File != nil && !j.File.Loose() {
		listed = slices.Insert(listed, 0, j.File.Path)
	}
	roles = map[string]fileRole{}
	for _, name := range slices.Concat(listed, written) {
		if _, seen := roles[name]; seen || !isOnePath(name) {
			continue
		}
		names = append(names, name)
		roles[name] = p.roleOf(j, name, use{written: slices.Contains(written, name), run: slices.Contains(run, name)})
	}
	return names, roles
}

// isCutShort reports whether a path is only the start of one that a command names. That happens where the command is
// not valid shell, or was logged without its quotes.
func (p *footprint) isCutShort(name, command string) bool {
	const quotes, mostUses = `'"`, 16
	parts := strings.SplitN(command, name, mostUses)
	for i, after := range parts[1:] {
		before := parts[i]
		isQuoted := strings.TrimRight(before, quotes) != before
		isClosed := strings.TrimLeft(after, quotes+`\/`) != after
		goesOn := isQuoted && !isClosed || strings.HasPrefix(after, `\ `) || p.hasLongerName(name, after)
		if !goesOn {
			return false
		}
	}
	return len(parts) > 1
}

// hasLongerName reports whether the host has a file whose name is a path and the word after it.
func (p *footprint) hasLongerName(name, after string) bool {
	rest, hasSpace := strings.CutPrefix(after, " ")
	word, _, _ := strings.Cut(rest, " ")
	return hasSpace && p.Lstat(name+" "+strings.TrimRight(word, `;'"`)) != nil
}

func isOnePath(name string) bool { return path.IsAbs(name) && !strings.ContainsAny(name, "*?$`") }

var passing = regexp.MustCompile(`^/(proc|sys|var/log)/|^/dev/(null|zero|tty|std|pts/|fd/|tcp/|udp/)|_history$|/\.ssh/known_hosts$`)

// use is what a trace's commands do with a file.
type use struct{ written, run bool }

func (p *footprint) roleOf(j *judged, name string, commands use) fileRole {
	file := p.Lstat(name)
	isSubject := j.File != nil && j.File.Path == name
	isWritten := isSubject || commands.written || p.audited[name] || j.replacesSystemFile() && j.File == nil
	isUnchanged := file != nil && p.predates(p.Changed(file))
	switch {
	case passing.MatchString(name):
		return bystander
	case j.Victims && !isWritten && j.readsData():
		return taken
	case j.Victims && !commands.written && isUnchanged:
		return bystander
	case j.Victims && !isSubject:
		return altered
	case isSubject && p.isOldLauncher(j):
		return older
	case file != nil && file.Mode.IsDir():
		return bystander
	case p.isNeeded(name, file):
		if isWritten || j.loadsModuleBy(name) {
			return altered
		}
		return bystander
	case isTuckedAway(name):
		return planted
	case file == nil && commands.written && p.Seen&artifact.HostFiles != 0:
		return bystander // the command may have deleted it
	case isUnchanged && (!isSubject || j.Weight < shell.Odd):
		return older
	case p.runBefore[name] && (file == nil || file.Born.IsZero()):
		return altered
	case commands.written && commands.run, p.isNew(j, name, file, isSubject):
		return planted
	case isWritten, j.hasTechnique("T1505.003") && facts.IsScript(name):
		return altered
	}
	return older
}

func (j *judged) hasTechnique(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(j.Technique, id) })
}

func (j *judged) readsData() bool {
	return j.Stage == finding.Credentials || j.Stage == finding.Exfiltration
}

func (j *judged) replacesSystemFile() bool { return j.hasTechnique("T1554", "T1556") }

// loadsModuleBy is true of the list of kernel modules that a trace about a module names.
func (j *judged) loadsModuleBy(name string) bool {
	return j.Stage == finding.Persistence && kindAt(name) == config.ModuleList
}

func kindAt(name string) config.Kind {
	return config.KindOf(&evidence.File{Stat: evidence.Stat{Path: name}})
}

var (
	// ownFolder holds files that each stand alone, so that removing one leaves the others working.
	ownFolder = regexp.MustCompile(`\.d/|/cron\.[a-z]+/|/periodic/|/autostart/|/systemd/|/atjobs/|/spool/at/|-packages/`)
	// oftenPackaged is where most launchers are a distribution's own.
	oftenPackaged = regexp.MustCompile(`^/(usr/)?lib|/(init|update-motd|if-[a-z-]+)\.d/`)
	systemPlace   = regexp.MustCompile(`^/(usr/)?(s?bin|lib(32|64|exec)?)/|^/(etc|boot)/`)
	frontPage     = regexp.MustCompile(`(?i)/(index|default|config|wp-config|functions|settings)\.\w+$|/\.htaccess$`)
)

// isNeeded reports whether removing a file could break the host, whatever an intruder did to it.
func (p *footprint) isNeeded(name string, file *evidence.File) bool {
	kind := kindAt(name)
	switch {
	case p.Packages.Owner(name) != nil || file != nil && p.Packages.Owner(file.Path) != nil:
		return true
	case kind == config.PAM || kind == config.AuthorizedKeys || kind == config.Container:
		return true
	case kind != "":
		return !ownFolder.MatchString(name) || !p.Packages.Complete() && oftenPackaged.MatchString(name)
	case frontPage.MatchString(name):
		return !isTuckedAway(path.Dir(name) + "/")
	case isTuckedAway(name) || !systemPlace.MatchString(name):
		return false
	}
	// Packages' scripts make many of the settings in /etc, so no list of files has them.
	isSetting := strings.HasPrefix(name, "/etc/") && !ownFolder.MatchString(name) && (file == nil || !p.IsProgram(file))
	return isSetting || !p.Packages.Complete() && !ownFolder.MatchString(name)
}

// isTuckedAway is true of a path in a temporary folder, and of a hidden one outside the homes, where those are normal.
func isTuckedAway(name string) bool {
	inHome := strings.HasPrefix(name, "/home/") || strings.HasPrefix(name, "/root/") || strings.HasPrefix(name, "/var/lib/")
	isSetting := path.Base(name) == ".env" || strings.Contains(name, "/.venv/") || strings.HasPrefix(name, "/etc/skel/")
	return shell.InTemp(name) || !inHome && !isSetting && strings.Contains(name, "/.")
}

// isNew reports whether a file was made for the intrusion. Without a birth time, only its kind can tell.
func (p *footprint) isNew(j *judged, name string, file *evidence.File, isSubject bool) bool {
	if p.mayBeSitesPage(name, file) {
		return false
	}
	if file != nil && !file.Born.IsZero() && !p.CopiedTimes && !p.began.IsZero() {
		return !p.predates(file.Born) || isSubject && p.predates(p.Changed(file))
	}
	switch {
	case kindAt(name) != "" || j.Stage == finding.Persistence && ownFolder.MatchString(name):
		return true
	case facts.IsScript(name):
		return (j.Malware || j.Stage == finding.Access) && !p.isPopularPage(name)
	case isSubject && (j.Malware || j.readsData()):
		return true
	case file == nil || p.Changed(file).IsZero():
		return j.Malware && j.Weight == shell.Grave
	}
	return p.IsProgram(file) || j.Malware
}

// smallPage is a size in bytes that leaves little room for a site's own code beside an intruder's.
const smallPage = 1 << 10

// mayBeSitesPage is true unless a page is small, among uploads, or shown to be new. A birth time does not show that,
// since "sed -i" and most editors give the file that they change a new one.
func (p *footprint) mayBeSitesPage(name string, file *evidence.File) bool {
	if !facts.IsScript(name) || kindAt(name) != "" || facts.AmongUploads(name) {
		return false
	}
	isSmall := file != nil && file.Size <= smallPage
	return !isSmall && !slices.ContainsFunc(p.requestsFor(name), followsUpload)
}

// followsUpload reports whether the first client to ask for a page had just sent something to the site.
func followsUpload(script *facts.Script) bool {
	return script.After != nil && !script.ManyAsked()
}

// isPopularPage is true of a page that many clients ask for, and that the site must therefore keep.
func (p *footprint) isPopularPage(name string) bool {
	return slices.ContainsFunc(p.requestsFor(name), (*facts.Script).Popular)
}

// requestsFor gives what the web logs have of a file, under each path that it may be served at.
func (p *footprint) requestsFor(name string) (scripts []*facts.Script) {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if script := p.Web.Scripts.Get(name[i:]); script != nil {
			scripts = append(scripts, script)
		}
	}
	return scripts
}
