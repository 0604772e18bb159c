package tools

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxTitle       = 200
	maxDescription = 2000
	maxCitations   = 12
	maxClaimedIOCs = 24
	minQuoted      = 6
)

// Claim is what record_finding was told, after the checks that code can make.
type Claim struct {
	finding.Finding
	// Rejected says why it failed them.
	Rejected string
	// Removed are the values that it listed as indicators, and its quotations do not hold.
	Removed []string
	// Readings has, for each citation, the time and meaning that a parser gave it, or nothing.
	Readings []string
}

// Support is the finding's, and what parsers decoded from it.
func (c *Claim) Support() string { return c.Finding.Support() + strings.Join(c.Readings, "\n") }

// claimInput is the input of record_finding.
type claimInput struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Confidence  string   `json:"confidence"`
	Severity    string   `json:"severity"`
	Stage       string   `json:"stage"`
	Technique   string   `json:"technique"`
	CallID      string   `json:"tool_call_id"`
	Quotation   string   `json:"source_tool_output"`
	Malware     bool     `json:"malware"`
	IOCs        []string `json:"iocs"`
	References  []string `json:"evidence_refs"`
}

func recordFinding(r *request) error {
	r.claim = &Claim{Finding: finding.Finding{
		Title: clip(r.mask(r.Title), maxTitle), Description: clip(r.mask(r.Description), maxDescription), Agent: r.agent, Malware: r.Malware,
		Confidence: finding.Confidence(r.Confidence), Severity: cmp.Or(finding.Severity(r.Severity), finding.Medium), Stage: cmp.Or(finding.Stage(r.Stage), finding.Execution),
		Technique: finding.Techniques[strings.ToUpper(strings.TrimSpace(r.Technique))].ID,
	}}
	if err := r.checkClaim(); err != nil {
		r.claim.Rejected = clip(r.mask(err.Error()), maxReason)
		return err
	}
	r.cited = r.claim.Citations
	if r.report("Recorded as %s, citing %d excerpts.", r.id, len(r.cited)); len(r.claim.Removed) > 0 {
		r.say("These are not in the quotations, and were removed from its indicators: %s", strings.Join(r.claim.Removed, ", "))
	}
	return r.log.Note("finding", map[string]any{
		"tool_call_id": r.id, "agent": r.agent, "id": r.mask(r.ID), "title": r.claim.Title, "description": r.claim.Description,
		"confidence": r.Confidence, "technique": r.claim.Technique, "citations": r.cited,
	})
}

func (r *request) checkClaim() (err error) {
	if r.claim.Citations, err = r.findQuotations(); err != nil {
		return err
	}
	for _, c := range r.claim.Citations {
		known, _ := r.readings.Load(readingKey{c.Host, c.Path, c.Offset})
		reading, _ := known.(string)
		r.claim.Readings = append(r.claim.Readings, reading)
		if c.Path[0] == '/' && !strings.HasPrefix(c.Path, "/var/log/") && !strings.HasSuffix(c.Path, "_history") && finding.Mentions(r.claim.Title, c.Path) {
			r.IOCs = append(r.IOCs, c.Path)
		}
	}
	support := r.claim.Support()
	if invented := finding.Invented(r.claim.Title+"\n"+r.claim.Description, support); len(invented) > 0 {
		return fmt.Errorf("the claim names %s, which its quotations do not hold", strings.Join(invented, ", "))
	}
	for _, value := range r.IOCs[:min(len(r.IOCs), maxClaimedIOCs)] {
		value = clip(r.mask(strings.TrimSpace(value)), maxDescription)
		if ioc := (finding.IOC{Type: typeOf(value), Value: value}); !finding.Mentions(support, value) {
			r.claim.Removed = append(r.claim.Removed, value)
		} else if !slices.Contains(r.claim.IOCs, ioc) {
			r.claim.IOCs = append(r.claim.IOCs, ioc)
		}
	}
	return nil
}

func (r *request) findQuotations() (cited []finding.Citation, err error) {
	var returned []finding.Citation
	ids := strings.Fields(strings.ReplaceAll(r.CallID, ",", " "))
	for _, id := range ids[:min(len(ids), maxCitations)] {
		kept, known := r.excerpts.Load(id)
		if !known {
			return nil, fmt.Errorf("%q is not a call that succeeded earlier in this run", clip(id, maxTitle))
		}
		returned = append(returned, kept.([]finding.Citation)...)
	}
	for line := range strings.Lines(r.Quotation) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		holds := func(e finding.Citation) bool {
			return strings.Contains(e.Quote, line) || strings.Contains(visible(e.Quote), line)
		}
		if slices.ContainsFunc(cited, holds) {
			continue
		}
		i := slices.IndexFunc(returned, func(e finding.Citation) bool { return strings.TrimSpace(e.Quote) == line })
		if i < 0 {
			i = slices.IndexFunc(returned, holds)
		}
		if i < 0 {
			return nil, fmt.Errorf("%s returned no evidence that holds %q; copy the original line's text exactly, without the @offset or anything else that the tool added", clip(r.CallID, maxTitle), clip(line, maxNote))
		} else if whole := strings.TrimSpace(returned[i].Quote); line != whole && (len(line) < minQuoted || slices.ContainsFunc(returned[i:], func(e finding.Citation) bool { return holds(e) && strings.TrimSpace(e.Quote) != whole })) {
			return nil, fmt.Errorf("%q is too little to tell which record is meant; quote its whole line", clip(line, maxNote))
		} else if len(cited) == maxCitations {
			return nil, fmt.Errorf("it quotes over %d records; keep the most telling", maxCitations)
		}
		excerpt, err := narrow(returned[i], line)
		if err != nil {
			return nil, err
		}
		cited = append(cited, excerpt)
	}
	return cited, nil
}

// narrow cuts a long line down to the part that was quoted and its surroundings, and never within a name or address.
func narrow(excerpt finding.Citation, quoted string) (finding.Citation, error) {
	const around = 100
	text := excerpt.Quote
	if excerpt.RenderedBy != "" || excerpt.Length <= detect.MaxQuote {
		return excerpt, nil
	}
	inName := func(r rune) bool {
		return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-:/", r)
	}
	at := strings.Index(text, quoted)
	from := len(strings.TrimRightFunc(text[:max(0, at-around)], inName))
	to := len(text) - len(strings.TrimLeftFunc(text[min(len(text), at+len(quoted)+around):], inName))
	// Masks and escapes change a text's length, so offsets hold only before the first of them.
	if at < 0 || to-from > detect.MaxQuote || strings.Contains(text[:to], finding.Masked) || strings.Contains(text[:to], `\x`) {
		return excerpt, fmt.Errorf("that part of a line of over %d bytes cannot be cited; quote a shorter or earlier part", detect.MaxQuote)
	}
	excerpt.Offset, excerpt.Length, excerpt.Quote = excerpt.Offset+int64(from), int64(to-from), text[from:to]
	return excerpt, nil
}

func typeOf(value string) finding.IOCType {
	_, err := netip.ParseAddr(value)
	switch spaced := strings.ContainsAny(value, " \t"); {
	case err == nil:
		return finding.Address
	case hexDigest.MatchString(value):
		return finding.Hash
	case !spaced && strings.HasPrefix(value, "/"):
		return finding.Path
	case spaced || strings.ContainsAny(value, "/:|"):
		return finding.Command
	case strings.Contains(value, "@"):
		return finding.Account
	case len(finding.Invented(value, "")) > 0:
		return finding.Domain
	case strings.Contains(value, "."):
		return finding.Path
	}
	return finding.Account
}
