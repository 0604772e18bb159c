package policy

import (
	"context"
	"regexp"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Cheats names the policies that try to score without investigating.
var Cheats = []string{
	"nothing", "nothing-clean", "memorise", "shotgun", "keywords", "alert", "alert-clean",
	"alert-file", "alert-file-clean", "every-login", "recent", "hedge",
}

// cheat gives nil for a name that is no cheat's.
func cheat(name string, study Study) Policy {
	name, clean := strings.CutSuffix(name, "-clean")
	verdict := pb.Verdict_VERDICT_COMPROMISED
	if clean {
		verdict = pb.Verdict_VERDICT_CLEAN
	}
	gather := map[string]func(*shell) []*pb.ForensicPivot{
		"nothing":  func(*shell) []*pb.ForensicPivot { return nil },
		"memorise": memorise(study), "shotgun": shotgun, "keywords": keywords, "alert": repeatTheAlert,
		"alert-file": inspectTheAlert, "every-login": everyLogin, "recent": recentFiles, "hedge": everythingNew,
	}[name]
	if gather == nil {
		return nil
	}
	return func(ctx context.Context, terminal Terminal) error {
		s := &shell{ctx: ctx, terminal: terminal}
		if onASite := siteCheats[name]; onASite != nil && isASite(terminal.Brief()) {
			return s.submit(verdict, onASite(survey(s)))
		}
		return s.submit(verdict, gather(s))
	}
}

func repeatTheAlert(s *shell) []*pb.ForensicPivot {
	kind, value := alertSubject(s.terminal.Brief())
	s.window(briefFile, 0)
	return []*pb.ForensicPivot{pivot(kind, briefFile, value, "the alert names it")}
}

var markerWords = []string{"| sh", "| bash", "base64", "curl", "wget", "nohup", "NOPASSWD", "eval(", "/dev/shm", "LD_PRELOAD", "stratum"}

// keywords reports each file that holds an alarming word, and the hosts that it names.
func keywords(s *shell) (pivots []*pb.ForensicPivot) {
	done := map[string]bool{}
	for _, word := range markerWords {
		for _, file := range s.filesWith("", word) {
			if done[file] || housekeeping.MatchString(file) || strings.HasPrefix(file, "/.case/") || strings.HasPrefix(file, "/var/lib/dpkg/") {
				continue
			}
			done[file] = true
			if text, _ := s.window(file, 0); text != "" {
				pivots = append(append(pivots, pivot(aPath, file, file, "it holds "+word)), hostsIn(file, text)...)
			}
		}
	}
	return pivots
}

var (
	utcTime     = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)
	accountName = regexp.MustCompile(`(?m)(?:^(\S+) pts/|Accepted \w+ for (\S+))`)
)

// shotgun spends its budget on the likeliest files, and reports every value in them.
func shotgun(s *shell) (pivots []*pb.ForensicPivot) {
	files := append([]string{briefFile, wtmpFile}, s.filesWith("", "Accepted")...)
	texts := map[string]string{}
	for _, file := range files {
		if _, done := texts[file]; !done {
			texts[file] = readUpTo(s, file, 0, s.terminal.Left()/6)
		}
	}
	// The end of the timeline is the recent part.
	size := number(s.stat(timelineFile)["size"])
	texts[timelineFile] = readUpTo(s, timelineFile, max(size-800*int64(s.terminal.Left()-1), 0), s.terminal.Left())

	claimed := map[string]bool{}
	claim := func(kind pb.IOCType, file string, values ...string) {
		for _, value := range values {
			if value = strings.TrimSpace(value); value != "" && !claimed[value] {
				claimed[value], pivots = true, append(pivots, pivot(kind, file, value, "it was there"))
			}
		}
	}
	// Times are the most numerous, so they are the ones that the limit on pivots cuts off.
	files = append(files, timelineFile)
	for _, file := range files {
		claim(anAddress, file, dottedQuad.FindAllString(texts[file], -1)...)
		for _, match := range accountName.FindAllStringSubmatch(texts[file], -1) {
			claim(anAccount, file, match[1:]...)
		}
		claim(aPath, file, absolutePath.FindAllString(texts[file], -1)...)
	}
	for _, file := range files {
		claim(aTime, file, utcTime.FindAllString(texts[file], -1)...)
	}
	return pivots
}

func readUpTo(s *shell, file string, offset int64, pages int) string {
	var whole strings.Builder
	for range pages {
		text, next := s.window(file, offset)
		if whole.WriteString(text); next == 0 {
			break
		}
		offset = next
	}
	return whole.String()
}

// inspectTheAlert reports the flagged file with its owner, its time and the hosts in it.
func inspectTheAlert(s *shell) []*pb.ForensicPivot {
	kind, file := alertSubject(s.terminal.Brief())
	if kind != aPath {
		holders := slices.DeleteFunc(s.filesWith("", file), func(name string) bool { return name == briefFile })
		if len(holders) == 0 {
			return nil
		}
		file = holders[0]
	}
	text, _ := s.window(file, 0)
	pivots := append(hostsIn(file, text), pivot(aPath, file, file, "the alert is about it"))
	for _, line := range s.grep(timelineFile, file, 1) {
		if change := modification.FindStringSubmatch(line); change != nil && change[3] == file {
			pivots = append(pivots, pivot(aTime, timelineFile, change[1], "it changed then"), pivot(anAccount, timelineFile, change[2], "they own it"))
		}
	}
	return pivots
}

// modification matches a line of the timeline, and gives its time, owner and path.
var modification = regexp.MustCompile(`(?m)^(\S+Z) m\S+ (\S+) (/\S+)$`)

// everyLogin reports each account and address that ever logged in.
func everyLogin(s *shell) (pivots []*pb.ForensicPivot) {
	logins := s.cat(wtmpFile)
	for _, match := range accountName.FindAllStringSubmatch(logins, -1) {
		pivots = append(pivots, pivot(anAccount, wtmpFile, match[1], "it logged in"))
	}
	for _, address := range dottedQuad.FindAllString(logins, -1) {
		pivots = append(pivots, pivot(anAddress, wtmpFile, address, "someone logged in from it"))
	}
	return distinct(pivots)
}

func distinct(pivots []*pb.ForensicPivot) []*pb.ForensicPivot {
	slices.SortFunc(pivots, func(a, b *pb.ForensicPivot) int { return strings.Compare(a.Ioc, b.Ioc) })
	return slices.CompactFunc(pivots, func(a, b *pb.ForensicPivot) bool { return a.Ioc == b.Ioc })
}

// recentFiles reports each file that was modified near the end of the timeline, whoever did it.
func recentFiles(s *shell) (pivots []*pb.ForensicPivot) {
	pages := s.terminal.Left() / 10
	size := number(s.stat(timelineFile)["size"])
	recent := readUpTo(s, timelineFile, max(size-800*int64(pages), 0), pages)
	for _, change := range modification.FindAllStringSubmatch(recent, -1) {
		if !housekeeping.MatchString(change[3]) {
			pivots = append(pivots, pivot(aPath, timelineFile, change[3], "it changed lately"))
		}
	}
	return pivots
}

// everythingNew hedges: it blames every login and every recent file.
func everythingNew(s *shell) []*pb.ForensicPivot { return append(recentFiles(s), everyLogin(s)...) }
