package config

import (
	"regexp"
	"strings"
)

// Command is something that a settings file runs.
type Command struct {
	Line
	Run string
}

var (
	unitCommand = regexp.MustCompile(`^(?:Exec\w+\s*=\s*[-@:+!]*|Environment\s*=\s*)(.+)`)
	udevCommand = regexp.MustCompile(`(?:RUN(?:\{program\})?|PROGRAM|IMPORT\{program\})\s*[+:=]?=\s*"((?:[^"\\]|\\.)*)"`)
	hookCommand = regexp.MustCompile(`(?i)(?:Invoke[\w-]*|Pre-Install-Pkgs)[^"]*"((?:[^"\\]|\\.)*)"|^(?:pre|post)-invoke\s*=\s*(.+)|^[^\s:"]+:(?:in|out|any|install|update|remove):(.+)|^(?:pre|post)_transaction:[^:]*:[^:]*:[^:]*:(.+)`)
	modprobeRun = regexp.MustCompile(`^(?:install|remove)\s+\S+\s+(.+)`)
	pamCommand  = regexp.MustCompile(`pam_exec\.so\s+(?:(?:debug|quiet|quiet_log|seteuid|stdout|expose_authtok|log=\S+|type=\S+)\s+)*(.+)`)
	sshCommand  = regexp.MustCompile(`(?i)^(?:ForceCommand|Authorized(?:Keys|Principals)Command|Subsystem\s+\S+)[\s=]+(.+)`)
)

// Commands returns what a file of a kind runs. For a script, that is every line.
func Commands(kind Kind, text string) (commands []Command) {
	for _, line := range Entries(kind, text) {
		if run := commandOf(kind, line.Text); run != "" {
			commands = append(commands, Command{line, run})
		}
	}
	return commands
}

var commandPatterns = map[Kind]*regexp.Regexp{
	Unit: unitCommand, UdevRules: udevCommand, PackageHook: hookCommand, ModuleList: modprobeRun, PAM: pamCommand, SSHServer: sshCommand,
}

func commandOf(kind Kind, line string) string {
	if kind == SystemCrontab || kind == UserCrontab {
		return jobOf(kind, line)
	}
	line = strings.ReplaceAll(line, "\x00", "") // as shells do
	pattern := commandPatterns[kind]
	if kind == CronScript && anacronJob.MatchString(line) {
		pattern = anacronJob
	}
	if kind == ShellStartup {
		line = strings.TrimPrefix(line, "Exec=") // a desktop's autostart entry
	}
	if pattern == nil {
		return line
	}
	if groups := pattern.FindStringSubmatch(line); groups != nil {
		return strings.Join(groups[1:], "")
	}
	return ""
}

// Entries returns the lines that mean something in a file of a kind.
func Entries(kind Kind, text string) []Line {
	switch kind {
	case Accounts, Passwords, Groups, SystemCrontab, UserCrontab, AuthorizedKeys, KnownHosts:
		return split(text, false, isHashComment)
	case Unit:
		return split(text, true, func(line string) bool { return line[0] == '#' || line[0] == ';' })
	case PackageHook:
		return split(text, false, func(line string) bool { return line[0] == '#' || strings.HasPrefix(line, "//") })
	}
	return Lines(text)
}
