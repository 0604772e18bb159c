package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// machine is what will become a Host.
type machine struct {
	// name is its own, if the evidence gives it.
	name  string
	trees []*hostTree
	loose []*File
	// landmarks are those of all its trees.
	landmarks uint64
	// homes are the widest folders that hold its evidence and no other's.
	homes []*folder
	// basis says why a folder without a tree was taken for a machine.
	basis string
	notes []string
}

// machineFinder works out which machines the evidence is from. Parting one machine's evidence loses what
// ties its records together, so in doubt folders stay together.
type machineFinder struct {
	*survey
	machines []*machine
	byName   map[string]*machine
	// byHome is by the paths of their homes, without the suffixes of archives.
	byHome map[string]*machine
	// domains has the full names that go with each short one.
	domains map[string]map[string]bool
}

func findMachines(s *survey) *machineFinder {
	c := &machineFinder{survey: s, byName: map[string]*machine{}, byHome: map[string]*machine{}, domains: map[string]map[string]bool{}}
	c.noteDomains()
	// The surest signs come first.
	for _, claim := range []func(*folder){c.claimByTrees, c.claimByLogs, c.claimByName, c.claimBySiblings} {
		for _, f := range c.folders {
			claim(f)
		}
		c.spread()
	}
	return c
}

func (c *machineFinder) add(name, basis string) *machine {
	m := &machine{name: name, basis: basis}
	c.machines = append(c.machines, m)
	return m
}

// fullName adds the domain that a folder's name gives to a machine's.
func fullName(f *folder, name string) string {
	if strings.HasPrefix(strings.ToLower(f.name()), strings.ToLower(name)+".") {
		return f.name()
	}
	return name
}

func (c *machineFinder) noteDomains() {
	for _, f := range c.folders {
		names := []string{f.machineName()}
		for _, t := range f.trees {
			names = append(names, t.names...)
		}
		for _, name := range names {
			full, short := strings.ToLower(fullName(f, name)), shortName(name)
			if full == short || name == "" {
				continue
			}
			if c.domains[short] == nil {
				c.domains[short] = map[string]bool{}
			}
			c.domains[short][full] = true
		}
	}
}

// key is a machine's short name, unless that is in use in several domains.
func (c *machineFinder) key(f *folder, name string) string {
	if len(c.domains[shortName(name)]) > 1 {
		return strings.ToLower(fullName(f, name))
	}
	return shortName(name)
}

// claimByTrees makes a machine of each tree in a unit, but for those that are parts of one.
func (c *machineFinder) claimByTrees(unit *folder) {
	var last *machine
	for _, t := range unit.trees {
		m := c.completedBy(t, unit, last)
		if m == nil {
			m = c.add("", "")
		} else {
			m.notes = append(m.notes, fmt.Sprintf("%s and %s hold different parts of a file system, and were treated as one host.", m.trees[0].folder, t.folder))
		}
		m.trees = append(m.trees, t)
		m.landmarks |= t.landmarks
		for _, name := range t.names {
			m.name = cmp.Or(m.name, name)
			if key := c.key(unit, name); isTelling(name) && c.byName[key] == nil {
				c.byName[key] = m
			}
		}
		last = m
		if f := c.byPath[t.folder]; f.claim == nil {
			f.claim = m
		}
	}
}

// completedBy returns the machine that a tree is another part of, as var.tar is of etc.tar, or nil.
func (c *machineFinder) completedBy(t *hostTree, unit *folder, beside *machine) *machine {
	lacks := func(m *machine) bool { return m != nil && m.landmarks&t.landmarks == 0 }
	for _, name := range t.names {
		if m := c.byName[c.key(unit, name)]; lacks(m) {
			return m
		}
	}
	if !lacks(beside) {
		return nil
	}
	if isTelling(beside.name) && slices.ContainsFunc(t.names, isTelling) {
		return nil // both have names, and they differ
	}
	return beside
}

// claimByLogs gives a unit to the machine that its logs name.
func (c *machineFinder) claimByLogs(unit *folder) {
	name := unit.machineName()
	if !isTelling(name) || unit.claim != nil {
		return
	}
	key := c.key(unit, name)
	m := c.byName[key]
	if tree := c.treeBeside(unit, name); tree != nil && (m == nil || m.name == tree.name) {
		if m == nil {
			tree.notes = append(tree.notes, fmt.Sprintf("The logs in %s name the machine %s, and were taken for this host's because they lie beside its files.", unit.path, name))
		}
		tree.name = cmp.Or(tree.name, name)
		m = tree
	}
	if m == nil {
		m = c.add(name, "its logs give that host name")
		if key != shortName(name) {
			m.name = fullName(unit, name)
		}
	}
	c.byName[key] = cmp.Or(c.byName[key], m)
	unit.claim = m
}

// treeBeside returns the machine of the one tree that a unit holds, or of a lone tree with no name to disagree with.
func (c *machineFinder) treeBeside(unit *folder, name string) *machine {
	if unit.only != nil {
		return unit.only
	}
	lone := c.byPath[top].only
	if lone == nil || isTelling(lone.name) {
		return nil
	}
	its := c.byPath[lone.trees[0].folder].unit
	isSibling := its.parent != nil && unit.parent != nil && its.parent.unit == unit.parent.unit
	if isSibling && isCalledAfter(unit.name(), name) && !isCalledAfter(its.name(), name) {
		return nil // each has a folder of its own
	}
	return lone
}

// claimByName gives a unit to the machine that it is called after.
func (c *machineFinder) claimByName(unit *folder) {
	if unit.unit == unit && unit.isUnclaimed() {
		unit.claim = c.calledAfter(unit.name())
	}
}

// calledAfter returns the machine whose name is in that of a file or folder, or nil.
func (c *machineFinder) calledAfter(name string) *machine {
	for _, candidate := range namesIn(name) {
		if m := c.byName[candidate]; m != nil {
			return m
		}
	}
	return nil
}

// spread works out the owner of each folder from the claims.
func (c *machineFinder) spread() {
	for _, f := range c.folders {
		f.only = f.claim
		f.several = false
	}
	for _, f := range slices.Backward(c.folders) {
		if f.several {
			f.only = nil
		}
		if up := f.parent; up != nil {
			differ := up.only != nil && f.only != nil && up.only != f.only
			up.several = up.several || f.several || differ
			up.only = cmp.Or(up.only, f.only)
		}
	}
	for _, f := range c.folders {
		f.owner = cmp.Or(f.claim, f.only)
		if f.owner == nil && f.parent != nil {
			f.owner = f.parent.owner
		}
	}
}
