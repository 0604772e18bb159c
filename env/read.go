package env

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

const ruleChars = 60

var rule = "\n" + strings.Repeat("─", ruleChars) + "\n"

func read(world *worldgen.World, action Action) effect {
	name, entry, found := locate(world.Host.StatEntry, action.Path)
	if !found {
		return noSuchFile(name)
	}
	var did effect
	entry.LendText(func(text string) { did = readText(world, action, name, entry.Info(), text) })
	return did
}

// readText copies what it shows of the text.
func readText(world *worldgen.World, action Action, name string, file worldgen.File, text string) effect {
	shown := echo(name)
	if action.Offset > int64(len(text)) {
		return failure(fmt.Sprintf("offset %d is past the end of %s, which has %d bytes", action.Offset, shown, len(text)))
	}

	start := charStart(text, int(action.Offset))
	offset := strconv.Itoa(start)
	// The frame is measured with its numbers at their widest, before they are known.
	viewChars := world.Task.Behaviour().ViewChars
	numbers := len(offset) + len(strconv.Itoa(viewChars-1)) + len(strconv.Itoa(len(text)-start))
	frame := len("READ  [offset=, + chars][EOF in  chars]") + 2*(ruleChars+2) + len(shown) + numbers
	end := charStart(text, min(start+viewChars-frame, len(text)))

	did := effect{
		view: "READ " + shown + " [offset=" + offset + ", +" + strconv.Itoa(end-start) + " chars]" +
			rule + text[start:end] + rule + "[EOF in " + strconv.Itoa(len(text)-end) + " chars]",
		log:   "Read " + shown + " (offset=" + offset + ").",
		opens: [2]string{name, file.Path},
	}
	if file.Mode.Kind() != worldgen.Folder {
		did.metadata = Stat(world, &file)
	}
	return did
}
