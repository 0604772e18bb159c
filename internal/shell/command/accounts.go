package command

import (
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

// NameOf gives a user's or a group's name, if the host has one for the number.
func (s *System) NameOf(list string, id int64) (string, bool) {
	name, known := s.accountsIn(list).names[id]
	return name, known
}

// IDOf is the reverse of NameOf.
func (s *System) IDOf(list, name string) (int64, bool) {
	id, known := s.accountsIn(list).ids[name]
	return id, known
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
