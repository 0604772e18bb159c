package sim

import "github.com/postmortem/postmortem/worldgen/internal/draw"

// Role is what a host is for.
type Role int

// The roles.
const (
	Web Role = iota
	Database
	CIRunner
	Bastion
)

func (r Role) String() string { return roles[r].title }

type role struct {
	title     string
	hostnames []string
	account   func(*Distro) (name string, id int, home, shell string)
	install   func(*Machine)
	live      func(*Machine, draw.Stream)
}

var roles = [...]role{
	Web:      {"web server", []string{"web", "shop", "portal", "www"}, webAccount, installWeb, serveVisitors},
	Database: {"database server", []string{"db", "pg", "sql", "data"}, databaseAccount, installDatabase, serveQueries},
	CIRunner: {"CI runner", []string{"ci", "runner", "builder", "agent"}, runnerAccount, installRunner, runBuilds},
	Bastion:  {"bastion", []string{"bastion", "jump", "gw", "access"}, proxyAccount, installProxy, relayConnections},
}

var appNames = []string{"storefront", "helpdesk", "intranet", "booking", "webshop", "catalogue", "partners", "forum", "academy", "tracker", "wiki", "careers"}

// installApp names the role's application, and gives it a folder.
func (m *Machine) installApp(under string) {
	m.App = draw.Pick(m.dice, brandStarts) + "-" + draw.Pick(m.dice, appNames)
	m.AppFolder = under + "/" + m.App
	m.Folder(m.Service.Home, 0o755, m.Service, m.Installed+Hour)
	m.Folder(m.AppFolder, 0o755, m.Service, m.Installed+Hour)
}

func (m *Machine) openRoleLog(path string) {
	m.RoleLog = m.newLog(path, 0o640, Day)
	m.Stock("/etc/logrotate.d/"+m.Service.Name, 0o644, path+" {\n  daily\n  rotate 30\n}\n")
}

func (m *Machine) trafficLines() int { return m.Scale.Traffic * m.Scale.Days }
