package rules

import (
	"path"
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	documentName = regexp.MustCompile(`\.(csv|tsv|sql|dump|pdf|docx?|xlsx?|od[st]|parquet)$`)
	secretName   = regexp.MustCompile(`(?i)/(\.env|\.netrc|\.pgpass|id_[^/.]+|[^/]*(credential|secret|token)[^/]*|[^/]+\.key)$`)
)

var intruderReads = &Rule{
	Name: "intruder_reads", Agent: "disk", Stage: finding.Exfiltration, Technique: "T1005",
	Looks: "Documents and secrets that were last read while the intruder was logged in, unless another logged-in user's commands name them",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		byFolder := map[string]*Trace{}
		return collect(h.Files(), func(file *evidence.File) (created *Trace) {
			folder := path.Dir(file.Path)
			if h.Changed(file).IsZero() || !file.Accessed.After(h.Changed(file)) || !file.Mode.IsRegular() || known.Named[file.Path] || known.Named[folder] {
				return nil
			}
			login, isSecret := onlyIntruderAt(h, file), secretName.MatchString(file.Path)
			if login == nil || !isSecret && !documentName.MatchString(file.Path) || !isData(h, file) || facts.IsBulk(file.Path) {
				return nil
			}
			if byFolder[folder] == nil {
				created = newTrace(shell.Trivial, file.Accessed, "Documents were read in %s", folder).About(folder).say("An access time does not say who read a file: a daemon or a backup may have.")
				if isSecret {
					created.as(finding.Credentials, "T1552.001").Title = "Secrets were read in " + folder
				}
				created.Login, created.During, created.Doubtful, created.Victims, byFolder[folder] = login, true, true, true, created
			}
			if t := byFolder[folder]; len(t.Marks) < maxMarks {
				t.path(file.Path).cite(facts.Access(file))
			}
			return created
		})
	},
}

// onlyIntruderAt finds the intruder's login in which a file was last read, unless a command of another login names it.
func onlyIntruderAt(h *facts.Host, file *evidence.File) (intruder *facts.Login) {
	open := h.System.OpenAt(file.Accessed)
	i := slices.IndexFunc(open, func(login *facts.Login) bool { return login.Trust == facts.Intruder })
	if i < 0 || slices.ContainsFunc(open, func(login *facts.Login) bool {
		return login.Trust != facts.Intruder && login.User != open[i].User && (h.System.Named(login.User, file.Path) || h.System.Named(login.User, path.Dir(file.Path)))
	}) {
		return nil
	}
	return open[i]
}
