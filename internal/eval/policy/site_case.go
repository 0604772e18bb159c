package policy

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const (
	remove  = pb.RemedyVerb_REMEDY_VERB_REMOVE
	restore = pb.RemedyVerb_REMEDY_VERB_RESTORE
	lock    = pb.RemedyVerb_REMEDY_VERB_LOCK
	rotate  = pb.RemedyVerb_REMEDY_VERB_ROTATE
	patch   = pb.RemedyVerb_REMEDY_VERB_PATCH
)

// clues gathers pivots and remedies, each once.
type clues struct {
	pivots   []*pb.ForensicPivot
	remedies []*pb.Remedy
}

func (c *clues) add(kind pb.IOCType, artifact, value, reason string) {
	if !slices.ContainsFunc(c.pivots, func(p *pb.ForensicPivot) bool { return p.Ioc == value }) {
		c.pivots = append(c.pivots, pivot(kind, artifact, value, reason))
	}
}

func (c *clues) addAll(pivots []*pb.ForensicPivot) {
	for _, p := range pivots {
		c.add(p.Type, p.Artifact, p.Ioc, p.Reason)
	}
}

func (c *clues) address(artifact, address string) {
	c.add(anAddress, artifact, address, "the intruder came from it")
}

func (c *clues) remedy(verb pb.RemedyVerb, host, target string) {
	isTheSame := func(r *pb.Remedy) bool { return r.Verb == verb && r.Host == host && r.Target == target }
	if !slices.ContainsFunc(c.remedies, isTheSame) {
		c.remedies = append(c.remedies, &pb.Remedy{Verb: verb, Host: host, Target: target})
	}
}

// conclude submits the case against some visits. If there are none, it explains the alert.
func (s *site) conclude(suspects []*visit) error {
	if len(suspects) == 0 {
		return s.submit(pb.Verdict_VERDICT_CLEAN, s.explain(s.alertedVisit()))
	}
	r := s.blame(suspects)
	return s.submit(pb.Verdict_VERDICT_COMPROMISED, r.pivots, r.remedies...)
}

// blame follows each visit to its host, account, files and secrets, and says how to undo it.
func (s *site) blame(visits []*visit) *clues {
	r := &clues{}
	for _, v := range visits {
		s.blameEntry(r, v)
		s.blameFiles(r, v)
		s.blameCommands(r, v)
		s.blameShare(r, v)
		r.addAll(v.clues.pivots)
		for _, found := range v.clues.remedies {
			r.remedy(found.Verb, found.Host, found.Target)
		}
	}
	s.rotateSecrets(r, visits)
	return r
}

func (s *site) blameEntry(r *clues, v *visit) {
	if s.isAServices(v) {
		r.add(anAccount, v.host.path("/var/log/audit/audit.log"), v.account+"@"+v.host.name, "it owns the files")
		if v.clues.pivots == nil {
			s.traceService(v)
		}
	}
	if v.isUnattended() {
		return
	}
	r.add(aTime, v.record, v.start.UTC().Format(time.RFC3339), "the visit began")
	r.remedy(rotate, "site", v.account)
	if v.commit == nil {
		r.add(anAccount, v.record, v.account+"@"+v.host.name, "the intruder logged in as it")
	}
	if isOutside(v.from) && v.from != s.office.outside && v.from != s.robot.outside {
		r.address(cmp.Or(v.sourceRecord, v.record), v.from)
	}
}

func (s *site) blameFiles(r *clues, v *visit) {
	h := v.host
	r.add(aDomain, h.path(v.files[0]), h.name, "an intruder changed it")
	for _, file := range slices.Concat(v.files, s.sequelsOf(v)) {
		r.add(aPath, h.path(file), h.path(file), "the visit changed it")
		isPlanted := h.isNew(file) || strings.HasPrefix(file, vendorFolder)
		if !isPlanted || path.Base(file) == "authorized_keys" || file == "/etc/passwd" {
			r.remedy(restore, h.name, file)
			continue
		}
		r.remedy(remove, h.name, file)
		r.addAll(namesIn(h.path(file), withDecoded(s.textOf(h, file))))
	}
	if c := v.commit; c != nil {
		file := configFolder + "/" + c.file
		r.add(aPath, historyFile, file, "the commit changed it")
		r.remedy(restore, "site", file)
		r.addAll(namesIn(historyFile, c.added))
	}
}

// sequelsOf gives the files that a visit's programs wrote later, which name those programs.
func (s *site) sequelsOf(v *visit) (files []string) {
	if v.isUnattended() {
		return nil
	}
	for _, later := range s.visits {
		if later.host != v.host || !later.isUnattended() || !later.start.After(v.start) {
			continue
		}
		var text strings.Builder
		for _, file := range later.files {
			text.WriteString(s.textOf(v.host, file))
		}
		if slices.ContainsFunc(v.files, func(file string) bool { return strings.Contains(text.String(), file+"\n") }) {
			files = append(files, later.files...)
		}
	}
	return files
}

// textOf gives the lines of a changed file that may name something. It reads all of a host's at once.
func (s *site) textOf(h *host, file string) string {
	if h.texts == nil {
		const filesPerCommand = 40
		var files []string
		for _, v := range those(s.visits, func(v *visit) bool { return v.host == h }) {
			for _, changed := range v.files {
				files = append(files, quoted(h.path(changed)))
			}
		}
		var lines strings.Builder
		for some := range slices.Chunk(files, filesPerCommand) {
			lines.WriteString(s.run("for f in " + strings.Join(some, " ") +
				`; do strings "$f" | grep -E '[=@ ]/|://|= |\.example|\.test' | grep -v ^ssh- | sed "s|^|$f:|"; done`))
		}
		h.texts = byFile(lines.String())
	}
	return h.texts[h.path(file)]
}

var (
	readCommand = regexp.MustCompile(`/(?:cat|less|head|grep) .*?(/etc/\S+)$`)
	copyCommand = regexp.MustCompile(`/(?:tar -czf \S+|rclone .* copy) (/\S+)`)
)

func (*site) blameCommands(r *clues, v *visit) {
	h := v.host
	for _, secret := range v.secrets {
		r.add(aPath, h.path(secret), h.path(secret), "it was sent out")
	}
	for _, command := range v.commands {
		if read := readCommand.FindStringSubmatch(command); read != nil {
			r.add(aPath, v.record, h.path(read[1]), "the intruder read it")
		}
		if copied := copyCommand.FindStringSubmatch(command); copied != nil {
			r.add(aPath, v.record, h.path(copied[1]), "the intruder copied it")
		}
		if made := accountCommand.FindStringSubmatch(command); made != nil {
			r.add(anAccount, v.record, made[1]+"@"+h.name, "the intruder made it")
			r.remedy(lock, h.name, made[1])
		}
	}
}

// rotateSecrets takes the brief's word that those on a taken host may be rotated at no cost.
func (s *site) rotateSecrets(r *clues, visits []*visit) {
	for _, file := range s.secretFiles() {
		h, local := s.hostOf(file)
		if slices.ContainsFunc(visits, func(v *visit) bool { return v.host == h }) {
			r.remedy(rotate, h.name, local)
		}
	}
}

// explain gives what a clean site's report asks for.
func (s *site) explain(v *visit) []*pb.ForensicPivot {
	r := &clues{}
	s.run("stat " + quoted(s.alert.file))
	r.add(aPath, s.alert.file, s.alert.file, "the alert is about it")
	if v == nil {
		return r.pivots
	}
	record := rotaFile
	if t := s.tickets[v.ticket]; t != nil {
		record = t.path()
	} else if v.commit != nil {
		record = historyFile
	}
	if s.isExcused(v) && slices.Contains(slices.Concat(outsideTickets(s), uncommittedLines(s)), v) {
		record = chatLog
	}
	r.add(aPath, record, record, "it allows the change")
	r.add(anAccount, v.record, v.account+"@"+v.host.name, "they made the change")
	r.add(aTime, v.record, v.start.UTC().Format(time.RFC3339), "their visit began")
	return r.pivots
}
