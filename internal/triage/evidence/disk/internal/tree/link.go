package tree

import (
	"errors"
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

// ErrLinkTooLong marks a link that Linux could not have made.
var ErrLinkTooLong = fmt.Errorf("%w: it is longer than %d bytes", disk.ErrLimit, disk.MaxPath)

// Target checks the result of reading a link. A target has no checksum in most formats, but one that was zeroed shows.
func Target(text string, err error) (string, error) {
	text, _, hasNUL := strings.Cut(text, "\x00")
	if err == nil && (hasNUL || text == "") {
		err = errors.New("it is empty or holds a NUL")
	}
	return text, err
}
