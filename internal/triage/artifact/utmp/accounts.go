package utmp

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Accounts names the users that logs know by number or by home folder. The first of a uid or home wins.
type Accounts struct {
	ByUID  map[int64]string
	ByHome map[string]string
	// People has the accounts whose uid is one that is given to a person.
	People map[string]bool
}

// AccountsOf reads as much of a host's /etc/passwd as there is, once. Callers must not change the maps.
func AccountsOf(host *evidence.Host) Accounts { return evidence.Remember(host, readAccounts) }

const firstPerson = 1000

func readAccounts(host *evidence.Host) Accounts {
	accounts := Accounts{map[int64]string{}, map[string]string{}, map[string]bool{}}
	file := host.Stat("/etc/passwd")
	if file == nil {
		return accounts
	}
	content, _ := config.Read(file)
	for _, line := range config.Lines(content) {
		fields := strings.Split(line.Text, ":")
		if len(fields) < 6 {
			continue
		}
		if uid, err := strconv.ParseInt(fields[2], 10, 64); err == nil && accounts.ByUID[uid] == "" {
			accounts.ByUID[uid] = fields[0]
			accounts.People[fields[0]] = accounts.People[fields[0]] || uid >= firstPerson
		}
		if accounts.ByHome[fields[5]] == "" {
			accounts.ByHome[fields[5]] = fields[0]
		}
	}
	return accounts
}
