package dates

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// ParseCost is the work of one Parse.
const ParseCost = 30 * command.StepCost

var isoFormats = map[string]string{
	"": "%F", "date": "%F", "hours": "%FT%H%:z", "minutes": "%FT%H:%M%:z", "seconds": "%FT%T%:z", "s": "%FT%T%:z", "ns": "%FT%T,%N%:z",
}

var rfc3339Formats = map[string]string{"date": "%F", "seconds": "%F %T%:z", "ns": "%F %T.%N%:z"}

// ownZone starts a date that is given in another zone than it is to be shown in.
var ownZone = regexp.MustCompile(`^\s*TZ="([^"]*)"`)

// Date is the program. The present is when the host was collected.
func Date(c *command.Call) error {
	if err := c.ParseFlags("-d,--date= -u,--utc,--universal -r,--reference= -f,--file= -I,--iso-8601? -R,--rfc-email --rfc-3339= -s,--set!"); err != nil {
		return err
	}
	format, err := chooseFormat(c)
	if err != nil {
		return err
	}
	zone := time.UTC
	if !c.Has("-u") {
		zone = Zone(c)
	}
	show := func(text command.Line) {
		c.Spend(ParseCost)
		given := zone
		if groups := ownZone.FindStringSubmatch(text.Text); groups != nil {
			given, text.Text = ZoneNamed(c, groups[1]), text.Text[len(groups[0]):]
		}
		if at, err := Parse(text.Body(), c.FS.Now().In(given)); err != nil {
			c.Errorf("%v", err)
		} else {
			c.Write(text.With(Format(c.Meter, at.In(zone), format)))
		}
	}
	switch {
	case c.Has("-r"):
		file, err := c.Stat(c.Value("-r"))
		if err != nil {
			c.Errorf("%s: %v", c.Value("-r"), err)
			break
		}
		c.Opened(file)
		c.Write(command.Line{Origin: command.About{File: file}}.With(Format(c.Meter, file.Info().Modified.In(zone), format)))
	case c.Has("-f"):
		for input := range c.Inputs(c.Values("-f")) {
			for line := range input.Lines() {
				show(line)
			}
		}
	default:
		show(command.Line{Text: c.Value("-d")})
	}
	return nil
}

func chooseFormat(c *command.Call) (format string, err error) {
	switch {
	case len(c.Args) == 1 && strings.HasPrefix(c.Args[0], "+"):
		return c.Args[0][1:], nil
	case len(c.Args) > 0:
		return "", errors.New("a format starts with +, and a date follows -d")
	case c.Has("-I"):
		format = isoFormats[c.Value("-I")]
	case c.Has("--rfc-3339"):
		format = rfc3339Formats[c.Value("--rfc-3339")]
	case c.Has("-R"):
		format = "%a, %d %b %Y %T %z"
	default:
		format = "%a %b %e %T %Z %Y"
	}
	if format == "" {
		return "", errors.New("the precision must be date, seconds or ns")
	}
	return format, nil
}
