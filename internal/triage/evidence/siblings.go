package evidence

import "strings"

// siblings is what the units directly in one unit hold between them.
type siblings struct {
	// all counts the kinds in them.
	all kindCount
	// numberedWeb counts those with a numbered name and a web server's log.
	numberedWeb int
	// defaults counts those whose logs give each default name.
	defaults map[string]int
	// systems counts those that are named as machines are, and hold a tree or a system's logs.
	systems int
}

// claimBySiblings finds the machines among the units of a folder whose logs give no name.
func (c *machineFinder) claimBySiblings(f *folder) {
	isOneMachine := f.claim != nil && isCalledAfter(f.name(), f.claim.name)
	if len(f.units) < 2 || isOneMachine {
		return
	}
	s := compare(f.units)
	machines := map[*machine]bool{}
	for _, unit := range f.units {
		if basis := s.basisFor(unit, f); unit.isUnclaimed() && basis != "" {
			c.claimFolder(unit, basis)
		}
		for _, m := range []*machine{unit.claim, unit.only} {
			if m != nil {
				machines[m] = true
			}
		}
	}
	if len(machines) < 2 {
		return
	}
	for _, unit := range f.units {
		holdsEvidence := unit.kinds&^shellHistory != 0 || unit.kinds != 0 && isNumbered(unit.name())
		if unit.isUnclaimed() && holdsEvidence {
			c.claimFolder(unit, "the folders beside it are those of machines")
		}
	}
}

func (f *folder) isUnclaimed() bool { return f.claim == nil && f.only == nil && !f.several }

// claimFolder makes a machine that is known by its folder's name, so that its other folders join it.
func (c *machineFinder) claimFolder(unit *folder, basis string) {
	key := strings.ToLower(unit.name())
	if c.byName[key] == nil {
		c.byName[key] = c.add("", basis)
	}
	unit.claim = c.byName[key]
}

func compare(units []*folder) *siblings {
	s := &siblings{defaults: map[string]int{}}
	for _, unit := range units {
		name := unit.machineName()
		s.all.add(unit.kinds)
		s.defaults[name]++
		if !looksLikeMachine(unit.name()) && !isCalledAfter(unit.name(), name) {
			continue
		}
		if unit.kinds&ofSystem != 0 || len(unit.trees) > 0 {
			s.systems++
		}
		if unit.kinds&webLog != 0 && isNumbered(unit.name()) {
			s.numberedWeb++
		}
	}
	return s
}

// basisFor says why a unit is a machine's own, or returns "".
func (s *siblings) basisFor(unit, above *folder) string {
	name := unit.machineName()
	sameDefault := name != "" && s.defaults[name] > 1
	switch {
	case looksLikeMachine(unit.name()) && unit.kinds&ofSystem != 0 && s.systems > 1:
		return "it is named as a machine is, and so is a folder beside it"
	case unit.kinds&s.all.twice&oneEach != 0 && !sameDefault:
		return "a folder beside it holds the same kind of system file"
	case isNumbered(unit.name()) && unit.kinds&webLog != 0 && s.numberedWeb > 1 && above.kinds&ofSystem == 0:
		return "it is named as a machine is, and a folder beside it holds a web server's log too"
	}
	return ""
}
