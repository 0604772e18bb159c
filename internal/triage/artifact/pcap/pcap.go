// Package pcap reads packet captures, pcap and pcapng, as flows. The lookups, requests and clear-text
// logins that a flow carried are in its record's Within.
package pcap

import (
	"errors"
	"path"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const parserName = "pcap"

// Parser gives flows in the order of their first packets, as long as they fit in memory together.
// Past that, the finished and the idlest come first.
var Parser = &artifact.Parser{
	Name: parserName, Topic: artifact.Network, TimeIs: "Flow began",
	Provides: artifact.Connections,
	Named:    func(name string) bool { return slices.Contains([]string{".pcap", ".pcapng"}, path.Ext(name)) },
	Matches:  func(head []byte) bool { return classicOrder(head) != nil || sectionOrder(head) != nil },
	Parse:    func(in *artifact.Input) error { return parse(in, maxHeld) },
}

func parse(in *artifact.Input, budget int) error {
	content, err := in.File.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	flows := &table{in: in, budget: budget, current: map[flowKey]*flow{}}
	packets := &decoder{in: in, deliver: flows.add}
	file := &capture{in: in, source: content, deliver: packets.decode}
	switch head := file.peek(classicHeader); {
	case classicOrder(head) != nil:
		file.readClassic()
	case sectionOrder(head) != nil:
		file.readBlocks()
	case len(head) > 0:
		return errors.New("it does not start as a pcap or pcapng file does")
	}
	packets.abandonFragments()
	flows.finish()
	return file.failure()
}
