package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// weighDump is for a key file or a crontab that some program was tricked into writing.
func (t *Trace) weighDump(h *facts.Host) *Trace {
	text := h.Text(t.File)
	if header, isDump := config.DumpHeader(text); isDump {
		return t.raise(shell.Grave).say("The file starts with the header of a database dump, so someone probably made a database server write its data there.").line(t.File, header)
	}
	if config.IsAmidJunk(h.Kind(t.File), text) {
		t.raise(shell.Grave).say("Its lines are surrounded by binary data, as happens when a program is tricked into writing the file.")
	}
	return t
}
