package dates

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// A directive's width is kept to two digits, which bounds the output.
var directive = regexp.MustCompile(`%[-_0^#]?(\d{0,2}):*[A-Za-z%]`)

// Format is strftime, with GNU's %N.
func Format(meter *command.Meter, at time.Time, format string) string {
	const bytesPerByte = 40
	meter.Fit(command.StepCost + bytesPerByte*len(format))
	return directive.ReplaceAllStringFunc(format, func(spelt string) string {
		meter.Spend(command.StepCost / 2)
		if spelt[len(spelt)-1] != 'N' {
			return timefmt.Format(at, spelt)
		}
		digits := fmt.Sprintf("%09d", at.Nanosecond())
		if width, _ := strconv.Atoi(spelt[1 : len(spelt)-1]); width > 0 && width < len(digits) {
			return digits[:width]
		}
		return digits
	})
}
