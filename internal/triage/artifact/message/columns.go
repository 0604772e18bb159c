package message

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	maxColumns = 8
	// A relay may put its name before the sender's. More words than that are the message.
	maxNames = 2
)

// readColumns reads a header made by a custom template: levels, addresses and names in any order, and then a tag.
// Without a tag, the first name is the host and the rest is the message.
func readColumns(r *artifact.Record, text string) {
	r.Message = text
	var host, level string
	names := 0
columns:
	for range maxColumns {
		if startsWithStamp(text) {
			r.Message = text
			return
		}
		text = withoutPriority(text)
		column, after := cutColumn(text)
		if program, pid, message, ok := cutTag(text, host != ""); ok && (names < maxNames || Known(program)) {
			r.Host, r.Program, r.PID, r.Message = host, program, pid, message
			break
		}
		bare := strings.Trim(column, "[]()")
		switch named, isLevel := levelOf(column, host != ""); {
		case isLevel:
			level = named
		case isAddress(bare):
			host = cmp.Or(host, bare)
		case names < maxNames && mayBeHost(bare, host):
			host = bare
			names++
		default:
			break columns
		}
		if r.Host == "" && host != "" {
			r.Host, r.Message = host, after
		}
		text = after
	}
	if r.Program == "" {
		level = readUntagged(r)
	}
	if level != "" {
		addExtra(r, "level", level)
	}
}

// readUntagged takes BusyBox's level from before a message that has no tag.
func readUntagged(r *artifact.Record) (level string) {
	if first, after := cutWord(r.Message); isBusyBoxLevel(first) {
		level, _ = levelOf(first, false)
		r.Message = after
	}
	return level
}

func isDivider(c byte) bool { return c == '\t' || c == '|' || c == ';' || c == ',' }

func cutColumn(text string) (column, rest string) {
	end := 0
	for end < len(text) && text[end] != ' ' && !isDivider(text[end]) {
		end++
	}
	return text[:end], withoutDividers(text[end:])
}

func withoutDividers(text string) string {
	for text != "" && (text[0] == ' ' || isDivider(text[0])) {
		text = text[1:]
	}
	return text
}

// cutTag reads "sshd[7]: ", the same with less punctuation, or the message of a program that gives no name.
func cutTag(text string, afterHost bool) (program string, pid int, message string, ok bool) {
	if program = programOfBare(text); program != "" {
		return program, 0, text, true
	}
	column, message := cutColumn(text)
	if end := strings.Index(column, "]:"); end >= 0 {
		column, message = column[:end+2], withoutDividers(text[end+2:])
	} else if name, _, glued := strings.Cut(column, ":"); glued && Known(name) && !isLevel(column) {
		column, message = name+":", withoutDividers(text[len(name)+1:])
	}
	program, pid = SplitTag(column)
	if program == "" || isQualifiedLevel(column) {
		return "", 0, "", false
	}
	if strings.HasSuffix(column, ":") || pid != 0 {
		return program, pid, message, true
	}
	program = strings.Trim(column, "[]")
	next, after := cutColumn(message)
	if pid = number(strings.Trim(next, "[]:")); pid > 0 {
		return program, pid, after, afterHost && Known(program)
	}
	role := roleOf(program)
	return program, 0, strings.TrimPrefix(message, "- "), afterHost && (role == sshd || role == sudo || program == "useradd")
}

func isAddress(text string) bool {
	if text == "" || !isDigit(text[0]) && strings.Count(text, ":") < 2 {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil
}

func isHostName(text string) bool {
	end, _ := endOfName(text, 0)
	return text != "" && end == len(text) && text[0] > '/'
}

// mayBeHost takes nearly any first word, such as syslog-ng's src@web1. A second must follow what is no start of a sentence.
func mayBeHost(name, earlier string) bool {
	if earlier == "" {
		return name != "" && name != "---"
	}
	return isHostName(name) && !isCapitalised(name) && !isCapitalised(earlier)
}

func isCapitalised(word string) bool {
	return len(word) > 1 && word[0]-'A' < 26 && !strings.ContainsFunc(word[1:], func(r rune) bool { return r < 'a' || r > 'z' })
}
