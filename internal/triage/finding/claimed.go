package finding

import "strings"

// ClaimedByHeader is said in the intel of an address that nothing but a request's header names.
const ClaimedByHeader = "It is claimed by a forwarding header, which can be forged."

// Caveat is a sentence, with a space before it, that must go wherever the indicator does. Most have none.
func (i Indicator) Caveat() string {
	if i.Intel != nil && strings.Contains(i.Intel.Detail, ClaimedByHeader) {
		return " " + ClaimedByHeader
	}
	return ""
}
