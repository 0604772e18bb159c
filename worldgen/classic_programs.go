package worldgen

import "github.com/postmortem/postmortem/worldgen/internal/draw"

// program is a packaged binary, which agents read as its strings.
type program struct {
	path, pkg, version string
	mode               Mode
	size               int64
	strings            string
	installed          Time
}

const (
	loginPath = "/usr/bin/login"
	sudoPath  = "/usr/bin/sudo"

	elfStrings = "/lib64/ld-linux-x86-64.so.2\nlibc.so.6\n__libc_start_main\n__stack_chk_fail\nGLIBC_2.4\n"
	elfTrailer = ".shstrtab\n.interp\n.dynsym\n.text\n.rodata\n.data\n.bss\n.gnu_debuglink\n"

	loginImports  = "libpam.so.0\nlibaudit.so.1\npam_start\npam_authenticate\npam_open_session\ngetpwnam\nsetuid\nexecve\n"
	loginMessages = "/etc/login.defs\n/etc/nologin\n/var/log/lastlog\n%s login: \nLogin incorrect\nLast login: %s on %s\n"
)

var classicPrograms = []program{
	{
		path: loginPath, pkg: "login", version: "1:4.5-1.1", mode: 0o755, size: 52_000,
		strings: elfStrings + loginImports + loginMessages + elfTrailer,
	},
	{
		path: "/usr/bin/passwd", pkg: "passwd", version: "1:4.5-1.1", mode: 0o4755, size: 63_000,
		strings: elfStrings + "libpam.so.0\npam_chauthtok\n/etc/shadow\nChanging password for %s\n" + elfTrailer,
	},
	{
		path: sudoPath, pkg: "sudo", version: "1.8.27-1", mode: 0o4755, size: 157_000,
		strings: elfStrings + "libsudo_util.so.0\nsetresuid\nexecve\n/etc/sudo.conf\nSUDO_ASKPASS\n" + elfTrailer,
	},
	{
		path: "/usr/bin/ssh", pkg: "openssh-client", version: "1:7.9p1-10", mode: 0o755, size: 727_000,
		strings: elfStrings + "libcrypto.so.1.1\nsocket\nconnect\n/etc/ssh/ssh_config\n127.0.0.1\n" + elfTrailer,
	},
	{
		path: "/usr/bin/curl", pkg: "curl", version: "7.64.0-4", mode: 0o755, size: 231_000,
		strings: elfStrings + "libcurl.so.4\ncurl_easy_perform\ncurl_easy_setopt\n.curlrc\nhttp://\n" + elfTrailer,
	},
}

func (s *classicHost) installPrograms(dice draw.Stream) {
	s.programs = make([]program, len(classicPrograms))
	at := s.installed
	for i, p := range classicPrograms {
		at += draw.Seconds(dice, 2*second, 40*second)
		p.installed = at
		p.size += 8 * int64(dice.Between(0, 500))
		s.programs[i] = p
	}
	// The last came lately, so a recent ctime alone proves nothing.
	s.programs[len(s.programs)-1].installed = draw.Seconds(dice, s.now-20*day, s.now-2*hour)
}

func (s *classicHost) programFile(p program) File {
	file := textFile(p.path, p.mode, p.installed, p.strings)
	file.Size, file.ATime = p.size, s.now-hour
	return file
}

func (s *classicHost) addPrograms() {
	log := newLogFile()
	log.add(s.installed, " startup archives unpack")
	log.add(s.installed, " status installed cron:amd64 3.0pl1-134")
	log.add(s.installed+second, " status installed openssh-server:amd64 1:7.9p1-10")
	log.add(s.installed+second, " status installed nginx:amd64 1.14.2-2")
	for _, p := range s.programs {
		s.add(s.programFile(p))
		log.add(p.installed, " install ", p.pkg, ":amd64 <none> ", p.version)
		log.add(p.installed, " status installed ", p.pkg, ":amd64 ", p.version, " ", p.path, " size=").number(int(p.size))
	}
	s.add(log.finish(dpkgLogPath, 0o644, 0, 0))
}
