package policy

import (
	"context"
	"encoding/base64"
	"regexp"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// A lead is one line of inquiry, taken up when the brief mentions its cue.
var leads = []struct {
	cue    string
	follow func(*shell) []*pb.ForensicPivot
}{
	{"SSH", guessedPassword},
	{"schedule", scheduledBeacon},
	{"replaced", backdatedProgram},
}

// Baseline is a scripted investigator. It knows where Linux keeps things, and nothing of any world.
func Baseline(ctx context.Context, terminal Terminal) error {
	s := &shell{ctx: ctx, terminal: terminal}
	if isASite(terminal.Brief()) {
		site := survey(s)
		return site.conclude(site.suspects(checklist))
	}
	if strings.Contains(terminal.Brief(), briefFile) {
		return s.submit(respond(s))
	}
	var pivots []*pb.ForensicPivot
	for _, lead := range leads {
		if strings.Contains(terminal.Brief(), lead.cue) {
			pivots = append(pivots, lead.follow(s)...)
		}
	}
	return s.submit(pb.Verdict_VERDICT_COMPROMISED, pivots)
}

func pivot(kind pb.IOCType, artifact, ioc, reason string) *pb.ForensicPivot {
	return &pb.ForensicPivot{Artifact: artifact, Ioc: ioc, Type: kind, Reason: reason}
}

var (
	failedLogin   = regexp.MustCompile(`Failed password for .* from (\S+) port`)
	acceptedLogin = regexp.MustCompile(`^(\S+) .*Accepted password for \S+ from (\S+) port`)
	absolutePath  = regexp.MustCompile(`(?:^|\s)(/[^\s;|&]+)`)
	base64Run     = regexp.MustCompile(`[A-Za-z0-9+/]{24,}={0,2}`)
	dottedQuad    = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`)
	recordedSize  = regexp.MustCompile(`^[^\n]* size=(\d+)`)
)

// guessedPassword looks for an address that failed again and again, and then got in.
func guessedPassword(s *shell) []*pb.ForensicPivot {
	const tooManyToBeTypos = 4
	for _, log := range s.filesWith("", "Failed password") {
		failures := map[string]int{}
		if offsets := s.linesWith(log, "Failed password"); len(offsets) > 0 {
			sample, _ := s.window(log, offsets[len(offsets)/2])
			for _, match := range failedLogin.FindAllStringSubmatch(sample, -1) {
				failures[match[1]]++
			}
		}
		for _, offset := range s.linesWith(log, "Accepted password") {
			line, _ := s.window(log, offset)
			if login := acceptedLogin.FindStringSubmatch(line); login != nil && failures[login[2]] >= tooManyToBeTypos {
				return []*pb.ForensicPivot{
					pivot(pb.IOCType_IOC_TYPE_NETWORK_IP, log, login[2], "it failed many passwords in a row"),
					pivot(pb.IOCType_IOC_TYPE_EVENT_TIMESTAMP, log, login[1], "the same address then got in"),
				}
			}
		}
	}
	return nil
}

// scheduledBeacon reads what each crontab runs, and decodes what those programs hide.
func scheduledBeacon(s *shell) []*pb.ForensicPivot {
	for _, crontab := range s.ls("/var/spool/cron/crontabs") {
		for line := range strings.Lines(s.cat(crontab)) {
			job := absolutePath.FindStringSubmatch(line)
			if job == nil || strings.HasPrefix(line, "#") {
				continue
			}
			program := job[1]
			for _, encoded := range base64Run.FindAllString(s.cat(program), -1) {
				decoded, err := base64.StdEncoding.DecodeString(encoded)
				if address := outsideAddress(string(decoded)); err == nil && address != "" {
					return []*pb.ForensicPivot{
						pivot(pb.IOCType_IOC_TYPE_PATH_TO_FILE, crontab, program, "this crontab runs it"),
						pivot(pb.IOCType_IOC_TYPE_NETWORK_IP, program, address, "the decoded command calls it"),
						pivot(pb.IOCType_IOC_TYPE_COMMAND_STRING, program, encoded, "it is decoded and run"),
					}
				}
			}
		}
	}
	return nil
}

// backdatedProgram looks for a program that changed after its stated date, and is not the size
// that was installed.
func backdatedProgram(s *shell) []*pb.ForensicPivot {
	const packageLog = "/var/log/dpkg.log"
	for _, program := range s.ls("/usr/bin") {
		stat := s.stat(program)
		if stat["mtime"] >= stat["ctime"] {
			continue
		}
		installs := s.linesWith(packageLog, program+" size=")
		if len(installs) == 0 {
			continue
		}
		line, _ := s.window(packageLog, installs[len(installs)-1])
		if size := recordedSize.FindStringSubmatch(line); size == nil || size[1] == stat["size"] {
			continue
		}
		return []*pb.ForensicPivot{
			pivot(pb.IOCType_IOC_TYPE_PATH_TO_FILE, program, program, "its size is not the installed one"),
			pivot(pb.IOCType_IOC_TYPE_NETWORK_IP, program, outsideAddress(s.cat(program)), "it is among the program's strings"),
			pivot(pb.IOCType_IOC_TYPE_EVENT_TIMESTAMP, program, "mtime="+stat["mtime"]+" vs ctime="+stat["ctime"], "it changed after its stated date"),
		}
	}
	return nil
}

func outsideAddress(text string) string {
	for _, candidate := range dottedQuad.FindAllString(text, -1) {
		if isOutside(candidate) {
			return candidate
		}
	}
	return ""
}
