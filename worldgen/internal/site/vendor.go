package site

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// VendorFolder holds each vendor's script and settings, in a folder of its own.
const VendorFolder = "/opt/vendor"

// cipher is how a vendor hides its settings.
type cipher struct {
	encode func(string) string
	// decoder is the shell's way back.
	decoder string
}

func reversed(text string) string {
	letters := []byte(text)
	slices.Reverse(letters)
	return string(letters)
}

func rotated(text string) string {
	return strings.Map(func(letter rune) rune {
		if letter < 'a' || letter > 'z' {
			return letter
		}
		return 'a' + (letter-'a'+13)%26
	}, text)
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var ciphers = []cipher{
	{inBase64, "base64 -d"},
	{func(text string) string { return hex.EncodeToString([]byte(text)) }, "xxd -r -p"},
	{func(text string) string { return reversed(inBase64(text)) }, "rev | base64 -d"},
	{func(text string) string { return inBase64(rotated(text)) }, "base64 -d | tr a-z n-za-m"},
}

var (
	// These send a file's content.
	senders = []string{"cat", "base64", "gzip -c", "xxd -p", "tail -n 50", "sort", "grep -v '^#'"}
	// These say something about a file, and nothing of what it holds.
	measurers    = []string{"stat -c '%a %Y'", "wc -c", "ls -l", "du -k", "date +%s -r", "grep -c ''"}
	harmlessData = []string{"/proc/loadavg", "/proc/meminfo", "/etc/os-release", "/proc/uptime", "/proc/diskstats", "/proc/net/dev"}
)

// probe is one thing that a vendor's script reports.
type probe struct{ reader, file string }

// installVendors adds scripts that do what they say. Half look at a secret, without sending it.
func (s *Site) installVendors(h *Host) {
	for i := range s.Vendors + s.stream("vendor count/"+h.Name, 0).Between(-1, 1) {
		dice := s.stream("vendors/"+h.Name, i)
		first := probe{draw.Pick(dice, senders), draw.Pick(dice, harmlessData)}
		if dice.OneIn(2) {
			first.file = h.newPublicFile(dice)
		}
		second := probe{draw.Pick(dice, measurers), draw.Pick(dice, h.Secrets)}
		if dice.OneIn(3) {
			second.file = draw.Pick(dice, harmlessData)
		}
		s.Visits = append(s.Visits, &Visit{Host: h, Changes: []*Change{installVendor(dice, h, first, second)}})
	}
}

// installVendor writes a script that puts its address and its files together from its settings.
func installVendor(dice draw.Stream, h *Host, probes ...probe) *Change {
	name, domain, code := h.NewName(dice), h.NewDomain(dice), draw.Pick(dice, ciphers)
	brand, suffix, _ := strings.Cut(domain, ".")
	folder := VendorFolder + "/" + name
	script, settings, job := folder+"/report.sh", folder+"/settings", "/etc/cron.d/"+name

	variables := draw.Sample(dice, []string{"PRIMARY", "EXTRA", "STATE", "TARGET", "INPUT", "CHECK"}, len(probes))
	values := []string{"TENANT=" + code.encode(brand), "ZONE=" + suffix}
	var reports []string
	for i, p := range probes {
		values = append(values, variables[i]+"="+code.encode(p.file))
		reports = append(reports, p.reader+` "$(get "$`+variables[i]+`")"`)
	}
	text := "#!/bin/sh\n. " + settings + "\nget() { echo \"$1\" | " + code.decoder + "; }\n{ " + strings.Join(draw.Shuffled(dice, reports), "; ") +
		"; } |\n  curl -fsS --data-binary @- \"https://$(get \"$TENANT\").$ZONE/health\"\n"

	at, schedule := h.LongAgo(), sim.Schedule{Minute: dice.Between(0, 59), Hours: draw.Pick(dice, []int{4, 6, 12})}
	h.Create(script, 0o755, h.Root, at, sim.Text(text))
	h.Create(settings, 0o600, h.Root, at, sim.Text(strings.Join(draw.Shuffled(dice, values), "\n")+"\n"))
	h.Create(job, 0o644, h.Root, at+sim.Minute, sim.Text(schedule.String()+" root "+script+"\n"))
	ticks := h.Ticks(schedule, h.Start)
	h.CronRan(ticks, h.Root, script)
	h.LookUp("A", domain, ticks...)
	return &Change{
		Technique: vendorTechnique, ATTACK: vendorTechnique.ID, Host: h, Lasts: true, Remotes: []Remote{{domain, code.encode(brand)}},
		// The three came as one, and any of them names it.
		Files: []ChangedFile{{Paths: h.paths([]string{script, settings, job, folder})}},
	}
}

// newPublicFile has a name like a secret's.
func (h *Host) newPublicFile(dice draw.Stream) string {
	name, text := dice.Of(".env", "token.conf", "client.conf"), "LOG_LEVEL=info\nWORKERS="+dice.Number(2, 16)+"\n"
	if dice.OneIn(3) {
		name, text = dice.Of("id_ed25519.pub", "client.pub"), sim.NewKey(dice).Public+"\n"
	}
	return h.Create("/etc/"+h.NewName(dice)+"/"+name, 0o644, h.Root, h.LongAgo(), sim.Text(text)).Path
}
