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
	// A leading dash tells cronie not to log the job.
	schedule    = regexp.MustCompile(`^-?(?:@\w+|[\d*~][^\s=]*(?:\s+\S+){4})\s+(.+)`)
	userAndRest = regexp.MustCompile(`^\S+\s+(.+)`)
	unitCommand = regexp.MustCompile(`^(?:Exec\w+\s*=\s*[-@:+!]*|Environment\s*=\s*)(.+)`)
	udevCommand = regexp.MustCompile(`(?:RUN(?:\{program\})?|PROGRAM|IMPORT\{program\})\s*[+:=]?=\s*"((?:[^"\\]|\\.)*)"`)
	hookCommand = regexp.MustCompile(`(?i)(?:Invoke[\w-]*|Pre-Install-Pkgs)[^"]*"((?:[^"\\]|\\.)*)"|^(?:pre|post)-invoke\s*=\s*(.+)|^[^\s:"]+:(?:in|out|any|install|update|remove):(.+)|^(?:pre|post)_transaction:[^:]*:[^:]*:[^:]*:(.+)`)
	modprobeRun = regexp.MustCompile(`^(?:install|remove)\s+\S+\s+(.+)`)
	pamCommand  = regexp.MustCompile(`pam_exec\.so\s+(?:(?:debug|quiet|quiet_log|seteuid|stdout|expose_authtok|log=\S+|type=\S+)\s+)*(.+)`)
	sshCommand  = regexp.MustCompile(`(?i)^(?:ForceCommand|AuthorizedKeysCommand)\s+(.+)`)
)

// Commands returns what a file of a kind runs. For a script, that is every line.
func Commands(kind Kind, text string) (commands []Command) {
	patterns := map[Kind][]*regexp.Regexp{
		SystemCrontab: {schedule, userAndRest}, UserCrontab: {schedule}, Unit: {unitCommand}, UdevRules: {udevCommand},
		PackageHook: {hookCommand}, ModuleList: {modprobeRun}, PAM: {pamCommand}, SSHServer: {sshCommand},
	}[kind]
	for _, line := range Entries(kind, text) {
		run := line.Text
		for _, pattern := range patterns {
			if groups := pattern.FindStringSubmatch(run); groups != nil {
				run = strings.Join(groups[1:], "")
			} else {
				run = ""
			}
		}
		if run != "" {
			commands = append(commands, Command{line, run})
		}
	}
	return commands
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
