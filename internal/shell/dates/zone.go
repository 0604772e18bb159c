package dates

import (
	"io"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const maxZoneBytes = 64 << 10

// posixZone is a name and the hours west of Greenwich, as in EST5 or UTC-3.
var posixZone = regexp.MustCompile(`^([A-Za-z]{3,6})([+-]?)(\d\d?)(?::(\d\d))?$`)

// Zone gives the zone that TZ names. Rules come from the host's own zone files, never the machine's.
func Zone(c *command.Call) *time.Location { return ZoneNamed(c, c.Shell.Environment()["TZ"]) }

// ZoneNamed is Zone for a value of TZ.
func ZoneNamed(c *command.Call, name string) *time.Location {
	name = strings.TrimPrefix(name, ":")
	if name == "" || name == "UTC" || name == "Etc/UTC" || name == "GMT" {
		return time.UTC
	}
	if groups := posixZone.FindStringSubmatch(name); groups != nil {
		return time.FixedZone(groups[1], -number(groups[2]+"1")*(3600*number(groups[3])+60*number(groups[4])))
	}
	file := name
	if !path.IsAbs(name) {
		file = onAnyHost(c, "/usr/share/zoneinfo/"+name)
	}
	zone, err := readZone(c, file)
	if err != nil {
		c.Stderr(command.Line{Text: c.Name + ": the host has no zone file " + file + ", so UTC is used; an offset such as TZ=UTC-3 always works\n"})
		return time.UTC
	}
	return zone
}

// onAnyHost gives a file's path on the first of a site's hosts that has it, and otherwise the name as it is.
func onAnyHost(c *command.Call, name string) string {
	for _, root := range c.HostRoots() {
		if _, err := c.Stat(root + name); err == nil {
			return root + name
		}
	}
	return name
}

func readZone(c *command.Call, name string) (*time.Location, error) {
	file, err := c.Stat(name)
	if err != nil {
		return nil, err
	}
	content, err := c.Stored(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	rules, err := io.ReadAll(io.LimitReader(content, maxZoneBytes))
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, rules)
}
