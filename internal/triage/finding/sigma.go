package finding

// Sigma says what came of the analyst's Sigma rules.
type Sigma struct {
	// Ran, NoRecords and NotRun count the rules of each status, and Matched those that ran and matched.
	Ran       int         `json:"ran"`
	Matched   int         `json:"matched"`
	NoRecords int         `json:"no_records"`
	NotRun    int         `json:"not_run"`
	Rules     []SigmaRule `json:"rules"`
}

// SigmaCredit names a Sigma rule and its author.
type SigmaCredit struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Author string `json:"author"`
	Level  string `json:"level"`
}

// SigmaRule is one rule, or a file that could not be read.
type SigmaRule struct {
	SigmaCredit
	File      string      `json:"file"`
	LogSource string      `json:"log_source"`
	Status    SigmaStatus `json:"status"`
	// Detail says why it was not run, or which of its fields the evidence lacked.
	Detail string `json:"detail,omitempty"`
	// Records counts those of its log source, and Matches those that it matched.
	Records int `json:"records"`
	Matches int `json:"matches"`
}

// SigmaStatus tells a rule that found nothing from one that could not look.
type SigmaStatus string

// The statuses.
const (
	SigmaRan       SigmaStatus = "ran"
	SigmaNoRecords SigmaStatus = "no_records"
	SigmaNotRun    SigmaStatus = "not_run"
)

// Add lists and counts a rule.
func (s *Sigma) Add(rule SigmaRule) {
	s.Rules = append(s.Rules, rule)
	switch rule.Status {
	case SigmaRan:
		s.Ran++
	case SigmaNoRecords:
		s.NoRecords++
	case SigmaNotRun:
		s.NotRun++
	}
	if rule.Matches > 0 {
		s.Matched++
	}
}

// With lists the rules of a status.
func (s *Sigma) With(status SigmaStatus) (rules []SigmaRule) {
	for _, rule := range s.Rules {
		if rule.Status == status {
			rules = append(rules, rule)
		}
	}
	return rules
}
