package live

import (
	"path"
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// OwnersParser reads what dpkg -S and rpm -qf told UAC of each of the system's programs.
var OwnersParser = &artifact.Parser{
	Name: "package_owners", Topic: artifact.Live,
	Placed:  func(name string) bool { return path.Base(name) == "dpkg_-S.txt" || path.Base(name) == "rpm_-q_-f.txt" },
	Matches: never,
	Parse:   parseOwners,
}

var (
	// dpkg takes a name with brackets or stars for a pattern, so its failure to match one says nothing.
	unownedLine = regexp.MustCompile(`^dpkg-query: no path found matching pattern (/[^[*?\\]*)$|^file (/.*) is not owned by any package`)
	ownedLine   = regexp.MustCompile(`^(\S.*?): (/.*)$`)
)

func parseOwners(in *artifact.Input) error {
	return in.Lines(func(line artifact.Line) bool {
		r := newRecord(line, artifact.OwnerAsked)
		if unowned := unownedLine.FindStringSubmatch(line.Text); unowned != nil {
			r.Name = unowned[1] + unowned[2]
		} else if owned := ownedLine.FindStringSubmatch(line.Text); owned != nil {
			r.Name = owned[2]
			addField(r, artifact.PackageField, owned[1])
		} else {
			return in.PassOver(line)
		}
		return in.Emit(r)
	})
}
