package config

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Kind is what a settings file is for. Its value is the parser's name in a coverage table.
type Kind string

// The kinds.
const (
	Accounts       Kind = "passwd"
	Passwords      Kind = "shadow"
	Groups         Kind = "group"
	SystemCrontab  Kind = "crontab"
	UserCrontab    Kind = "user_crontab"
	CronScript     Kind = "cron_script"
	AtJob          Kind = "at_job"
	Unit           Kind = "systemd_unit"
	Generator      Kind = "systemd_generator"
	AuthorizedKeys Kind = "authorized_keys"
	KnownHosts     Kind = "known_hosts"
	SSHServer      Kind = "sshd_config"
	Sudoers        Kind = "sudoers"
	ShellStartup   Kind = "shell_startup"
	BootScript     Kind = "boot_script"
	LoginScript    Kind = "motd_script"
	UdevRules      Kind = "udev_rules"
	PackageHook    Kind = "package_hook"
	PythonHook     Kind = "python_hook"
	ModuleList     Kind = "module_list"
	Preload        Kind = "ld_preload"
	PAM            Kind = "pam"
	Container      Kind = "container_config"
	CloudRemotes   Kind = "rclone_config"
)

const (
	home        = `(/root|/home/[^/]+|/var/www|/var/lib/[^/]+|/srv/[^/]+|/opt/[^/]+)`
	libraries   = `(/etc|/run|(/usr(/local)?)?/lib(64)?)`
	unitSuffix  = `\.(service|timer|socket|path)`
	keyFileName = `authorized_keys2?`
)

// places gives each kind's paths on a host, and the names by which a loose one is known.
var places = []struct {
	kind       Kind
	path, name string
}{
	{Accounts, `/etc/passwd`, `passwd`},
	{Passwords, `/etc/shadow`, `shadow`},
	{Groups, `/etc/group`, `group`},
	{SystemCrontab, `(/usr/local)?/etc/(crontab|cron\.d/[^/]+)`, `crontab|cron\.d/[^/]+`},
	{UserCrontab, `(/var/spool/cron(/crontabs|/tabs)?|/var/cron/tabs|/etc/crontabs)/[^/.][^/]*|(/usr/local)?/var/spool/fcron/[^/]+\.orig|/etc/(fcron/)?fcrontab`, `crontabs/[^/]+|crontab[.-][^/]+`},
	{CronScript, `(/usr/local)?/etc/(anacrontab|(cron\.[^/]+|periodic/[^/]+)/[^/]+)`, `anacrontab|(cron\.|periodic/)(15min|hourly|daily|weekly|monthly)/[^/]+`},
	{AtJob, `/var/spool/(cron/atjobs|at)/[^/.][^/]*`, ``},
	{Generator, libraries + `/systemd/(system|user)(-environment)?-generators/[^/]+`, ``},
	{Unit, `(` + libraries + `|` + home + `/\.(config|local/share))/systemd/(system|user)/[^/]+(` + unitSuffix + `|\.d/[^/]+\.conf)`, `[^/]+` + unitSuffix},
	{AuthorizedKeys, `.*/\.ssh/` + keyFileName + `|/etc/ssh/authorized_keys(\.d)?/[^/]+`, `[^/]*` + keyFileName},
	{KnownHosts, `.*/\.ssh/known_hosts`, `known_hosts`},
	{SSHServer, `/etc/ssh/sshd_config(\.d/[^/]+)?`, `sshd_config`},
	{Sudoers, `/etc/sudoers(\.d/[^/]+)?`, `sudoers([.-][^/.]+)?|sudoers\.d/[^/]+`},
	{ShellStartup, `/etc/(profile|profile\.d/[^/]+|bash\.bashrc|bashrc|bash\.bash_logout|environment|zsh/z[^/]+|zshrc|ssh/sshrc)|` + home +
		`/(\.(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin)|\.ssh/rc|\.config/(fish/config\.fish|autostart/[^/]+))`, `\.?(bashrc|bash_profile|zshrc)|\.profile`},
	{BootScript, `/etc/(rc\.local|local\.d/[^/]+\.(start|stop)|rc\.d/rc\.local|(rc\.d/)?init\.d/[^/]+|(rc\.d/)?rc[0-6S]\.d/[^/]+|network/if-[a-z-]+\.d/[^/]+|NetworkManager/dispatcher\.d/.+|networkd-dispatcher/.+)`, `rc\.local`},
	{LoginScript, `/etc/update-motd\.d/[^/]+`, ``},
	{UdevRules, libraries + `/udev/rules\.d/[^/]+`, ``},
	{PackageHook, `/etc/(apt/apt\.conf(\.d/[^/]+)?|dpkg/dpkg\.cfg\.d/[^/]+|(dnf|yum)/(plugins/[^/]+\.d|post-actions)/[^/]+)`, ``},
	{PythonHook, `.*/(site|dist)-packages/[^/]+\.pth|.*/python[^/]*/((site|dist)-packages/)?(site|user)customize\.py`, ``},
	{ModuleList, `/etc/modules|` + libraries + `/(modules-load|modprobe)\.d/[^/]+`, ``},
	{Preload, `/etc/ld\.so\.preload`, `ld\.so\.preload`},
	{PAM, `/etc/pam\.d/[^/]+`, `pam\.d/[^/]+`},
	{Container, `/var/lib/docker/containers/[^/]+/hostconfig\.json`, `hostconfig\.json`},
	{CloudRemotes, `.*/\.?rclone\.conf`, `\.?rclone\.conf`},
}

var byPath, byName = func() (paths, names []*regexp.Regexp) {
	for _, place := range places {
		paths = append(paths, regexp.MustCompile(`^(?s:`+place.path+`)$`))
		names = append(names, regexp.MustCompile(`(?i)(^|/)(`+place.name+`)(\.txt)?$`))
	}
	return paths, names
}()

// clues spare most of a host's files the patterns above.
var clues = strings.Fields(`/spool/ /var/cron/ /usr/local/etc/ /systemd/ /. /udev/ .pth customize.py /modules-load.d/ /modprobe.d/ hostconfig.json rclone.conf`)

// KindOf tells a host's file by its place, and a loose one by its name or content. It is empty for
// any other file. Links have a kind too: resolve them to read them.
func KindOf(file *evidence.File) Kind {
	if file.Mode.IsDir() {
		return ""
	}
	if file.Output {
		return kindOfOutput(file)
	}
	if file.Loose() {
		return kindOfLoose(file)
	}
	return kindAt(file.Path)
}

// KindByAlias is the kind of a place at which a link shows a file. It adds to what the file is, and never replaces that.
func KindByAlias(file *evidence.File) (kind Kind) {
	for _, alias := range file.Aliases {
		kind = cmp.Or(kind, kindAt(alias))
	}
	return kind
}

func kindAt(name string) Kind {
	likely := strings.HasPrefix(name, "/etc/")
	for _, clue := range clues {
		likely = likely || strings.Contains(name, clue)
	}
	if !likely || strings.HasPrefix(name, "/var/lib/docker/overlay2/") || strings.HasPrefix(name, "/snap/") {
		return ""
	}
	for i, pattern := range byPath {
		if pattern.MatchString(name) {
			return places[i].kind
		}
	}
	return ""
}

var contents = []struct {
	kind Kind
	line *regexp.Regexp
}{
	{Accounts, regexp.MustCompile(`^[\w.$-]+:[^:]*:\d+:\d+:[^:]*:/[^:]*:[^:]*$`)},
	{Passwords, regexp.MustCompile(`^[\w.$-]+:[^:]*(:\d*){7}$`)},
	{AuthorizedKeys, regexp.MustCompile(`^([a-z-]+(=".*")?,?)* ?(ssh-|ecdsa-|sk-)\S+ AAAA`)},
	{UserCrontab, regexp.MustCompile(`^(?:[A-Z_]+=|` + plainTimes + `\s+\S)`)},
}

func kindOfLoose(file *evidence.File) Kind {
	kind := guessKind(file)
	if file.Readable() && (kind == SystemCrontab || kind == UserCrontab) {
		return crontabKind(file, kind)
	}
	return kind
}

func guessKind(file *evidence.File) Kind {
	for i, pattern := range byName {
		if places[i].name != "" && pattern.MatchString(file.Path) {
			return places[i].kind
		}
	}
	if file.Size > 1<<20 {
		return ""
	}
	head, _ := file.Head(artifact.HeadSize)
	if isRedisCrontab(head) {
		return UserCrontab
	}
	lines := Lines(string(head))
	if strings.Contains(string(head), "[Service]") && strings.Contains(string(head), "\nExecStart=") {
		return Unit
	}
	for _, content := range contents {
		matched, settings := 0, 0
		for _, line := range lines {
			if content.line.MatchString(line.Text) {
				if matched++; assignment.MatchString(line.Text) {
					settings++
				}
			}
		}
		if matched > settings && matched*10 >= len(lines)*8 {
			return content.kind
		}
	}
	return ""
}

var assignment = regexp.MustCompile(`^[A-Z_]+\s*=`)
