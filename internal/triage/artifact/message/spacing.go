package message

import "strings"

// A log that went through a mail, a ticket or a spreadsheet may have other spaces than it was written with.
var noBreakSpaces = strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ")

func withPlainSpaces(text string) string {
	// These are the first bytes of those spaces.
	if strings.IndexByte(text, 0xc2) < 0 && strings.IndexByte(text, 0xe2) < 0 {
		return text
	}
	return noBreakSpaces.Replace(text)
}

func hasWideGaps(text string) bool {
	return strings.IndexByte(text, '\t') >= 0 || strings.Contains(text, "  ")
}

// singleSpaced makes one space of each run of spaces and tabs.
func singleSpaced(text string) string {
	if !hasWideGaps(text) {
		return text
	}
	single := make([]byte, 0, len(text))
	for i := range len(text) {
		if text[i] != ' ' && text[i] != '\t' {
			single = append(single, text[i])
		} else if len(single) == 0 || single[len(single)-1] != ' ' {
			single = append(single, ' ')
		}
	}
	return string(single)
}

// respaced gives a message the spacing that its program writes. A command keeps its own.
func respaced(text string, of role) string {
	switch of {
	case sshd:
		if text = withPlainSpaces(text); isSpacedBySSH(text) {
			return text
		}
		return singleSpaced(text)
	case sudo:
		return singleSpacedUpTo(strings.TrimLeft(withPlainSpaces(text), " \t"), "COMMAND=")
	case cron:
		return singleSpacedUpTo(withPlainSpaces(text), " (")
	case byPattern:
		return singleSpaced(withPlainSpaces(text))
	default:
		return text
	}
}

// isSpacedBySSH allows for the two spaces before PAM's "user=", and for those in a name that a client made up.
func isSpacedBySSH(text string) bool {
	if strings.IndexByte(text, '\t') >= 0 {
		return false
	}
	before, after, doubled := strings.Cut(text, "  ")
	return !doubled || strings.HasPrefix(after, "user=") || strings.Contains(before, "nvalid user") || strings.Contains(before, "llegal user")
}

func singleSpacedUpTo(text, mark string) string {
	end := strings.Index(text, mark)
	if end < 0 {
		return singleSpaced(text)
	}
	end += len(mark)
	if !hasWideGaps(text[:end]) {
		return text
	}
	return singleSpaced(text[:end]) + text[end:]
}
