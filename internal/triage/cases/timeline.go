package cases

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	timelinePage = 200
	// leadIn is how many records come before the time that was asked for.
	leadIn  = 5
	maxLine = 64 << 20
)

// Timeline reads the whole file each time, which its limit on records keeps quick.
func (t Tenant) Timeline(request *pb.ListCaseTimelineRequest) (*pb.ListCaseTimelineResponse, error) {
	file, err := t.openFile(request.CaseId, "timeline.jsonl")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	around, err := time.Parse(time.RFC3339, request.Around)
	if request.Around != "" && err != nil {
		return nil, invalid("around must be a time such as 2024-03-01T14:00:00Z")
	}
	filter, err := newTimelineFilter(request)
	if err != nil {
		return nil, err
	}
	var result struct {
		Assumptions []string `json:"assumptions"`
	}
	if err := t.readResult(request.CaseId, &result); err != nil {
		return nil, err
	}
	page := &pb.ListCaseTimelineResponse{Offset: max(0, request.Offset), Truncated: triage.TimelineWasCut(result.Assumptions)}
	start, placed := linePrefix(around), request.Around == ""
	var kept [][]byte
	lines := bufio.NewScanner(file)
	for lines.Buffer(make([]byte, 1<<20), maxLine); lines.Scan(); {
		line := lines.Bytes()
		if !filter.admits(line) {
			continue
		}
		if !placed {
			kept = kept[max(0, len(kept)-leadIn):]
			page.Offset, placed = page.Total-int32(len(kept)), bytes.Compare(line, start) >= 0
		}
		if page.Total++; page.Total > page.Offset && len(kept) < timelinePage {
			kept = append(kept, slices.Clone(line))
		}
	}
	for _, line := range kept {
		page.Records = append(page.Records, recordOf(line))
	}
	return page, lines.Err()
}

// linePrefix is how the lines of one second start. Lines therefore sort as times do.
func linePrefix(at time.Time) []byte {
	return []byte(`{"datetime":"` + at.UTC().Format("2006-01-02T15:04:05"))
}

func recordOf(line []byte) *pb.TimelineRecord {
	r := new(pb.TimelineRecord)
	_ = json.Unmarshal(line, r) // by the generated fields' JSON names, which are the timeline's
	r.Message = fmt.Sprintf("%.2000s", r.Message)
	for _, text := range []*string{&r.Message, &r.Path, &r.Host, &r.EvidenceHost} {
		*text = finding.Visible(*text)
	}
	return r
}

// timelineFilter picks lines. A part that is empty admits all.
type timelineFilter struct {
	// first and last are line prefixes.
	first, last []byte
	inJSON      []byte
	// shown is the text as it was typed, and restated the same with its times as a row shows them.
	shown, restated string
}

func newTimelineFilter(request *pb.ListCaseTimelineRequest) (f timelineFilter, err error) {
	quoted, _ := json.Marshal(strings.ToLower(request.Query))
	f.inJSON, f.shown = quoted[1:len(quoted)-1], folded(request.Text)
	f.restated = writtenTime.ReplaceAllStringFunc(f.shown, asRowsShow)
	if f.first, _, err = parsePeriod("start_time", request.StartTime); err != nil {
		return f, err
	}
	if _, f.last, err = parsePeriod("end_time", request.EndTime); err != nil {
		return f, err
	}
	if f.last != nil && bytes.Compare(f.last, f.first) < 0 {
		return f, invalid("end_time is earlier than start_time")
	}
	return f, nil
}

func (f timelineFilter) admits(line []byte) bool {
	switch {
	case bytes.Compare(line, f.first) < 0:
		return false
	case f.last != nil && bytes.Compare(line, f.last) > 0 && !bytes.HasPrefix(line, f.last):
		return false
	case len(f.inJSON) > 0 && !bytes.Contains(bytes.ToLower(line), f.inJSON):
		return false
	}
	if f.shown == "" {
		return true
	}
	row := folded(shownText(recordOf(line)))
	return strings.Contains(row, f.shown) || strings.Contains(row, f.restated)
}

// writtenTime matches, in folded text, a time as a report prints it or as RFC 3339 has it.
var writtenTime = regexp.MustCompile(`\d{4}-\d\d-\d\d[t ]\d\d:\d\d(:\d\d(\.\d+)?)?( utc|z|[+-]\d\d:\d\d)?`)

// asRowsShow spells a time in UTC, to the second or, if it was given so, to the minute.
func asRowsShow(given string) string {
	at, length, ok := parseTime(given)
	switch {
	case !ok:
		return given
	case length == time.Minute:
		return at.UTC().Format("2006-01-02 15:04")
	}
	return at.UTC().Format(time.DateTime)
}

// shownText is a record as a row of the page's timeline reads. A browser test holds the two together.
func shownText(r *pb.TimelineRecord) string {
	when := strings.Replace(fmt.Sprintf("%.19s", r.Datetime), "T", " ", 1)
	source := fmt.Sprintf("%s, byte %d", r.Path, r.Offset)
	if r.Parser == "filestat" {
		source = r.TimestampDesc
	}
	host := r.Host
	if r.EvidenceHost != "" && r.EvidenceHost != r.Host {
		host = r.EvidenceHost + " logged as " + r.Host
	}
	return strings.Join([]string{when, host, r.Parser, source, r.Message}, " ")
}

// folded drops case and spacing, which text that is copied from a page does not keep.
func folded(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }

var timeLayouts = []struct {
	layout string
	length time.Duration
}{
	{"2006-01-02 15:04:05Z07:00", time.Second},
	{"2006-01-02 15:04:05", time.Second},
	{"2006-01-02 15:04Z07:00", time.Minute},
	{"2006-01-02 15:04", time.Minute},
	{"2006-01-02", 24 * time.Hour},
}

// parseTime gives the start and the length of a day, a minute or a second.
func parseTime(given string) (start time.Time, length time.Duration, ok bool) {
	text := strings.TrimSuffix(strings.ToUpper(folded(given)), " UTC")
	for _, spelling := range timeLayouts {
		if at, err := time.Parse(spelling.layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return at, spelling.length, true
		}
	}
	return time.Time{}, 0, false
}

// parsePeriod gives the line prefixes of the first and the last second of a day, a minute or a second.
func parsePeriod(field, given string) (first, last []byte, err error) {
	if folded(given) == "" {
		return nil, nil, nil
	}
	start, length, ok := parseTime(given)
	if !ok {
		return nil, nil, invalid("%s must be a time such as 2024-03-01 14:00:00, or a day such as 2024-03-01", field)
	}
	return linePrefix(start), linePrefix(start.Add(length - time.Second)), nil
}
