package finding

import "time"

// Place is a host's part in a case of several.
type Place struct {
	// Sensor is set for a network sensor. Its findings are about other machines, so its own verdict is always Insufficient.
	Sensor bool `json:"sensor,omitzero"`
	// SettingsOf names the host of whose /etc this is only a copy, such as a backup. It is empty if any of the copy could not be read.
	SettingsOf string `json:"settings_of,omitempty"`
	// Addresses are those that the evidence shows to be the host's own.
	Addresses []string `json:"addresses,omitempty"`
	// TakenAt is the time of a compromised host's first step in the chain.
	TakenAt *time.Time `json:"taken_at,omitempty"`
	// TakenFrom is the host of the case, or else the address, that this step came from.
	TakenFrom string `json:"taken_from,omitempty"`
	// Note says what the host's verdict leaves out, such as that an intruder's login came from it.
	Note string `json:"note,omitempty"`
}

// Hop is the intruder's first login to an account of one host from another.
type Hop struct {
	From    string     `json:"from"`
	To      string     `json:"to"`
	Account string     `json:"account"`
	Time    *time.Time `json:"time"`
	// Finding is the id of the finding that cites both ends.
	Finding string `json:"finding"`
}
