package sim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Account is a user of the host.
type Account struct {
	Name, Home, Shell string
	UID, GID          int
	// Admin may run anything through sudo.
	Admin bool
	// A person logs in from their usual addresses, with their key unless they prefer a password.
	Usual           []string
	Key             *Key
	PrefersPassword bool
	// From TravelsAt on, if it is set, a person comes from TravelAddress alone.
	TravelsAt     Time
	TravelAddress string
}

func (a *Account) addressAt(dice draw.Stream, at Time) string {
	if a.TravelsAt != 0 && at >= a.TravelsAt {
		return a.TravelAddress
	}
	return draw.Pick(dice, a.Usual)
}

// Key is an SSH public key. Its bytes are random, so no private key exists for it.
type Key struct {
	// Public is the type and the encoded key; Fingerprint is as ssh-keygen -l prints it.
	Public, Fingerprint string
}

// NewKey draws a key.
func NewKey(dice draw.Stream) *Key {
	blob := append([]byte("\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"), dice.Bytes(32)...)
	sum := sha256.Sum256(blob)
	return &Key{"ssh-ed25519 " + base64.StdEncoding.EncodeToString(blob), "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])}
}

// PrivateKey draws text that is framed as a private key, and is none.
func PrivateKey(dice draw.Stream) string {
	const label = "OPENSSH PRIVATE KEY-----\n"
	return "-----BEGIN " + label + dice.Token(draw.Base64, 70) + "\n" + dice.Token(draw.Base64, 70) + "\n-----END " + label
}

// PasswordHash draws a shadow entry that no password matches.
func (m *Machine) PasswordHash(dice draw.Stream) string {
	if m.Distro.Debian {
		return "$y$j9T$" + dice.Token(draw.Mixed, 22) + "$" + dice.Token(draw.Mixed, 43)
	}
	return "$6$" + dice.Token(draw.Mixed, 16) + "$" + dice.Token(draw.Mixed, 86)
}

// Ids of the groups that own logs and spools.
const (
	admGroup     = 4
	shadowGroup  = 42
	utmpGroup    = 43
	CrontabGroup = 105
)

// NoLogin is the shell of an account that nobody logs in to.
const NoLogin = "/usr/sbin/nologin"

func (m *Machine) addAccount(name string, id int, home, shell string) *Account {
	m.accounts = append(m.accounts, &Account{Name: name, UID: id, GID: id, Home: home, Shell: shell})
	return m.accounts[len(m.accounts)-1]
}

func (m *Machine) createSystemAccounts() {
	system := m.addAccount
	m.Root = system("root", 0, "/root", "/bin/bash")
	system("daemon", 1, "/usr/sbin", NoLogin)
	system("mail", 8, "/var/mail", NoLogin)
	system("lp", 7, "/var/spool/lpd", NoLogin)
	system("games", 12, "/usr/games", NoLogin)
	system("sshd", 74, "/run/sshd", NoLogin)
	system("nobody", 65534, "/nonexistent", NoLogin)
	m.Service = system(roles[m.Role].account(m.Distro))
}

func (m *Machine) createStaff() {
	office := m.NewAddress(m.dice)
	for i := range m.Scale.Admins + m.Scale.Developers {
		name := m.NewUserName(m.dice)
		person := m.addAccount(name, 0, "/home/"+name, "/bin/bash")
		person.Admin, person.Key, person.PrefersPassword = i < m.Scale.Admins, NewKey(m.dice), m.dice.OneIn(3)
		person.Usual = []string{m.NewAddress(m.dice)}
		if m.Scale.Furnishing > 0 && m.dice.OneIn(2) {
			person.Usual = append(person.Usual, office)
		}
		m.Staff = append(m.Staff, person)
	}
	// Neither a person's id nor their place in the files tells their part in the story.
	for i, person := range draw.Sample(m.dice, m.Staff, len(m.Staff)) {
		person.UID, person.GID = 1000+i, 1000+i
		m.accounts[len(m.accounts)-len(m.Staff)+i] = person
	}
}

// UserNames gives the name of each user id that the host began with.
func (m *Machine) UserNames() map[int]string {
	names := make(map[int]string, len(m.accounts))
	for _, account := range m.accounts {
		names[account.UID] = account.Name
	}
	return names
}

// PasswdLine spells the account as /etc/passwd does.
func (a *Account) PasswdLine() string {
	return a.Name + ":x:" + strconv.Itoa(a.UID) + ":" + strconv.Itoa(a.GID) + "::" + a.Home + ":" + a.Shell + "\n"
}

// ShadowLine spells an entry of /etc/shadow.
func ShadowLine(name, hash string, changed Time) string {
	return fmt.Sprintf("%s:%s:%d:0:99999:7:::\n", name, hash, changed/Day)
}

func (m *Machine) writeAccountFiles() {
	var passwd, shadow, group strings.Builder
	var admins []string
	for _, account := range m.accounts {
		hash := "*"
		if account.Key != nil {
			hash = m.PasswordHash(m.dice)
		}
		if account.Admin {
			admins = append(admins, account.Name)
		}
		passwd.WriteString(account.PasswdLine())
		shadow.WriteString(ShadowLine(account.Name, hash, m.Installed))
		fmt.Fprintf(&group, "%s:x:%d:\n", account.Name, account.GID)
	}
	fmt.Fprintf(&group, "adm:x:%d:\ndisk:x:6:\nshadow:x:%d:\nutmp:x:%d:\ncrontab:x:%d:\ndocker:x:998:\n%s:x:%s:%s\n",
		admGroup, shadowGroup, utmpGroup, CrontabGroup, m.Distro.AdminGroup, m.Distro.Either("27", "10"), strings.Join(admins, ","))
	m.Stock("/etc/passwd", 0o644, passwd.String())
	m.Stock("/etc/group", 0o644, group.String())
	m.Stock("/etc/shadow", 0o640, shadow.String()).GID = shadowGroup
}

// StartupFile gives the name, within a home, of what a login shell reads.
func (d *Distro) StartupFile() string { return d.Either("/.profile", "/.bash_profile") }

const (
	stockBashrc  = "# Read by interactive shells.\ncase $- in *i*) ;; *) return ;; esac\nHISTCONTROL=ignoredups\nshopt -s histappend\nalias ll='ls -l'\n"
	stockProfile = "# Read by login shells.\n[ -f \"$HOME/.bashrc\" ] && . \"$HOME/.bashrc\"\nPATH=\"$HOME/.local/bin:$PATH\"\n"
)

// CreateHome makes a home from the skeleton.
func (m *Machine) CreateHome(account *Account, at Time) {
	m.Folder(account.Home, 0o750, account, at)
	m.copySkeleton(account.Home, account, at)
}

func (m *Machine) copySkeleton(folder string, owner *Account, at Time) {
	m.Create(folder+"/.bashrc", 0o644, owner, at, Text(stockBashrc))
	m.Create(folder+m.Distro.StartupFile(), 0o644, owner, at, Text(stockProfile))
}

func (m *Machine) createHomes() {
	m.copySkeleton("/etc/skel", m.Root, m.Installed)
	m.copySkeleton("/root", m.Root, m.Installed)
	m.Folder("/root/.ssh", 0o700, m.Root, m.Installed)
	for _, person := range m.Staff {
		joined := m.LongAgo()
		m.CreateHome(person, joined)
		m.Folder(person.Home+"/.ssh", 0o700, person, joined+Minute)
		m.Create(person.Home+"/.ssh/authorized_keys", 0o600, person, joined+Minute, Text(person.Key.Public+" "+KeyComment(m.dice, person.Name)+"\n"))
	}
}

// KeyComment draws what follows a user's public key.
func KeyComment(dice draw.Stream, user string) string {
	return user + "@" + dice.Of("laptop", "desktop", "workstation", "macbook", "thinkpad", "devbox")
}
