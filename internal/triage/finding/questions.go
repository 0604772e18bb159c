package finding

// Answer is the reply to one of the twelve questions.
type Answer struct {
	// Number counts the questions from 1.
	Number   int    `json:"number"`
	Question string `json:"question"`
	// Answer is Yes, No or Unknown. No means that the evidence which would show it was read.
	Answer     string     `json:"answer"`
	Confidence Confidence `json:"confidence"`
	// Detail is the answer in words: when, who or how, or what could not be looked at.
	Detail   string   `json:"detail"`
	Findings []string `json:"findings"`
	// Needs names the kinds of evidence that must have been read, with no gap, for a No.
	Needs []string `json:"needs,omitempty"`
}

// The answers.
const (
	Yes     = "yes"
	No      = "no"
	Unknown = "unknown"
)

// Question is one that every case answers.
type Question struct{ Key, Text string }

// Questions are the twelve, in order.
var Questions = []Question{
	{"compromised", "Is the host compromised?"},
	{"when_compromised", "Is the time of the compromise known?"},
	{"compromised_accounts", "Were accounts compromised?"},
	{"how_compromised", "Is the way in known?"},
	{"pivot_needed", "Do other machines need examining?"},
	{"privilege_escalation", "Were privileges escalated?"},
	{"persistence_established", "Was a foothold left?"},
	{"attacker_actions", "Are an attacker's actions known?"},
	{"significant_behaviors", "Was anything hidden, erased or damaged?"},
	{"data_exfiltrated", "Did data leave?"},
	{"malware_used", "Was malware used?"},
	{"ioc_ioa_ttp", "Were indicators and techniques recovered?"},
}
