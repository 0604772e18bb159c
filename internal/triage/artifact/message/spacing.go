package message

import (
	"encoding/binary"
	"strings"
)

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
	if of != sshd && of != sudo && of != cron && of != byPattern {
		return text
	}
	at := firstOddity(text)
	if at < 0 || of == sshd && isSpacedBySSH(text[:at], text[at:]) {
		return text
	}
	text = withPlainSpaces(text)
	switch of {
	case sudo:
		return singleSpacedUpTo(strings.TrimLeft(text, " \t"), "COMMAND=")
	case cron:
		return singleSpacedUpTo(text, " (")
	default:
		return singleSpaced(text)
	}
}

// isSpacedBySSH allows for the two spaces before PAM's "user=", and for a name that a client made up.
func isSpacedBySSH(before, after string) bool {
	return strings.HasPrefix(after, "  user=") || strings.HasPrefix(after, "  ") && namesInvalidUser(before+" ")
}

// firstOddity finds two spaces, a control character or a byte that is not ASCII, and is -1 if there is none.
// Most lines come here, so it passes over them seven bytes at a time.
func firstOddity(text string) int {
	const ones, highBits, lastByte = 0x0101010101010101, 0x8080808080808080, 0xff << 56
	at := 0
	for ; at+8 <= len(text); at += 7 {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		zeroForSpace := word ^ ' '*ones
		zeroForPair := zeroForSpace | zeroForSpace>>8 | lastByte
		if ((zeroForPair-ones)&^zeroForPair|(word-' '*ones)|word)&highBits != 0 {
			break
		}
	}
	for ; at < len(text); at++ {
		if c := text[at]; c < ' ' || c >= 0x80 || strings.HasPrefix(text[at:], "  ") {
			return at
		}
	}
	return -1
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
