package grader

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// site turns the ways in which people name a host's files and accounts into the one way of a truth:
// a path from the site's root, and an account as NAME@HOST.
type site struct {
	hosts []string
	// resolve follows links. It may be nil.
	resolve func(path string) string
}

var wholeSite = []string{"", "site", "all", "everywhere", "*"}

func (s site) has(host string) bool { return slices.Contains(s.hosts, host) }

// hostNamed takes a host's name, full name or folder. It gives "" for the whole site.
func (s site) hostNamed(text string) string {
	name := strings.Trim(strings.ToLower(unquoted(text)), "/")
	name = strings.TrimPrefix(name, worldgen.HostsFolder[1:]+"/")
	if short, _, _ := strings.Cut(name, "."); s.has(short) {
		return short
	}
	if slices.Contains(wholeSite, name) {
		return ""
	}
	return name
}

func isFromSiteRoot(name string) bool {
	return strings.HasPrefix(name+"/", worldgen.HostsFolder+"/") || strings.HasPrefix(name+"/", worldgen.SiteFolder+"/")
}

// pathOn reads text as a path: from the site's root, as HOST:PATH, or as the given host sees it.
func (s site) pathOn(host, text string) (name string, isPath bool) {
	if on, rest, found := strings.Cut(text, ":"); found && s.has(s.hostNamed(on)) {
		host, text = s.hostNamed(on), rest
	}
	name = cleanPath(text)
	lacksItsFirstSlash := strings.Contains(text, "/") && isFromSiteRoot(name)
	if !path.IsAbs(text) && !lacksItsFirstSlash {
		return "", false
	}
	if host = cmp.Or(host, s.onlyHost()); !isFromSiteRoot(name) && host != "" {
		name = path.Join(worldgen.HostsFolder, host, name)
	}
	if s.resolve != nil {
		name = s.resolve(name)
	}
	return name, true
}

func (s site) onlyHost() string {
	if len(s.hosts) != 1 {
		return ""
	}
	return s.hosts[0]
}

// canonicalPivot takes a bare path or account to be on the host whose file is cited.
func (s site) canonicalPivot(pivot Pivot) Pivot {
	host, _ := worldgen.SplitHostPath(cleanPath(unquoted(pivot.Artifact)))
	value := unquoted(pivot.IOC)
	switch pivot.Type {
	case worldgen.PathToFile:
		if name, isPath := s.pathOn(host, value); isPath {
			pivot.IOC = name
		}
	case worldgen.UserAccount:
		if account, on, qualified := strings.Cut(value, "@"); qualified {
			value, host = account, s.hostNamed(on)
		}
		if host = cmp.Or(host, s.onlyHost()); host != "" {
			value += "@" + host
		}
		pivot.IOC = value
	case worldgen.DomainName:
		if name := s.hostNamed(value); s.has(name) {
			pivot.IOC = name
		}
	}
	return pivot
}
