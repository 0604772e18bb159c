package detect

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
)

// hostsEntry is a line of /etc/hosts. An intruder can write one, so it never outweighs a grave trace.
type hostsEntry struct {
	address string
	names   []string
}

func hostsFileOf(h *facts.Host) (entries []hostsEntry) {
	for _, line := range config.Lines(h.Text(h.Stat("/etc/hosts"))) {
		text, _, _ := strings.Cut(line.Text, "#")
		words := strings.Fields(text)
		if len(words) < 2 {
			continue
		}
		entry := hostsEntry{address: strings.ToLower(words[0])}
		for _, name := range words[1:] {
			entry.names = append(entry.names, plainName(name))
		}
		entries = append(entries, entry)
	}
	return entries
}
