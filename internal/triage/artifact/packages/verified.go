package packages

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Mismatch is a line in which dpkg -V or rpm -V, run by a collector, says that a file's hash is not its package's.
type Mismatch struct {
	Path           string
	Source         *evidence.File
	Offset, Length int64
}

var (
	// Collectors name an output after its command.
	verification = regexp.MustCompile(`^(dpkg|rpm)_-(V|-verify)`)
	// The third flag is the hash. A letter before the path marks settings or documents, which may differ.
	mismatch = regexp.MustCompile(`^[S.?][M.?]5[\w.?]{5,6} +(/.*)$`)
)

const maxMismatches = 100_000

const verificationParser = "package_verification"

func (l *loader) loadVerifications() {
	for _, file := range l.host.Files() {
		if file.Output && file.Readable() && verification.MatchString(file.Name()) {
			l.cover(file.Path, verificationParser, l.run(file, l.readVerification))
		}
	}
}

func (l *loader) readVerification(in *artifact.Input) error {
	return in.Lines(func(line artifact.Line) bool {
		in.Records++
		match := mismatch.FindStringSubmatch(line.Text)
		switch {
		case match == nil:
		case len(match[1]) > maxPath || len(l.Mismatches) == maxMismatches:
			in.Skip(line.Offset, "a file beyond the limits on names and numbers")
		default:
			name := l.host.Resolve(match[1], false)
			l.Mismatches = append(l.Mismatches, Mismatch{name, in.File, line.Offset, int64(len(line.Text))})
		}
		return true
	})
}
