package worldgen

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
)

// leadWriter writes the leads of a site's solution.
type leadWriter struct {
	breach
	leads []Lead
	// learned is what the latest view showed. The next thought begins with it.
	learned string
}

// rejectedLookAlikes is how many harmless visits a solution checks and clears, if the site has them.
const rejectedLookAlikes = 3

func (b breach) leads() []Lead {
	o := &leadWriter{breach: b}
	o.survey()
	o.run("Now the alert. See when its file changed, and what it holds.", "stat -c '%z %n' "+b.Alert.File+"; strings "+b.Alert.File)
	if !b.Alert.Visit.Hostile {
		o.explain(b.Alert.Visit)
	}
	o.rejectLookAlikes()
	for _, v := range b.Hostile() {
		o.check(v.Suspicion, v.Proofs, v.Finding)
		o.follow(v)
	}
	if b.Hostile() == nil {
		o.learned += " Nothing else that was listed breaks a rule, so the site is clean."
	}
	// A last lead with no command holds the thought that goes with the case.
	return append(o.leads, Lead{Why: o.learned, How: ByShell})
}

func (o *leadWriter) run(why, command string, until ...string) {
	o.leads = append(o.leads, Lead{Why: strings.TrimSpace(o.learned + " " + why), How: ByShell, Command: command, Until: until})
	o.learned = ""
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (o *leadWriter) check(suspicion string, proofs []site.Proof, finding string) {
	var commands, until []string
	for _, g := range proofs {
		switch {
		case strings.HasSuffix(g.Files, sim.WtmpPath):
			commands = append(commands, "last -F -w -f "+g.Files+" "+g.Query)
		case g.Query == "":
			commands = append(commands, "cat "+g.Files)
		default:
			commands = append(commands, "zgrep -haF -e "+quoted(g.Query)+" "+g.Files)
		}
		until = append(until, g.Text)
	}
	o.run(suspicion, strings.Join(commands, "\n"), until...)
	o.learned = finding
}

func (o *leadWriter) rejectLookAlikes() {
	var checked []site.Family
	for _, v := range o.Visits {
		isNewKind := v.Family != "" && !v.Hostile && !slices.Contains(checked, v.Family)
		if isNewKind && v != o.Alert.Visit && len(v.Changes) > 0 && len(checked) < rejectedLookAlikes {
			checked = append(checked, v.Family)
			o.check(v.Suspicion, v.Proofs, v.Finding)
		}
	}
}

func (o *leadWriter) explain(v *site.Visit) {
	o.run("Tie the alert's change to whoever made it.", o.whatItDid(v))
	o.check("That was "+v.Who+". Check the visit, and the record that allows it.", append(slices.Clone(v.Proofs), v.Authority),
		v.Authority.Files+" allows "+v.Who+"'s change, so the alert is a false one.")
}

func between(from, to sim.Time) string {
	return " -newerct " + quoted(from.String()) + " ! -newerct " + quoted(to.String())
}

// whatItDid lists a visit's commands, the files that changed during it, and those that changed soon after.
func (o *leadWriter) whatItDid(v *site.Visit) string {
	h, s := v.Host, v.Session
	if s == nil {
		return "grep -F " + quoted(" "+h.Name+" ") + " " + site.RunsPath + "\nstat -c '%z %n' " + v.Changes[0].Files[0].Paths[0]
	}
	var commands []string
	switch {
	case !v.LoggedCommands():
	case h.Journal:
		commands = append(commands, "grep -F "+quoted(v.Who+" : ")+" "+h.AuthLogs()+" | "+journalAsText+" | grep -e ^"+s.Start.String()[:10]+" -e ^"+s.Now.String()[:10])
	default:
		commands = append(commands, "zgrep -hF "+quoted(v.Who+" : ")+" "+h.AuthLogs()+" | grep -e "+quoted("^"+h.DayStamp(s.Start))+" -e "+quoted("^"+h.DayStamp(s.Now)))
	}
	const listing = ` ! -type d ! -path '*/var/log/*' -printf '%CF %CH:%CM %p\n' | sort`
	from := s.Start.Floor(sim.Minute)
	commands = append(commands, "find "+h.Path("")+between(from, from+21*sim.Hour)+" ! -path '*"+site.ReleasesFolder+"/*'"+listing)
	return strings.Join(commands, "\n")
}

func (o *leadWriter) follow(v *site.Visit) {
	var paths, read, encoded, remotes []string
	commands := []string{o.whatItDid(cmp.Or(v.Beside, v))}
	for _, c := range v.Changes {
		for _, f := range c.Files {
			paths = append(paths, f.Paths[0])
		}
		for _, names := range c.Read {
			read = append(read, names[0])
		}
		for _, remote := range c.Remotes {
			remotes = append(remotes, remote.Name)
			if remote.Encoded != "" && v.Family != site.Content {
				encoded = append(encoded, remote.Encoded)
			}
		}
		if isImplant := v.Family == site.Rider && c.Times == nil; isImplant {
			commands = append(commands, "grep -rlF "+path.Base(c.Files[0].Paths[0])+" "+c.Host.Path("/etc"))
		}
	}
	command := `for f in ` + strings.Join(paths, " ") + `; do echo "== $f"; strings $f | grep -v '^[_a-z0-9.]*$'; done`
	if read != nil {
		command += "\nstat -c '%x %n' " + strings.Join(read, " ")
	}
	if v.Began != nil || v.Beside != nil {
		o.run("See what that visit did to "+v.Host.Name+", and what changed in the hours after.", strings.Join(commands, "\n"))
		o.run("The intruder's files are "+strings.Join(paths, ", ")+". Read what they do.", command)
	} else {
		// The survey has named these files, so they are read along with the check.
		o.leads[len(o.leads)-1].Command += "\n" + command
	}
	if encoded != nil {
		o.run("One setting is in base64. Decode it.", "for text in "+strings.Join(encoded, " ")+"; do echo $text | base64 -d; echo; done")
	}
	o.learned += " " + summarise(remotes, read)
}

func summarise(remotes, read []string) string {
	var sentences []string
	if remotes != nil {
		sentences = append(sentences, "They contact "+strings.Join(slices.Compact(remotes), " and ")+".")
	}
	if read != nil {
		sentences = append(sentences, "The intruder also read "+strings.Join(read, " and ")+".")
	}
	return cmp.Or(strings.Join(sentences, " "), "That lets the intruder back in, so it must be undone.")
}
