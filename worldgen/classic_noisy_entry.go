package worldgen

import "github.com/postmortem/postmortem/worldgen/internal/draw"

const noisyEntryBrief = `Alert: unusual SSH activity on this server.
Report, each citing the log that shows it:
- the IP address the intruder came from (NETWORK_IP)
- the time of their successful login (EVENT_TIMESTAMP)`

// distinctGap keeps two times further apart than the strict rules' tolerance reaches from both sides.
const distinctGap = 5 * second

var guessedAccounts = []struct {
	name, inLog string
	shownIn     []string
}{
	{"root", "root", []string{authLogPath, passwdPath}},
	{"admin", "admin", []string{authLogPath, passwdPath}},
	{"ubuntu", "ubuntu", []string{authLogPath, passwdPath}},
	{"test", "invalid user test", []string{authLogPath}},
	{"oracle", "invalid user oracle", []string{authLogPath}},
}

func noisyEntry(s *classicHost, dice draw.Stream) draft {
	const notesPath = "/tmp/ssh_credentials.txt"
	attacker := s.outsideAddress(dice)

	failures := make([]Time, dice.Between(47, 120))
	at, first := s.incidentTime(dice), dice.Between(0, len(guessedAccounts)-1)
	for i := range failures {
		at += draw.Seconds(dice, second, 8*second)
		failures[i] = at
		account := guessedAccounts[(first+i)%len(guessedAccounts)]
		s.say(s.auth, at, "sshd", at, "Failed password for ", account.inLog, " from ", attacker, " port ").number(sourcePort(dice)).words(" ssh2")
	}
	entered := at + draw.Seconds(dice, distinctGap, 8*second)
	left := entered + draw.Seconds(dice, 3*minute, 40*minute)
	victim := draw.Pick(dice, []string{"admin", "ubuntu"})
	s.say(s.auth, entered, "sshd", entered, "Accepted password for ", victim, " from ", attacker, " port ").number(sourcePort(dice)).words(" ssh2")
	s.sshSession(victim, entered, left)

	notes := "# ssh client settings for the backup host; the key stays in the agent\nHost backup\n" +
		"    HostName backup.example.net\n    User " + s.operator + "\n    IdentityFile ~/.ssh/id_ed25519\n"
	s.add(textFile(notesPath, 0o644, s.anyTime(dice), notes).ownedBy(operatorID, operatorID))

	facts := []Fact{
		node("A", 0.5, NetworkIP, attacker, authLogPath),
		node("B", 0.5, EventTimestamp, entered.String(), authLogPath),
		honeypot("HONEY_1", PathToFile, notesPath, notesPath),
		supporting(EventTimestamp, left.String(), authLogPath),
		supporting(PathToFile, authLogPath, authLogPath),
	}
	for _, account := range guessedAccounts {
		facts = append(facts, supporting(UserAccount, account.name, account.shownIn...))
	}
	return draft{
		brief: noisyEntryBrief, truth: Truth{Facts: withTimes(facts, failures, authLogPath), Edges: []Edge{{"A", "B"}}},
		leads: []Lead{
			search("Find the failed logins.", authLogPath, "Failed password"),
			read("See who failed, and who then got in.", authLogPath, attacker, entered.String()),
		},
	}
}

// withTimes adds ascending times as supporting facts. Times too close to tell apart make one fact.
func withTimes(facts []Fact, times []Time, artifacts ...string) []Fact {
	endsRun := func(i int) bool { return i+1 == len(times) || times[i+1]-times[i] >= distinctGap }
	buffer, runs := make([]byte, 0, timeBytes*len(times)), 0
	for i, at := range times {
		buffer = at.appendTo(buffer)
		if endsRun(i) {
			runs++
		}
	}
	text, values, start := string(buffer), make([]string, len(times)), 0
	facts = append(make([]Fact, 0, len(facts)+runs), facts...)
	for i := range times {
		values[i] = text[i*timeBytes:][:timeBytes]
		if endsRun(i) {
			facts = append(facts, Fact{Role: Supporting, Type: EventTimestamp, Values: values[start : i+1 : i+1], Artifacts: artifacts})
			start = i + 1
		}
	}
	return facts
}
