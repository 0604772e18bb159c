package config

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	nickname   = `@(?:reboot|yearly|annually|monthly|weekly|daily|midnight|hourly|every_minute|every_second)`
	fiveFields = `[\d*~][^\s=]*(?:\s+\S+){4}`
	// fcron puts options before the fields, and has jobs with fewer: "@ 30m", "%daily * 5".
	fcronTimes = `&\S*\s+` + fiveFields + `|[@%]\S*(?:\s+[\d*][\w*/,~-]*)+`
	// plainTimes is strict enough to tell a crontab from other text.
	plainTimes = `-?(?:` + nickname + `|(?:[\d*/,~-]+\s+){3}[\w*/,~-]+\s+[\w*/,~-]+)`
)

var (
	// A leading dash tells cronie not to log the job.
	schedule    = regexp.MustCompile(`^-?(?:` + nickname + `|` + fiveFields + `|` + fcronTimes + `|@\w+)\s+(.+)`)
	plainJob    = regexp.MustCompile(`^` + plainTimes + `\s+\S`)
	anacronJob  = regexp.MustCompile(`^(?:\d+|@[a-z]+)\s+\d+\s+\S+\s+(.+)`)
	afterUser   = regexp.MustCompile(`^\w[\w.@:$\\-]*(?:/\w+)?\s+([^\s|&;<>-].*)`)
	usualRunner = regexp.MustCompile(`^(?:(?:ba|da|a|z|k)?sh|curl|wget|echo|printf|cd|nohup|setsid|sleep|nc|ncat|socat|test|eval|exec|env|flock|timeout|nice|busybox|sudo|(?:python|perl|php|ruby)[\d.]*)\s`)
)

// jobOf returns the command of a crontab's line, or nothing. A line that was written for the other kind of
// crontab is read as it was meant, where that is plain.
func jobOf(kind Kind, line string) string {
	job := afterTimes(line)
	if groups := afterUser.FindStringSubmatch(job); groups != nil && (kind == SystemCrontab || isRoots(job)) {
		return groups[1]
	}
	return job
}

func afterTimes(line string) string {
	line, _, _ = strings.Cut(line, "\x00") // where cron stops reading it
	if groups := schedule.FindStringSubmatch(line); groups != nil {
		return groups[1]
	}
	return ""
}

func isRoots(job string) bool {
	return strings.HasPrefix(job, "root ") || strings.HasPrefix(job, "root\t")
}

// crontabKind tells by its jobs whether a crontab has a column of users. If they leave it open, the guess stands.
func crontabKind(file *evidence.File, guess Kind) Kind {
	text, _ := Read(file) // whoever reads it in earnest meets any error again
	for _, line := range Entries(guess, text) {
		switch job := afterTimes(line.Text); {
		case job == "":
		case !afterUser.MatchString(job) || usualRunner.MatchString(job):
			return UserCrontab
		case isRoots(job):
			guess = SystemCrontab
		}
	}
	return guess
}

// kindOfOutput knows what a collector saved of "crontab -l".
func kindOfOutput(file *evidence.File) Kind {
	if !file.Readable() || !strings.Contains(strings.ToLower(file.Name()), "crontab") {
		return ""
	}
	text, _ := Read(file)
	if !holdsJob(text) {
		return ""
	}
	return crontabKind(file, UserCrontab)
}

// isRedisCrontab knows a database that Redis was made to save as a crontab. Cron skips the lines that are no jobs.
func isRedisCrontab(head []byte) bool {
	text := string(head)
	return strings.HasPrefix(text, "REDIS0") && holdsJob(text)
}

func holdsJob(text string) bool {
	for _, line := range Entries(UserCrontab, text) {
		if plainJob.MatchString(line.Text) {
			return true
		}
	}
	return false
}
