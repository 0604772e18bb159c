package stamp

import "strings"

// cutZone takes Z, +01:00, and the +0100 of journalctl. A space may come before an offset.
func (s *Stamp) cutZone(text string) (rest string) {
	if after, ok := strings.CutPrefix(text, "Z"); ok {
		s.zoned = true
		return after
	}
	rest = strings.TrimPrefix(text, " ")
	if len(rest) < len("+0100") || rest[0] != '+' && rest[0] != '-' {
		return text
	}
	tail := strings.TrimPrefix(rest[3:], ":")
	if len(tail) < 2 {
		return text
	}
	hours, minutes := twoDigits(rest[1], rest[2]), twoDigits(tail[0], tail[1])
	if hours < 0 || minutes < 0 {
		return text
	}
	s.zoned = true
	s.offset = hours*3600 + minutes*60
	if rest[0] == '-' {
		s.offset = -s.offset
	}
	return tail[2:]
}

// cutZoneName takes " CET" or " -03". A name can stand for several zones, so all but UTC are taken for the host's.
func (s *Stamp) cutZoneName(text string) (rest string) {
	rest, spaced := strings.CutPrefix(text, " ")
	end := strings.IndexAny(rest, " ]")
	if !spaced || end < len("UTC") || end > len("CHADT") {
		return text
	}
	switch name := rest[:end]; {
	case name == "UTC" || name == "GMT":
		s.zoned = true
	case isCapitals(name):
	case s.cutZone(name+"00") != "":
		return text
	}
	return rest[end:]
}
