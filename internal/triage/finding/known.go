package finding

// FingerprintLength is the number of hexadecimal digits in a finding's fingerprint.
const FingerprintLength = 20

// Known tells how the analyst's known-good file and baseline host changed the result.
type Known struct {
	// File and Baseline are the last parts of their paths. FileSHA256 tells which version of the file it was.
	File       string `json:"file,omitempty"`
	FileSHA256 string `json:"file_sha256,omitempty"`
	Baseline   string `json:"baseline,omitempty"`
	// VerdictWithout and HostsWithout are what the rules conclude without either.
	VerdictWithout Verdict `json:"verdict_without"`
	HostsWithout   []Host  `json:"hosts_without"`
	// Entries has every entry of the file, used or not, and then what the baseline matched.
	Entries []KnownEntry `json:"entries"`
	// Indirect are the findings that fell only because others did.
	Indirect []Suppressed `json:"indirect"`
}

// KnownEntry is one thing that the analyst knows to be good, or a dismissal.
type KnownEntry struct {
	// Kind is account, address, key, path, hash, dismissal or baseline.
	Kind   string `json:"kind"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Line is its place in the file, and 0 for the baseline.
	Line int `json:"line,omitzero"`
	// Matched is false if it changed nothing.
	Matched bool `json:"matched"`
	// Logins counts those that it made usual.
	Logins     int          `json:"logins"`
	Suppressed []Suppressed `json:"set_aside"`
}

// Suppressed is a finding as it would have been reported. It has no id.
type Suppressed struct {
	Finding Finding `json:"finding"`
	// LoweredTo is the id of the same finding, if it is still reported with a lower severity.
	LoweredTo string `json:"lowered_to,omitempty"`
}

// AllSuppressed lists every finding that was removed or lowered. It is empty for nil.
func (k *Known) AllSuppressed() (all []Suppressed) {
	if k == nil {
		return nil
	}
	for _, entry := range k.Entries {
		all = append(all, entry.Suppressed...)
	}
	return append(all, k.Indirect...)
}
