package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	burstSize = 20
	// The changes of one burst are closer than this.
	burstPause = 10 * time.Second
)

var fileBurst = &Rule{
	Name: "file_burst", Agent: "log", Stage: finding.Impact, Technique: "T1486",
	Looks: "One actor that renames many files to the same new extension within moments, or deletes many (T1485)",
	Find: func(h *facts.Host) []*Trace {
		return collect(bursts(h), func(changes []*facts.FileChange) *Trace {
			if len(changes) < burstSize {
				return nil
			}
			first, last := changes[0], changes[len(changes)-1]
			folder := commonFolder(changes)
			var t *Trace
			if first.Method == artifact.Deleted {
				t = changeTrace(first, shell.Routine, "%s deleted under %s", facts.Count(len(changes), "file"), folder).About(len(changes), folder).as(finding.Impact, "T1485")
				if isPrecious(folder) && !isScheduled(h, first.Process) {
					t.raise(shell.Odd)
				}
			} else {
				t = changeTrace(first, shell.Odd, "%s under %s gained the extension %s", facts.Count(len(changes), "file"), folder, path.Ext(first.Path)).About(len(changes), folder)
			}
			return t.say("The last of them, %s, followed %s after the first.", last.Path, facts.Lasting(last.At.Sub(first.At))).cite(last.Mark)
		})
	},
}

var (
	// disposable matches the folders and files that programs make and delete by the thousand.
	disposable = regexp.MustCompile(`^/(tmp|var/tmp|dev|run|proc|sys|var/(cache|log|spool|lib/(docker|containerd|apt|dpkg|php)))/|/(\.?cache|tmp|sessions?|node_modules|__pycache__|\.git|build|target|releases|venv|site-packages|pg_wal|Maildir)/`)
	// ordinarySuffix matches what rotation, packing and editing add to a name.
	ordinarySuffix = regexp.MustCompile(`(?i)^\.(\d+|gz|xz|bz2|zst|zip|tar|bak|old|orig|tmp|part|new|done|processed|disabled|log|json|js|css|map|html|txt|xml|csv|jpe?g|png|webp|pdf|sql|db|pyc|so|o)$`)
	precious       = regexp.MustCompile(`(?i)^/(home(/[^/]+)?|srv|var/www(/html)?|var/lib/(mysql|postgresql|mongodb).*)$|/backups?$`)
)

func isPrecious(folder string) bool { return precious.MatchString(folder) }

func isScheduled(h *facts.Host, p *facts.Process) bool {
	launcher := h.ActorOf(p).Launcher
	return launcher != nil && !launcher.Exposed
}

// bursts groups an actor's deletions, and its new files that have one second extension.
func bursts(h *facts.Host) (all [][]*facts.FileChange) {
	type kind struct {
		actor           facts.Actor
		account, suffix string
	}
	latest := map[kind]int{}
	changes := slices.SortedStableFunc(slices.Values(h.System.FileChanges), func(a, b *facts.FileChange) int { return a.At.Compare(b.At) })
	for _, change := range changes {
		key := kind{actor: h.ActorOf(change.Process), account: change.Process.As}
		if change.Method != artifact.Deleted {
			key.suffix = addedSuffix(change)
		}
		isCounted := change.Method == artifact.Deleted || key.suffix != ""
		if !isCounted || !path.IsAbs(change.Path) || disposable.MatchString(change.Path) || change.Process.UnderPackageManager() {
			continue
		}
		i, known := latest[key]
		if !known || change.At.Sub(all[i][len(all[i])-1].At) > burstPause {
			i = len(all)
			latest[key] = i
			all = append(all, nil)
		}
		all[i] = append(all[i], change)
	}
	return all
}

func addedSuffix(change *facts.FileChange) string {
	suffix := path.Ext(change.Path)
	before := path.Ext(change.Path[:len(change.Path)-len(suffix)])
	isNewName := change.Method == artifact.Renamed || change.Method == artifact.Created
	if !isNewName || before == "" || ordinarySuffix.MatchString(suffix) {
		return ""
	}
	return suffix
}

func commonFolder(changes []*facts.FileChange) string {
	folder := path.Dir(changes[0].Path)
	for _, change := range changes {
		for folder != "/" && !strings.HasPrefix(change.Path, folder+"/") && change.Path != folder {
			folder = path.Dir(folder)
		}
	}
	return folder
}
