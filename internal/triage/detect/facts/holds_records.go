package facts

import "github.com/postmortem/postmortem/internal/triage/evidence"

// recordFiles are a host's logs and memory images.
type recordFiles map[*evidence.File]bool

// HoldsRecords reports whether a file was read as a log or as an image of memory.
func (h *Host) HoldsRecords(file *evidence.File) bool {
	return evidence.Remember(h.Host, func(*evidence.Host) recordFiles {
		files := recordFiles{}
		for _, log := range h.Logs {
			files[log.File] = true
		}
		for _, image := range h.Images {
			files[image.File] = true
		}
		return files
	})[file]
}
