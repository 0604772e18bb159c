package sim

import "github.com/postmortem/postmortem/worldgen/internal/draw"

// Files that techniques change.
const (
	FirewallPath = "/etc/nftables.conf"
	MotdPath     = "/etc/motd"
)

const firewallRules = `table inet filter {
  chain input {
    type filter hook input priority 0; policy drop;
    ct state established,related accept
    iif lo accept
    tcp dport { 22, 80, 443 } accept
  }
}
`

func (m *Machine) configure() {
	d := m.Distro
	m.writeAccountFiles()
	m.Stock("/etc/os-release", 0o644, d.release)
	m.Stock("/etc/hostname", 0o644, m.Name+"\n")
	hosts := "127.0.0.1 localhost\n" + m.Address + " " + m.Name + "\n"
	m.Stock("/etc/hosts", 0o644, hosts)
	m.Stock("/etc/resolv.conf", 0o644, "nameserver 127.0.0.1\n")
	m.Stock("/etc/dnsmasq.conf", 0o644, "listen-address=127.0.0.1\nlog-queries\nlog-facility="+m.Resolver.path+"\n")
	m.Stock(MotdPath, 0o644, m.Name+": "+roles[m.Role].title+". Log in as yourself, and use sudo.\n")
	m.Stock(FirewallPath, 0o644, firewallRules)

	zoneFile := "/usr/share/zoneinfo/" + m.Zone.Name
	m.Stock(zoneFile, 0o644, "TZif\n").Binary = m.Zone.tzif()
	m.Symlink("/etc/localtime", zoneFile, m.Root, m.Installed)

	m.Stock("/etc/sudoers", 0o440, "Defaults env_reset\nroot ALL=(ALL:ALL) ALL\n%"+d.AdminGroup+" ALL=(ALL:ALL) NOPASSWD: ALL\n@includedir /etc/sudoers.d\n")
	m.Stock("/etc/ssh/sshd_config", 0o644, "PermitRootLogin prohibit-password\nPasswordAuthentication yes\nUsePAM yes\nX11Forwarding no\nSubsystem sftp internal-sftp\n")
	m.Stock("/etc/pam.d/sshd", 0o644, "auth required pam_unix.so\naccount required pam_unix.so\nsession required pam_loginuid.so\nsession required pam_unix.so\n")
	m.Stock("/etc/pam.d/sudo", 0o644, "auth required pam_unix.so\naccount required pam_unix.so\nsession required pam_unix.so\n")
	m.Stock("/etc/logrotate.conf", 0o644, "weekly\nrotate 4\ncreate\ncompress\ndelaycompress\n"+d.Either("", "dateext\n")+"include /etc/logrotate.d\n")
	profile := "# Read by every login shell.\nfor script in /etc/profile.d/*.sh; do . \"$script\"; done\n"
	if m.timedHistory {
		profile += "export HISTTIMEFORMAT='%F %T '\n"
	}
	m.Stock("/etc/profile", 0o644, profile)

	if d.Debian {
		m.Stock("/etc/timezone", 0o644, m.Zone.Name+"\n")
		m.Stock("/etc/crontab", 0o644, "SHELL=/bin/sh\n17 * * * * root "+hourlyJobs(d)+"\n")
		m.Stock("/etc/update-motd.d/10-uname", 0o755, "#!/bin/sh\nuname -snrvm\n")
		m.Stock("/etc/apt/apt.conf.d/20auto-upgrades", 0o644, "APT::Periodic::Unattended-Upgrade \"1\";\n")
	} else {
		m.Stock("/etc/crontab", 0o644, "SHELL=/bin/bash\nMAILTO=root\n")
		m.Stock("/etc/cron.d/0hourly", 0o644, "01 * * * * root "+hourlyJobs(d)+"\n")
		m.Stock(AuditRulesPath, 0o600, auditRules)
	}
}

func hourlyJobs(d *Distro) string {
	return d.Either("cd / && run-parts --report /etc/cron.hourly", "run-parts /etc/cron.hourly")
}

// addDocuments gives the host what its people have left on it over the months.
func (m *Machine) addDocuments() {
	for range 1 + 4*m.Scale.Furnishing {
		m.NewSecret(m.dice)
		m.NewDataFolder(m.dice, m.Root)
	}
	for _, person := range m.Staff {
		for _, name := range draw.Sample(m.dice, []string{"/.vimrc", "/.gitconfig", "/notes.txt", "/.tmux.conf"}, m.Scale.Furnishing) {
			text := map[string]string{
				"/.vimrc": "set number\nsyntax on\n", "/.gitconfig": "[user]\n\tname = " + person.Name + "\n", "/.tmux.conf": "set -g mouse on\n",
				"/notes.txt": "- renew the certificate\n- ask about disk space on " + draw.Pick(m.dice, m.Peers).Name + "\n",
			}[name]
			m.Create(person.Home+name, 0o644, person, m.LongAgo(), Text(text))
		}
	}
}

// NewSecret makes an old file of credentials, and gives its path.
func (m *Machine) NewSecret(dice draw.Stream) string {
	name, text := dice.Of("credentials", ".env", "token.conf"), dice.Of("API", "DB", "SMTP")+"_PASSWORD="+dice.Token(draw.Mixed, 24)+"\n"
	if dice.OneIn(3) {
		name, text = dice.Of("id_ed25519", "deploy.key", "client.key"), PrivateKey(dice)
	}
	secret := m.Create("/etc/"+m.NewName(dice)+"/"+name, 0o600, m.Root, m.LongAgo(), Text(text)).Path
	m.Secrets = append(m.Secrets, secret)
	return secret
}

// NewDataFolder makes an old folder of business records, and gives its files.
func (m *Machine) NewDataFolder(dice draw.Stream, owner *Account) (folder string, files []string) {
	folder = dice.Of("/srv/", "/var/lib/", "/srv/data/") + m.NewSubject(dice)
	at := m.LongAgo()
	m.Folder(folder, 0o755, owner, at)
	for range dice.Between(2, 3) {
		files = append(files, folder+"/"+m.NewSubject(dice)+".csv")
		rows := []byte("id,reference,amount\n")
		for range dice.Between(2, 6) {
			rows = append(rows, dice.Number(1000, 9999)+","+dice.Token(draw.Hex, 8)+","+dice.Number(5, 900)+"\n"...)
		}
		m.Create(files[len(files)-1], 0o644, owner, at+During(dice, Hour, 10*Day), Text(string(rows)))
	}
	return folder, files
}
