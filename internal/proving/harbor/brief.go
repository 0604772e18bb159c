package harbor

import (
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// withoutActions drops what the released briefs say of an episode's actions and of its workstation.
var withoutActions = strings.NewReplacer(
	", and that you Read, Inspected or saw lines of", "",
	timelinePath+" lists every file's times, in order. ", "",
	timelinePath+" lists every file's times. ", "",
	"A Search of one file shows its matching lines. ", "",
	"Compressed and binary files, such as /var/log/wtmp, read as text.\n", "",
	"Compressed and binary logs read as text. ", "",
)

// Brief gives a world's alert and what to report, for someone who has the host's files and no episode.
func Brief(world *worldgen.World) string {
	text := world.Brief
	if full := world.Host.Stat(briefPath); full != nil {
		text = full.Text
	}
	return strings.TrimSpace(withoutActions.Replace(text)) + "\n"
}
