package worldgen

import (
	"path"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
)

// showsOnSite is Shows for a site, whose facts list every log that might show them.
func showsOnSite(f *File, fact *Fact, value string, listed bool) bool {
	host, local := SplitHostPath(f.Path)
	holds := func(text string) bool { return strings.Contains(f.Text, text) || strings.Contains(f.LinkTarget, text) }
	switch fact.Type {
	case PathToFile:
		_, named := SplitHostPath(value)
		isItOrBesideIt := f.Path == value || f.Path == path.Dir(value) || inside(f.Path, value)
		namesIt := holds(named) || holds(strings.TrimPrefix(value, site.RepositoryPath+"/"))
		// A log names a ticket by its id, and a tool by its last part.
		namesItBriefly := listed && holds(path.Base(strings.TrimSuffix(value, ".txt")))
		return isItOrBesideIt || namesIt || namesItBriefly
	case UserAccount:
		account, _, _ := strings.Cut(value, "@")
		// The audit log gives accounts by number.
		isItsAuditLog := listed && local == sim.AuditLogPath
		return holds(account) || strings.Contains(local, "/"+account) || isItsAuditLog
	case DomainName:
		// A planted file may hold a name in encoded form.
		isRecord := host == "" || strings.HasPrefix(local, "/var/log/")
		return host == value || holds(value) || listed && !isRecord
	case NetworkIP:
		return holds(value)
	}
	return listed
}
