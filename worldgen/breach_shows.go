package worldgen

import (
	"path"
	"strings"
)

// splitHostPath gives the host that holds a site's file, and the path as that host sees it.
func splitHostPath(name string) (host, local string) {
	rest, onAHost := strings.CutPrefix(name, HostsFolder+"/")
	if !onAHost {
		return "", name
	}
	host, local, _ = strings.Cut(rest, "/")
	return host, "/" + local
}

// showsOnSite is Shows for a site, whose facts list every log that might show them.
func showsOnSite(f *File, fact *Fact, value string, listed bool) bool {
	host, local := splitHostPath(f.Path)
	holds := func(text string) bool { return strings.Contains(f.Text, text) || strings.Contains(f.LinkTarget, text) }
	switch fact.Type {
	case PathToFile:
		_, named := splitHostPath(value)
		isRelated := f.Path == value || f.Path == path.Dir(value) || inside(f.Path, value)
		return isRelated || holds(named) || holds(strings.TrimPrefix(value, SiteFolder+"/config/")) || listed && holds(path.Base(strings.TrimSuffix(value, ".txt")))
	case UserAccount:
		account, _, _ := strings.Cut(value, "@")
		// The audit log gives accounts by number.
		return holds(account) || strings.Contains(local, "/"+account) || listed && strings.HasPrefix(local, "/var/log/audit/")
	case DomainName:
		// A planted file may hold a name in encoded form.
		isRecord := host == "" || strings.HasPrefix(local, "/var/log/")
		return host == value || holds(value) || listed && !isRecord
	case NetworkIP:
		return holds(value)
	}
	return listed
}
