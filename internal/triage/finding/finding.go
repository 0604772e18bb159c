// Package finding defines findings.json, the one result of a case. Every report is a rendering of it.
package finding

import (
	"slices"
	"time"
)

// Format is the version of findings.json. An added field leaves it as it is, since readers pass over those that they do not know.
const Format = 1

// Result is findings.json. Its strings are valid UTF-8, and may be hostile in every other way.
type Result struct {
	Format  int     `json:"format"`
	CaseID  string  `json:"case_id"`
	Verdict Verdict `json:"verdict"`
	// Summary gives the grounds for the verdict in a few sentences.
	Summary string `json:"summary"`
	// Context is what the analyst wrote about the case. Models read it, and the rules do not. An older result lacks it.
	Context string `json:"context"`
	// Partial says why the investigation stopped early.
	Partial string `json:"partial,omitempty"`
	Hosts   []Host `json:"hosts"`
	// FirstHost is the first of several that the intruder is seen on, and Hops their moves between them, in time order.
	FirstHost string `json:"first_host,omitempty"`
	Hops      []Hop  `json:"hops,omitempty"`
	// UnprovenHops are the intruder's other logins from hosts of the case, whose own records show no intruder.
	UnprovenHops []Hop `json:"unproven_hops,omitempty"`
	// Findings are sorted by falling severity, then by time.
	Findings []Finding `json:"findings"`
	// Chain tells the intrusion in time order, with undated steps last. It is empty if none was found.
	Chain   []Step    `json:"chain"`
	Dropped []Dropped `json:"dropped"`
	// Answers has every key of Questions.
	Answers map[string]Answer `json:"answers"`
	// Indicators are those IOCs of the findings of medium severity and above that are worth hunting for on other hosts.
	Indicators []Indicator `json:"indicators"`
	// Recommendations are in the order in which to take them. An older result has none.
	Recommendations []Recommendation `json:"recommendations"`
	// Activity counts all dated records, in at most 120 equal spans.
	Activity []Span `json:"activity"`
	// Assumptions are sentences on zones, years, file times and limits that were reached.
	Assumptions []string   `json:"assumptions"`
	Coverage    []Coverage `json:"coverage"`
	// EvidenceChanges is set if a server's case was analysed again, and its evidence had changed since the previous report.
	EvidenceChanges string `json:"evidence_changes,omitempty"`
	// Known is set if the analyst gave a known-good file or a baseline.
	Known *Known `json:"known,omitempty"`
	// Sigma is set if the analyst gave Sigma rules.
	Sigma *Sigma `json:"sigma,omitempty"`
	// Models is set if models took part.
	Models *Models `json:"models,omitempty"`
	// SecretsShown is set when recovered passwords and keys were left unmasked.
	SecretsShown bool `json:"secrets_shown"`
}

// Stopped is why a result is partial if its run was cancelled, ran out of time or lost its server.
const Stopped = "The analysis was stopped before it finished."

// Verdict is the answer for the case as a whole.
type Verdict string

// The verdicts.
const (
	Compromised  Verdict = "compromised"
	Suspicious   Verdict = "suspicious"
	NoEvidence   Verdict = "no_evidence_of_compromise"
	Insufficient Verdict = "insufficient_evidence"
)

// Host describes one machine of the case.
type Host struct {
	Name string `json:"name"`
	// System is its distribution, if the evidence says.
	System  string  `json:"system,omitempty"`
	Zone    string  `json:"zone"`
	Files   int     `json:"files"`
	Verdict Verdict `json:"verdict"`
	Place
}

// Finding is one cited claim.
type Finding struct {
	// ID is F-001, F-002 and so on.
	ID string `json:"id"`
	// Fingerprint is the same in every run that makes this finding. It does not depend on the finding's wording.
	Fingerprint string `json:"fingerprint,omitempty"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Stage       Stage  `json:"stage"`
	// Technique is an ATT&CK id that Techniques knows, or else a Sigma rule's own, if it has one.
	Technique string   `json:"technique"`
	Severity  Severity `json:"severity"`
	// SeverityReason says why it has that severity. An older result has none.
	SeverityReason      string     `json:"severity_reason,omitempty"`
	Confidence          Confidence `json:"confidence"`
	HallucinationRisk   string     `json:"hallucination_risk"`
	RequiresHumanReview bool       `json:"requires_human_review"`
	// Malware is set if it is about hostile code itself.
	Malware bool `json:"malware,omitzero"`
	// Agent is the specialty that it belongs to: one of Agents.
	Agent string `json:"agent"`
	// Rule names the rule that made it. A model's finding has none, and has the auditor's note.
	Rule      string `json:"rule,omitempty"`
	AuditNote string `json:"audit_note,omitempty"`
	Host      string `json:"host"`
	// Sigma is set for the match of a Sigma rule.
	Sigma *SigmaCredit `json:"sigma,omitempty"`
	// Time is in UTC, or nil if unknown.
	Time      *time.Time `json:"time"`
	IOCs      []IOC      `json:"iocs"`
	Citations []Citation `json:"citations"`
}

// Agents are the specialties.
var Agents = []string{"disk", "log", "memory", "network"}

// Severity is how much a finding matters.
type Severity string

// The severities. Info and Low do not move the verdict.
const (
	Info     Severity = "info"
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Rank orders severities, from 0 for Info.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Low, Medium, High, Critical}, s) }

// AtLeast compares severities.
func (s Severity) AtLeast(other Severity) bool { return s.Rank() >= other.Rank() }

// RatedBecause makes a finding's SeverityReason.
func RatedBecause(severity Severity, grounds string) string {
	return "Rated " + string(severity) + " because " + grounds + "."
}

// Confidence is how directly the evidence shows a claim.
type Confidence string

// The confidences: shown directly, partly inferred, weakly supported, and not confirmed.
const (
	Shown      Confidence = "HIGH"
	Inferred   Confidence = "MEDIUM"
	Weak       Confidence = "LOW"
	Unverified Confidence = "UNVERIFIED"
)

// Rank orders confidences, from 0 for Unverified.
func (c Confidence) Rank() int {
	return slices.Index([]Confidence{Unverified, Weak, Inferred, Shown}, c)
}

// Stage is a finding's part in an intrusion, which is not always its ATT&CK tactic.
type Stage string

// The stages.
const (
	Access       Stage = "access"
	Execution    Stage = "execution"
	Escalation   Stage = "escalation"
	Persistence  Stage = "persistence"
	Credentials  Stage = "credentials"
	Evasion      Stage = "evasion"
	Lateral      Stage = "lateral"
	Control      Stage = "control"
	Exfiltration Stage = "exfiltration"
	Impact       Stage = "impact"
)

// Stages lists them in the order of a story.
var Stages = []Stage{Access, Execution, Escalation, Persistence, Credentials, Evasion, Lateral, Control, Exfiltration, Impact}

// IOC is a value that a finding rests on.
type IOC struct {
	Type  IOCType `json:"type"`
	Value string  `json:"value"`
}

// IOCType is spelled as in the proving ground.
type IOCType string

// The types of IOC.
const (
	Address   IOCType = "NETWORK_IP"
	Timestamp IOCType = "EVENT_TIMESTAMP"
	Path      IOCType = "PATH_TO_FILE"
	Command   IOCType = "COMMAND_STRING"
	Account   IOCType = "USER_ACCOUNT"
	Hash      IOCType = "FILE_HASH"
	Domain    IOCType = "DOMAIN_NAME"
)

// Citation ties a claim to bytes.
type Citation struct {
	// Host is set when the case has several.
	Host string `json:"host,omitempty"`
	Path string `json:"path"`
	// Offset and Length count bytes after decompression.
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	// Line is the line on which a quote of text starts, from 1, after decompression. It is 0 for a
	// binary file, for what RenderedBy put into words, and in an older result.
	Line int64 `json:"line,omitzero"`
	// SHA256 is that of the whole file as stored, and empty for one without content, such as a link.
	SHA256 string `json:"sha256"`
	Quote  string `json:"quote"`
	// RenderedBy names the parser that put a binary record, or with "filestat" the file's metadata,
	// into words. Without it the quote is the bytes themselves.
	RenderedBy string `json:"rendered_by,omitempty"`
	// Before and After are the lines around a quote of text.
	Before     string `json:"before,omitempty"`
	After      string `json:"after,omitempty"`
	ToolCallID string `json:"tool_call_id"`
}

// Step places a finding in the chain.
type Step struct {
	Finding string `json:"finding"`
	// Host is set when the case has several.
	Host string `json:"host,omitempty"`
	// Link says what ties it to the rest, as in "during the login of ana from 192.0.2.7".
	Link string `json:"link"`
}

// Dropped is a claim that did not survive checking as it was made.
type Dropped struct {
	Finding Finding `json:"finding"`
	Reason  string  `json:"reason"`
	// TrimmedTo is the id of the finding that is left of it, if any.
	TrimmedTo string `json:"trimmed_to,omitempty"`
}

// Indicator is an IOC with what is known of it.
type Indicator struct {
	IOC
	Findings []string `json:"findings"`
	// FirstSeen is the earliest time that its findings give for it: that of the cited command that has it, or else the finding's own.
	FirstSeen *time.Time `json:"first_seen,omitempty"`
	// Intel is set for addresses, domains and hashes.
	Intel *Intel `json:"intel,omitempty"`
}

// Intel is what lists and databases say of an indicator.
type Intel struct {
	// Verdict is malicious, suspicious, internal, benign or unknown.
	Verdict string   `json:"verdict"`
	Sources []string `json:"sources"`
	Detail  string   `json:"detail"`
}

// Span counts the records from Start until the next span's.
type Span struct {
	Start   time.Time `json:"start"`
	Records int       `json:"records"`
}

// Coverage says how far one file could be read.
type Coverage struct {
	Host    string `json:"host,omitempty"`
	Path    string `json:"path"`
	Parser  string `json:"parser"`
	Status  Status `json:"status"`
	Records int    `json:"records"`
	Skipped int    `json:"skipped"`
	// Events counts the records that were recognised as a login, a command, a request or the like.
	Events int `json:"events,omitzero"`
	// BytesRead is how far into a log its parser came, after decompression.
	BytesRead int64 `json:"bytes_read,omitzero"`
	// Provides names the kinds of evidence that it gave: logins, files, commands, connections or requests.
	Provides []string `json:"provides,omitempty"`
	// Gaps names the kinds that may lie in what was not read. A host with a gap is never cleared.
	Gaps []string `json:"gaps,omitempty"`
	// SHA256 is that of an archive or a disk image that the analyst gave, if it was hashed.
	SHA256 string `json:"sha256,omitempty"`
	// Detail gives the cause of any status but Parsed, or says what a volume holds.
	Detail string `json:"detail,omitempty"`
}

// Status is the outcome of reading a file.
type Status string

// The statuses.
const (
	Parsed      Status = "parsed"
	PartlyRead  Status = "partial"
	Unreadable  Status = "unreadable"
	Unsupported Status = "unsupported"
)
