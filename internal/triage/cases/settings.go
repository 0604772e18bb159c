package cases

import (
	"strings"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
)

const maxContext = 20_000

// Settings are what an analysis is told, beside its evidence. A rerun may change them.
type Settings struct {
	Context   string `json:"context"`
	Zone      string `json:"zone"`
	Year      int    `json:"year"`
	RulesOnly bool   `json:"rules_only"`
}

func checkSettings(s Settings) error {
	if err := checkLength("zone", s.Zone, maxName); err != nil {
		return err
	}
	if _, err := formats.ParseOverrides(s.Zone, 0); err != nil {
		return invalid("zone must be a name such as UTC, Europe/Berlin or Etc/GMT-2, and %q is not one", s.Zone)
	}
	if _, err := formats.ParseOverrides("", s.Year); err != nil {
		return badYear(s.Year)
	}
	return checkLength("context", s.Context, maxContext)
}

// latestYear is the year in the zone that reaches it first.
func latestYear() int { return time.Now().UTC().Add(14 * time.Hour).Year() }

// checkNewYear refuses a year in the future. A case that already has one can still be run again.
func checkNewYear(year, earlier int) error {
	if year != earlier && year > latestYear() {
		return badYear(year)
	}
	return nil
}

func badYear(year int) error {
	return invalid("year must be written in full and be from 1970 to %d, and %d is not", latestYear(), year)
}

func (s Settings) changedBy(request *pb.ReanalyzeCaseRequest) Settings {
	if request.Context != nil {
		s.Context = strings.TrimSpace(*request.Context)
	}
	if request.Zone != nil {
		s.Zone = strings.TrimSpace(*request.Zone)
	}
	if request.Year != nil {
		s.Year = int(*request.Year)
	}
	if request.RulesOnly != nil {
		s.RulesOnly = *request.RulesOnly
	}
	return s
}

func (s Settings) proto() *pb.CaseSettings {
	return &pb.CaseSettings{Context: s.Context, Zone: s.Zone, Year: int32(s.Year), RulesOnly: s.RulesOnly}
}
