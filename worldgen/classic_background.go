package worldgen

import "github.com/postmortem/postmortem/worldgen/internal/draw"

const (
	systemAccounts = `root:x:0:0:root:/root:/bin/bash
daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin
backup:x:34:34:backup:/var/backups:/usr/sbin/nologin
syslog:x:104:110::/home/syslog:/usr/sbin/nologin
sshd:x:105:65534::/run/sshd:/usr/sbin/nologin
ubuntu:x:1000:1000::/home/ubuntu:/bin/bash
admin:x:1001:1001::/home/admin:/bin/bash
`
	sshdConfig = `Port 22
PermitRootLogin prohibit-password
PubkeyAuthentication yes
PasswordAuthentication yes
UsePAM yes
Subsystem sftp /usr/lib/openssh/sftp-server
`
	healthCheckPath = "/usr/local/bin/check-site"
	healthCheck     = `#!/bin/sh
# Run by cron: restart nginx if the site stops answering.
curl -fsS -m 5 -o /dev/null http://127.0.0.1/healthz || systemctl restart nginx
`
	crontabFolder = "/var/spool/cron/crontabs"
	crontabHeader = "# m h dom mon dow command\n"
	rootCrontab   = crontabHeader + "0 */4 * * * " + healthCheckPath + "\n"
)

func (s *classicHost) addSystemFiles() {
	configured := s.installed + 2*hour
	s.add(
		textFile(passwdPath, 0o644, configured, systemAccounts+s.operator+":x:1002:1002::/home/"+s.operator+":/bin/bash\n"),
		textFile("/etc/ssh/sshd_config", 0o644, configured+5*minute, sshdConfig),
		textFile(healthCheckPath, 0o755, configured+20*minute, healthCheck),
		textFile(crontabFolder+"/root", 0o600, configured+22*minute, rootCrontab).ownedBy(0, crontabGroup),
		File{Path: "/tmp", Mode: Folder | 0o1777, Size: 4096, MTime: s.now, ATime: s.now, CTime: s.now},
	)
}

var operatorCommands = []string{
	"df -h\n", "uptime\n", "free -m\n", "git pull --ff-only\n", "cd /var/www/html\n", "ls -la /tmp\n",
	"sudo nginx -t\n", "sudo systemctl reload nginx\n", "tail -n 50 /var/log/nginx/access.log\n",
	"sudo apt update\n", "journalctl -u cron --since today\n", "ssh-add -l\n", "curl -sI http://localhost/\n",
}

func (s *classicHost) addOperatorFiles(dice draw.Stream) {
	history := append(make([]byte, 0, 512), "sudo crontab -l\ncurl -s http://127.0.0.1/healthz\nssh backup.example.net df -h\n"...)
	for range dice.Between(8, 14) {
		history = append(history, draw.Pick(dice, operatorCommands)...)
	}
	notes := "Release " + dice.Number(100, 999) + "\n- warm the page cache with curl after the deploy\n" +
		"- check that the cron health check still runs\n- rotate the ssh key for the backup host\n"
	session := "locale|s:5:\"en_GB\";cart_items|i:" + dice.Number(0, 9) + ";csrf|s:16:\"" + dice.Token(draw.Hex, 16) + "\";\n"
	s.add(
		textFile("/home/"+s.operator+"/.bash_history", 0o600, s.anyTime(dice), string(history)).ownedBy(operatorID, operatorID),
		textFile("/tmp/release-notes.txt", 0o644, s.anyTime(dice), notes).ownedBy(operatorID, operatorID),
		textFile("/tmp/sess_"+dice.Token(draw.Hex, 12), 0o600, s.anyTime(dice), session).ownedBy(wwwData, wwwData),
	)
}

func (s *classicHost) addAuthLog(dice draw.Stream) {
	office, key := s.outsideAddress(dice), dice.Token(draw.Base64, 43)
	for range dice.Between(2, 3) {
		at := s.anyTime(dice)
		s.say(s.auth, at, "sshd", at, "Accepted publickey for ", s.operator, " from ", office, " port ").number(sourcePort(dice)).words(" ssh2: ED25519 SHA256:", key)
		s.sshSession(s.operator, at, at+draw.Seconds(dice, 5*minute, 50*minute))
		sudo := at + draw.Seconds(dice, 10*second, 4*minute)
		s.say(s.auth, sudo, "sudo", sudo, s.operator, " : TTY=pts/0 ; USER=root ; COMMAND=/usr/bin/systemctl reload nginx")
	}
	for range dice.Between(3, 5) {
		at := s.anyTime(dice)
		s.say(s.auth, at, "sshd", at, "Connection closed by ", s.outsideAddress(dice), " port ").number(sourcePort(dice)).words(" [preauth]")
	}
	for at := s.firstTick(4 * hour); at <= s.now; at += 4 * hour {
		s.say(s.auth, at, "CRON", at, "pam_unix(cron:session): session opened for user root by (uid=0)")
	}
	s.add(s.auth.finish(authLogPath, 0o640, syslogUser, admGroup))
}

func (s *classicHost) sshSession(user string, opened, closed Time) {
	s.say(s.auth, opened, "sshd", opened, "pam_unix(sshd:session): session opened for user ", user, " by (uid=0)")
	s.say(s.auth, closed, "sshd", opened, "pam_unix(sshd:session): session closed for user ", user)
}

// firstTick is when a job that runs once per period first appears in the logs.
func (s *classicHost) firstTick(period Time) Time {
	return (s.now-logSpan)/period*period + period + second
}

var systemdMessages = []string{
	"Started Daily apt download activities.", "Started Rotate log files.", "Started Cleanup of Temporary Directories.",
	"Reloaded A high performance web server.", "Started Daily man-db regeneration.", "Reloaded OpenBSD Secure Shell server.",
}

func (s *classicHost) addSyslog(dice draw.Stream) {
	for at := s.firstTick(4 * hour); at <= s.now; at += 4 * hour {
		s.cronRan(at, "root", healthCheckPath)
	}
	for range dice.Between(6, 10) {
		s.syslog.add(s.anyTime(dice), " ", s.hostname, " systemd[1]: ", draw.Pick(dice, systemdMessages))
	}
	s.add(s.syslog.finish(syslogPath, 0o640, syslogUser, admGroup))
}

var (
	webRequests = []string{
		`GET / HTTP/1.1" 200`, `GET /pricing HTTP/1.1" 200`, `GET /static/app.css HTTP/1.1" 200`,
		`POST /cart.php HTTP/1.1" 302`, `GET /robots.txt HTTP/1.1" 200`, `GET /wp-login.php HTTP/1.1" 404`,
	}
	userAgents = []string{"Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (iPhone)", "Mozilla/5.0 (Windows NT 10.0)", "curl/8.5.0"}
)

func (s *classicHost) addAccessLog(dice draw.Stream) {
	log := newLogFile()
	for at := s.firstTick(4 * hour); at <= s.now; at += 4 * hour {
		log.line(at).words("127.0.0.1 - - [").time(at).words(`] "GET /healthz HTTP/1.1" 200 2 "-" "curl/7.64.0"`)
	}
	for range dice.Between(3, 5) {
		visitor, agent, at := s.outsideAddress(dice), draw.Pick(dice, userAgents), s.anyTime(dice)
		for range dice.Between(1, 4) {
			at += draw.Seconds(dice, second, minute)
			log.line(at).words(visitor, " - - [").time(at).words(`] "`, draw.Pick(dice, webRequests), " ").number(dice.Between(150, 9000)).words(` "-" "`, agent, `"`)
		}
	}
	s.add(log.finish("/var/log/nginx/access.log", 0o640, wwwData, admGroup))
}
