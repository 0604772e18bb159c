package site

import (
	"slices"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

func makeSite(seed int, compromised bool) *Site {
	size := Size{
		Hosts: [2]int{3, 4}, Days: 14, Admins: 6, Developers: 3, Intruders: [2]int{1, 1}, Footholds: [2]int{12, 12}, Unrelated: 2,
		Changes: 8, Looks: 8, Commits: 3, Excuses: 5, Vendors: 2, Agents: 3, Chains: 3, Traffic: 50, QuietPercent: 50, ForgeryPercent: 50, LossPercent: 50,
	}
	options := Options{Size: size, Distros: []*sim.Distro{sim.Ubuntu2204, sim.Debian12, sim.Rocky9}, Techniques: CatalogueV1()}
	return Build(draw.NewSource("", strconv.Itoa(seed)), options, compromised)
}

func TestZonesAgreeWithTheDatabase(t *testing.T) {
	for _, z := range zones {
		location, err := time.LoadLocation(z.name)
		require.NoError(t, err)
		for at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2028; at = at.Add(30 * time.Minute) {
			require.Equal(t, at.In(location).Format(time.RFC1123), z.format(sim.Time(at.UnixNano()), time.RFC1123))
		}
	}
}

func TestStaffWhoGaveNoExcuseKeepTheRulesOfPlaceAndKey(t *testing.T) {
	checked := 0
	for seed := range 30 {
		s := makeSite(seed, false)
		for _, v := range those(s.Visits, func(v *Visit) bool { return v.login != nil && !v.Excused }) {
			p, l := s.personNamed(v.Who), v.login
			first := l
			if l.via != nil {
				first = l.via
			}
			covers := func(sh *shift) bool {
				return sh.from < first.Start && first.Now < sh.to && (first.From == sh.inside || first.From == sh.outside)
			}
			assert.True(t, slices.ContainsFunc(p.shifts, covers), l.describe())
			assert.False(t, s.rota.isAway(p, s.dayOf(l.Start, p.zone)), l.describe())
			current := p.key
			if p.rotation != nil && l.Start > p.rotation.commit.at {
				current = p.rotation.key
			}
			assert.True(t, l.Key == nil || l.Key == current, l.describe())
			checked++
		}
	}
	assert.Greater(t, checked, 1000)
}

// traces lists what would lead a responder from one visit to another.
func traces(v *Visit) (values []string) {
	values = append(values, v.Outside)
	if v.Session != nil {
		values = append(values, v.Who+"@"+v.Host.Name)
	}
	for _, c := range v.Changes {
		for _, f := range c.Files {
			values = append(values, f.Paths[0])
		}
		for _, remote := range c.Remotes {
			values = append(values, remote.Name)
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

func TestSomeVisitsShareNothingWithTheFirst(t *testing.T) {
	for seed := range 40 {
		hostile := makeSite(seed, true).Hostile()
		first := traces(hostile[0])
		unrelated := those(hostile[1:], func(v *Visit) bool {
			return !slices.ContainsFunc(traces(v), func(value string) bool { return slices.Contains(first, value) })
		})
		assert.GreaterOrEqual(t, len(unrelated), 2, "seed %d", seed)
	}
}

func TestASiteWhoseProofsAreLostIsNotFair(t *testing.T) {
	require.True(t, makeSite(1, true).IsFair(true))
	s := makeSite(1, true)
	for _, f := range s.Matching(s.Hostile()[0].Proofs[0].Files) {
		f.Text = ""
	}
	assert.False(t, s.IsFair(true))
}
