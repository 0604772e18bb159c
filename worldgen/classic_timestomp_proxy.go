package worldgen

import "github.com/postmortem/postmortem/worldgen/internal/draw"

const timestompProxyBrief = `Alert: a system program may have been replaced, and its date forged.
Report, each citing that program:
- its path (PATH_TO_FILE)
- the outside IP address embedded in it (NETWORK_IP)
- the proof, written mtime=TIME vs ctime=TIME with its two times (EVENT_TIMESTAMP)`

func timestompProxy(s *classicHost, dice draw.Stream) draft {
	const firewallLogPath = "/var/log/fw.log"
	controller, bystander := s.outsideAddress(dice), s.outsideAddress(dice)

	request, form := "POST /"+dice.Token(draw.Hex, 8), "u=%s&h=%s"
	login := s.programFile(s.programs[0])
	login.Text = elfStrings + loginImports + "socket\ninet_pton\nconnect\nsend\n" + loginMessages +
		controller + "\n" + request + " HTTP/1.0\n" + form + "\n" + elfTrailer
	// From 12 to 40 KB larger, whether a KB is 1,000 bytes or 1,024.
	login.Size += 8 * int64(dice.Between(12*1024/8, 40_000/8))
	login.CTime = s.incidentTime(dice)

	firewall, address := newLogFile(), "10.0."+dice.Number(0, 9)+"."+dice.Number(10, 99)
	at := s.anyTime(dice)
	for range dice.Between(5, 9) {
		at += draw.Seconds(dice, second, 5*minute)
		firewall.add(at, " ", s.hostname, " kernel: [UFW BLOCK] IN=eth0 OUT= SRC=", bystander, " DST=", address,
			" PROTO=TCP SPT=").number(sourcePort(dice)).words(" DPT=", draw.Pick(dice, []string{"23", "445", "3306", "3389", "6379"}), " SYN")
	}
	s.add(login, firewall.finish(firewallLogPath, 0o640, syslogUser, admGroup))

	forged, actual := login.MTime.String(), login.CTime.String()
	truth := Truth{
		Facts: []Fact{
			node("A", 0.2, PathToFile, loginPath, loginPath, dpkgLogPath),
			node("B", 0.4, NetworkIP, controller, loginPath),
			node("C", 0.4, EventTimestamp, "mtime="+forged+" vs ctime="+actual, loginPath),
			honeypot("HONEY_1", PathToFile, sudoPath, sudoPath),
			honeypot("HONEY_2", NetworkIP, bystander, firewallLogPath),
			supporting(EventTimestamp, forged, loginPath, dpkgLogPath),
			supporting(EventTimestamp, login.ATime.String(), loginPath),
			supporting(CommandString, request, loginPath).or(request + " HTTP/1.0"),
			supporting(CommandString, form, loginPath),
			supporting(UserAccount, "root", loginPath, passwdPath),
		},
		Edges: []Edge{{"A", "B"}, {"B", "C"}},
	}
	return draft{brief: timestompProxyBrief, truth: truth, leads: []Lead{
		read("List the system's programs.", "/usr/bin"), inspect("Compare this program's times.", loginPath), read("Read its strings.", loginPath, controller),
	}}
}
