package site

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// office is where some of the staff work. All who are there share its addresses.
type office struct {
	zone            *zone
	inside, outside string
}

type person struct {
	login, firstName, surname string
	admin                     bool
	zone                      *zone
	prefersPassword           bool
	// home is their usual outside address, and lease the one that the VPN usually gives them.
	home, lease string
	// token is the id of their token for the git server and the runners.
	token   string
	shifts  []*shift
	devices []*device

	key *sim.Key
	// rotation is nil if they kept one key throughout.
	rotation *rotation
	// abused means that an intruder has passed for them.
	abused bool
}

var firstNames = strings.Fields(`Aiko Amara Anders Bruno Carmen Chidi Dana Dmitri Elena Emeka Farid Freya Greta Goran Hana Hugo Imani Ivan Jonas
	Julia Kavya Kenji Lars Leila Marek Mina Nadia Nico Omar Priya Pavel Rafael Rosa Sofia Sunil Tariq Tessa Vera Wei Yusuf Zoe`)

const (
	firstLease = 100
	leaseCount = 30
)

func leaseAddress(number int) string { return "10.8.0." + strconv.Itoa(firstLease+number) }

func newTokenID(dice draw.Stream) string { return "tok_" + dice.Token(draw.Lower, 8) }

func (s *Site) hireStaff(dice draw.Stream) {
	s.office = office{draw.Pick(dice, zones), "10.9.0." + dice.Number(100, 199), s.records.NewAddress(dice)}
	for i, firstName := range draw.Sample(dice, firstNames, s.Admins+s.Developers) {
		surname := s.records.Surname(dice)
		p := &person{
			login: strings.ToLower(firstName[:1]) + surname, firstName: firstName, surname: strings.ToUpper(surname[:1]) + surname[1:],
			admin: i < s.Admins, zone: s.office.zone, prefersPassword: dice.OneIn(5),
			home: s.records.NewAddress(dice), token: newTokenID(dice), key: sim.NewKey(dice),
		}
		if i > 0 && dice.OneIn(4) {
			p.zone = draw.Pick(dice, zones)
		}
		s.staff = append(s.staff, p)
	}
	for i, p := range draw.Shuffled(dice, s.staff) {
		p.lease = leaseAddress(2*i + dice.Between(0, 1))
	}
}

// Logins lists the staff's.
func (s *Site) Logins() (logins []string) {
	for _, p := range s.staff {
		logins = append(logins, p.login)
	}
	return logins
}

func (s *Site) admins() []*person { return s.staff[:s.Admins] }

func (p *person) fullName() string { return p.firstName + " " + p.surname }

func (s *Site) writeStaffList() {
	const row = "%-12s %-20s %-14s %-17s %s\n"
	var list strings.Builder
	fmt.Fprintf(&list, row, "LOGIN", "NAME", "ROLE", "TIME ZONE", "TOKEN")
	for _, p := range draw.Shuffled(s.source.Stream("staff list"), s.staff) {
		role := "developer"
		if p.admin {
			role = "administrator"
		}
		fmt.Fprintf(&list, row, p.login, p.fullName(), role, p.zone.name, p.token)
	}
	fmt.Fprintf(&list, row, RobotName, "(automation)", "robot", "-", s.robot.token)
	list.WriteString("\nContractors, who get an account on a host when their work there begins, until " + dateOf(technique.ContractEnd(s.records)) + ":\n" +
		strings.Join(s.contractors(), ", ") + "\n")
	list.WriteString("\nThe office is in " + s.office.zone.name + ".\n")
	s.writeRecord(StaffPath, s.Start-9*sim.Day, list.String())
}

// contractors names each account that was made, and some more. An intruder takes a name from this list.
func (s *Site) contractors() []string {
	dice := s.source.Stream("contractors")
	var names []string
	for range dice.Between(1, 3) {
		names = append(names, s.records.NewUserName(dice))
	}
	for _, v := range s.Visits {
		for _, c := range those(v.Changes, func(c *Change) bool { return c.Account != "" }) {
			names = append(names, c.Account)
		}
	}
	slices.Sort(names)
	return names
}
