package worldgen

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// leads goes as a responder would: from the alert to its time, from the time to who was there,
// and from there to all else that they did.
func (c *investigation) leads() []Lead {
	leads := []Lead{read("Start with the brief.", briefPath, c.Host.Distro.Checksums)}
	if c.Alert.Subject != c.Alert.File {
		leads = append(leads, search("Find the file that names it.", c.Alert.File, c.Alert.Subject))
	}
	leads = append(leads, search("See when that file changed.", timelinePath, c.Alert.File, c.timeline.line(c.alertedChange())))
	leads = append(leads, read("See who was logged in, then and at other times.", sim.WtmpPath, "reboot"))
	if !c.Alert.Act.Hostile {
		leads = append(leads, c.explanationLeads()...)
	}
	if c.Clean {
		return append(leads, c.applicationLead())
	}

	leads = append(leads, c.entryLeads()...)
	for _, s := range c.Sessions {
		leads = append(leads, c.sessionLeads(s)...)
	}
	for _, act := range c.Chain {
		leads = append(leads, c.actLeads(act)...)
	}
	if access := c.Chain[0]; access.Requires(technique.OnCI) {
		script := access.Traces[len(access.Traces)-1].Values[0]
		leads = append(leads, search("Find the build that brought this module in.", c.Host.RoleLog.PathAt(access.Session.Start), script))
	}
	for _, twin := range c.Twins {
		leads = append(leads, c.attributionLeads(twin)...)
	}
	return leads
}

// applicationLead looks where an intruder with no login would have left something.
func (c *investigation) applicationLead() Lead {
	lead := search("A way in need not be a login. See what has changed in the application.", timelinePath, c.Host.AppFolder)
	for _, entry := range c.timeline.entries {
		if entry.at >= c.Host.Start && strings.HasPrefix(entry.file.Path, c.Host.AppFolder) {
			lead.Until = append(lead.Until, c.timeline.line(entry))
		}
	}
	return lead
}

// explanationLeads ties the alert to an administrator.
func (c *investigation) explanationLeads() []Lead {
	act, s := c.Alert.Act, c.Alert.Act.Session
	leads := []Lead{inspect("Look at the file itself.", c.Alert.File)}
	if s.From == s.Account.TravelAddress {
		leads = append(leads, search("That login's address is new. See whether anything on the host explains it.", sim.MotdPath, s.From))
	}
	for _, command := range act.Commands {
		records := c.Host.RecordsOfCommand(s, command)
		if len(records) > 0 && strings.Contains(command.Logged(), c.Alert.File) && c.Host.Auth.Holds(command.At, command.Logged()) {
			return append(leads, search("Check whose command it was.", records[0], c.Alert.File))
		}
	}
	return leads
}

func (c *investigation) entryLeads() (leads []Lead) {
	if c.Sessions[0].NoLogin {
		return append([]Lead{c.applicationLead()}, c.webLeads()...)
	}
	for i, s := range c.Sessions {
		log := c.Host.Auth.PathAt(s.Start)
		if s.Zeroed {
			leads = append(leads, search("A record is missing from wtmp. See whose it was.", log, "Accepted", s.Accepted()))
		}
		if slices.ContainsFunc(c.Sessions[:i], func(earlier *sim.Session) bool { return earlier.From == s.From }) {
			continue
		}
		leads = append(leads, search("This address is not a usual one. See whether anything on the host explains it.", "/", s.From))
		if c.Host.Auth.Holds(s.Start, s.From) {
			leads = append(leads, search("See how it got in.", log, s.From))
		}
	}
	return leads
}

func (c *investigation) webLeads() (leads []Lead) {
	access, first := c.Chain[0], c.Sessions[0]
	if access.Page == "" {
		return nil
	}
	stamp := func(at sim.Time) string { return c.Host.Zone.Format(at, "02/Jan/2006:15:04:05") }
	for _, s := range c.Sessions {
		leads = append(leads, search("See who uses that page.", c.Host.RoleLog.PathAt(s.Start), access.Page, stamp(s.Commands[0].At)))
	}
	return append(leads, search("See what that address did first.", c.Host.RoleLog.PathAt(first.Start), first.From, stamp(first.Start)))
}

// sessionLeads reads the timeline from the first of a session's files to the last.
func (c *investigation) sessionLeads(s *sim.Session) []Lead {
	var paths []string
	for _, act := range c.Chain {
		for _, trace := range act.Traces {
			if act.Session == s && !trace.Optional {
				paths = append(paths, trace.Values[0])
			}
		}
	}
	entries := c.timeline.during(s, paths...)
	if entries == nil {
		return nil
	}
	const why, hour, date = "See what else changed in that visit.", len("2025-01-01T00"), len("2025-01-01")
	known := s.Start
	if s.NoLogin {
		known = s.Commands[0].At
	}
	first, prefix := c.timeline.line(entries[0]), hour
	if s.From == "" || first[:hour] != known.String()[:hour] {
		prefix = date
	}
	onward := read(why, timelinePath)
	for _, entry := range entries {
		onward.From, onward.Until = first, append(onward.Until, c.timeline.line(entry))
	}
	return []Lead{search(why, timelinePath, first[:prefix], first), onward}
}

func (c *investigation) actLeads(act *technique.Act) (leads []Lead) {
	for _, trace := range act.Traces {
		name := trace.Values[0]
		if trace.Kind != technique.File || trace.Optional || c.Host.File(name) == nil {
			continue
		}
		if trace.SeenInMetadata || trace.Wrote == "" {
			leads = append(leads, inspect("Look at this file's owner, mode and times.", name))
		}
		if p := c.Host.PackageOf(name); p != nil {
			leads = append(leads, search("Compare with its package's checksum.", c.Host.ChecksumsOf(p), "/"+path.Base(name)))
		}
		if line, _, _ := strings.Cut(trace.Wrote, "\n"); line != "" {
			leads = append(leads, read("See what this file does.", name, line))
		}
	}
	for _, trace := range act.Traces {
		if where, _ := c.locate(act, trace); where != "" && !trace.Optional {
			leads = append(leads, read("See what it names.", where, cmp.Or(trace.Encoded, trace.Values[0])))
		}
	}
	return leads
}

// attributionLeads clears an administrator's files that turned up among the intruder's.
func (c *investigation) attributionLeads(twin *technique.Act) (leads []Lead) {
	const why = "An administrator was at work too. See whether this file is theirs."
	for _, trace := range twin.Traces {
		name := trace.Values[0]
		if trace.Later || twin.Session.NoHistory || !slices.ContainsFunc(c.Sessions, func(s *sim.Session) bool { return c.timeline.during(s, name) != nil }) {
			continue
		}
		// Some paths, such as a crontab's, are never typed.
		lead := read(why, twin.Session.Account.HistoryPath(), twin.Commands[len(twin.Commands)-1].Typed())
		if slices.ContainsFunc(twin.Commands, func(command sim.Command) bool { return strings.Contains(command.Line, name) }) {
			lead = search(why, lead.Path, name, name)
		}
		lead.IfSeen = name
		leads = append(leads, lead)
	}
	return leads
}
