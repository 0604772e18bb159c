package command

import (
	"slices"
	"strconv"
	"strings"
)

// The files that name the numbers of users and groups.
const (
	Users  = "/etc/passwd"
	Groups = "/etc/group"
)

// maxAccounts bounds how much of such a file is read.
const maxAccounts = 100_000

type accountNames struct {
	names map[int64]string
	ids   map[string]int64
	homes map[string]string
}

// HostRoots lists the folders of a site's hosts. It is empty if the FS is one host.
func (s *System) HostRoots() []string {
	if site, ok := s.FS.(Site); ok {
		return site.HostRoots()
	}
	return nil
}

// rootOf gives the folder of the site's host that holds a file, or "".
func (s *System) rootOf(file string) string {
	for _, root := range s.HostRoots() {
		if rest, ok := strings.CutPrefix(file, root); ok && (rest == "" || rest[0] == '/') {
			return root
		}
	}
	return ""
}

// OwnerOf gives a file's user or group, by number.
func OwnerOf(list string, file Info) int64 {
	if list == Groups {
		return file.GID
	}
	return file.UID
}

// OwnerName gives the name of a file's user or group, if the host that holds it has one for the number.
func (s *System) OwnerName(list string, file Info) (string, bool) {
	name, known := s.accountsIn(s.rootOf(file.Path) + list).names[OwnerOf(list, file)]
	return name, known
}

// IsOwner reports whether the name is that of a file's user or group, on the host that holds it.
func (s *System) IsOwner(list, name string, file Info) bool {
	id, known := s.accountsIn(s.rootOf(file.Path) + list).ids[name]
	return known && id >= 0 && id == OwnerOf(list, file)
}

// HasAccount reports whether any host has a user or a group of that name.
func (s *System) HasAccount(list, name string) bool {
	isListedUnder := func(root string) bool {
		_, known := s.accountsIn(root + list).ids[name]
		return known
	}
	return isListedUnder("") || slices.ContainsFunc(s.HostRoots(), isListedUnder)
}

// HomeOf gives a user's home folder.
func (s *System) HomeOf(user string) (string, bool) {
	home, known := s.accountsIn(Users).homes[user]
	return home, known
}

func (s *System) accountsIn(list string) *accountNames {
	if known := s.accounts[list]; known != nil {
		return known
	}
	accounts := &accountNames{map[int64]string{}, map[string]int64{}, map[string]string{}}
	if s.accounts == nil {
		s.accounts = map[string]*accountNames{}
	}
	s.accounts[list] = accounts
	file, err := s.FS.Stat(list)
	if err != nil {
		// A site's own records lie on no host, so theirs is the one name that all hosts share.
		if len(s.HostRoots()) > 0 {
			accounts.add([]string{"root", "x", "0"})
		}
		return accounts
	}
	reader, err := s.NewFileReader(list, file, false)
	if err != nil {
		return accounts
	}
	defer reader.Close()
	for line := range reader.RawLines() {
		if len(accounts.ids) == maxAccounts {
			break
		}
		accounts.add(strings.Split(line.Body(), ":"))
	}
	return accounts
}

func (a *accountNames) add(fields []string) {
	const idField, homeField = 2, 5
	if len(fields) <= idField {
		return
	}
	id, err := strconv.ParseInt(fields[idField], 10, 64)
	if _, repeated := a.ids[fields[0]]; err != nil || repeated {
		return
	}
	a.ids[fields[0]] = id
	if _, named := a.names[id]; !named {
		a.names[id] = fields[0]
	}
	if len(fields) > homeField {
		a.homes[fields[0]] = fields[homeField]
	}
}
