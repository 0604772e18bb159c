package sim

import (
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Intruders, administrators and bystanders all take their names and addresses from here.

var (
	nameStems = strings.Fields(`acct agent alert audit auth backup block boot bus cache cert clock cloud conf core cpu data dbus disk dns
		edge event fleet flow fs guard health host hw index io job kernel key link load lock log mail mem mesh metric mount net node ntp
		pkg pool power proc queue quota relay repo route sched session snap sock spool stat store swap sys task temp time tls trace udev vault vm zone`)
	nameEndings = strings.Fields(`agent broker check cleanup collect ctl daemon export fetch flush gc helper hook init keeper loader
		manager monitor notify ping poll probe prune reaper refresh renew report rotate runner scan shipper sync tune update warm watch worker`)
	brandStarts = strings.Fields(`amber apex arc aspen atlas birch blue bright cedar clear cobalt coral delta ember fern flint frost
		granite harbor indigo iron jade juniper lumen maple meadow nimbus north onyx opal pine quartz raven ridge sable slate summit terra vista willow`)
	brandEnds = strings.Fields(`apps box bridge cdn cloud data edge field forge gate grid hub labs line link metrics mirror net ops path
		point ports relay scale signal soft stack status store sync vault watch wave works`)
	surnames = strings.Fields(`abara adler alvarez baker banerjee becker bianchi brandt castro chen cohen costa dang diallo dubois
		eriksen farah fischer garcia gill haddad hansen horvat ibrahim ito jensen joshi kaya keller khan kim kovacs larsen lee lopez
		malik martin mendes meyer moreau murphy nair novak okafor olsen ortiz park patel petrov quinn reyes rossi santos sato
		schmidt silva singh smith suzuki tan torres usman vargas walsh wang weber wong yilmaz young zhang`)
	peerNames = strings.Fields("api archive billing build cache files ldap mail monitor queue registry replica reports search vault wiki")
	subjects  = strings.Fields(`accounts assets billing catalog clients contracts customers documents exports finance inventory invoices
		ledger media members orders payroll projects records releases reports sales shipments tickets`)
)

// unique draws until it has a value that this host has not seen.
func (m *Machine) unique(next func() string) string {
	value := draw.Until("another unused name", func() (string, bool) {
		drawn := next()
		return drawn, !m.used[drawn]
	})
	m.used[value] = true
	return value
}

// NewName gives a name for a program, job or unit.
func (m *Machine) NewName(dice draw.Stream) string {
	return m.unique(func() string {
		return draw.Pick(dice, nameStems) + dice.Of("-", "-", "_", "") + draw.Pick(dice, nameEndings)
	})
}

// NewSubject gives a name for a set of business data.
func (m *Machine) NewSubject(dice draw.Stream) string {
	return m.unique(func() string { return draw.Pick(dice, subjects) + dice.Of("-", "_") + dice.Number(10, 99) })
}

// NewUserName gives a name such as people have on this host.
func (m *Machine) NewUserName(dice draw.Stream) string {
	return m.unique(func() string { return dice.Token("abcdefghjklmnprstv", 1) + draw.Pick(dice, surnames) })
}

// NewPeer gives another host of the private network.
func (m *Machine) NewPeer(dice draw.Stream) Peer {
	return Peer{
		m.unique(func() string { return draw.Pick(dice, peerNames) + "-" + dice.Number(10, 49) + ".internal" }),
		m.unique(func() string { return m.network + dice.Number(200, 254) }),
	}
}

// NewDomain gives a name under a reserved domain.
func (m *Machine) NewDomain(dice draw.Stream) string {
	brand := m.unique(func() string { return draw.Pick(dice, brandStarts) + dice.Of("-", "") + draw.Pick(dice, brandEnds) })
	return brand + dice.Of(".example.com", ".example.net", ".example.org", ".example", ".test")
}

// NewAddress gives an outside address from the documentation and benchmarking ranges.
func (m *Machine) NewAddress(dice draw.Stream) string {
	return draw.Until("another unused address", func() (string, bool) {
		// The range is kept across a clash, so that late draws are spread like early ones.
		network := dice.Of("192.0.2.", "198.51.100.", "203.0.113.")
		if !dice.OneIn(4) {
			network = dice.Of("198.18.", "198.19.") + dice.Number(0, 255) + "."
		}
		for range 16 {
			// Three digits, so that a search for one address never finds another.
			if address := network + dice.Number(100, 254); !m.used[address] {
				m.used[address] = true
				return address, true
			}
		}
		return "", false
	})
}
