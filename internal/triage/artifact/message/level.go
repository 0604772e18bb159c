package message

import "strings"

var severities = []string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}

// Severity names that of a syslog priority.
func Severity(priority int) string { return severities[priority%len(severities)] }

func isSeverity(word string) bool {
	switch word {
	case "emerg", "panic", "alert", "crit", "err", "error", "warn", "warning", "notice", "info", "debug":
		return true
	}
	return false
}

func isFacility(word string) bool {
	switch word {
	case "auth", "authpriv", "security", "cron", "daemon", "ftp", "kern", "lpr", "mail", "news", "syslog", "user", "uucp":
		return true
	}
	return len(word) == len("local0") && strings.HasPrefix(word, "local") && isDigit(word[5])
}

// levelOf reads a template's column such as auth.info, auth.info<38>, [authpriv:info] or INFO. A lone word
// such as mail may be the host, unless that has already come.
func levelOf(column string, afterHost bool) (level string, ok bool) {
	if len(column) > len("[authpriv.warning<191>]:") {
		return "", false
	}
	bare := strings.Trim(column, "[]<>():")
	bare, _, _ = strings.Cut(bare, "<")
	if at := strings.IndexAny(bare, ".:/"); at >= 0 {
		return bare[at+1:], isFacility(bare[:at]) && isSeverity(bare[at+1:])
	}
	if lower := strings.ToLower(bare); isSeverity(lower) {
		return lower, afterHost || lower != column
	}
	return "", isFacility(bare) && (afterHost || bare != column)
}

func isLevel(column string) bool {
	_, ok := levelOf(column, false)
	return ok
}

// isBusyBoxLevel is a quick test for "auth.info" alone.
func isBusyBoxLevel(word string) bool {
	facility, severity, _ := strings.Cut(word, ".")
	return isFacility(facility) && isSeverity(severity)
}

// isQualifiedLevel is true of "auth.info:", and not of "error:", which may be a tag.
func isQualifiedLevel(column string) bool {
	return strings.ContainsAny(strings.TrimSuffix(column, ":"), ".:/[<") && isLevel(column)
}

// withoutPriority drops a leading <38>.
func withoutPriority(text string) string {
	if strings.HasPrefix(text, "<") {
		if end := strings.IndexByte(text[:min(len(text), len("<191>"))], '>'); end > 0 && number(text[1:end]) >= 0 {
			text = strings.TrimPrefix(text[end+1:], ":")
		}
	}
	return withoutDividers(text)
}

// withoutLevel drops the level that a template may put between the tag and the message.
func withoutLevel(text string) string {
	if text == "" || text[0] != '<' && text[0] != '[' && !strings.HasPrefix(text, "auth") {
		return text
	}
	text = withoutPriority(text)
	if column, rest := cutColumn(text); isLevel(column) {
		return rest
	}
	return text
}
