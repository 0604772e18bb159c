package facts

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// RequestToFile is the time within which a file that a request made is there.
const RequestToFile = 15 * time.Second

// WebMade lists the scripts, programs and temporary files that a web server's account owns.
func (h *Host) WebMade() (files []*evidence.File) {
	for _, file := range h.OwnFiles() {
		if h.OwnedByWebServer(file) && !h.Changed(file).IsZero() && h.mayRun(file) {
			files = append(files, file)
		}
	}
	return files
}

func (h *Host) mayRun(file *evidence.File) bool {
	return IsScript(file.Path) || file.Mode&0o111 != 0 || shell.InTemp(file.Path) || h.Kind(file) != ""
}

// webFileTimes are the seconds in which a request could have made one of WebMade.
func (h *Host) webFileTimes() map[int64]bool {
	seconds := map[int64]bool{}
	for _, file := range h.WebMade() {
		for before := -time.Second; before <= RequestToFile; before += time.Second {
			seconds[h.Changed(file).Add(-before).Unix()] = true
		}
	}
	return seconds
}

// WebAccount names the account that the host's pages run as, or is empty if the evidence has none.
func (h *Host) WebAccount() string {
	for _, command := range h.System.Commands {
		if slices.Contains(webAccounts, command.As) {
			return command.As
		}
	}
	for _, name := range webAccounts {
		if h.Account(name) != nil {
			return name
		}
	}
	return ""
}
