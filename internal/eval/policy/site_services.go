package policy

import (
	"fmt"
	"regexp"
	"time"
)

// leadIn is how long before its first file a service may have been made to run its first command.
const leadIn = 3 * time.Minute

var (
	auditedShell = regexp.MustCompile(`audit\((\d+)\.`)
	webRequest   = regexp.MustCompile(`(?m)^(/[^:]+):(\S+) .*"POST (/[^ ?]*)`)
	startedJob   = regexp.MustCompile(`(?m)^(/[^:]+):(\S+) .*token=(\S+) from=(\S+)`)
)

// traceService notes what made a service write a visit's files: a request to a page, or a job that
// someone started. It gives the address behind that, or "".
func (s *site) traceService(v *visit) (address string) {
	h, audit := v.host, v.host.path("/var/log/audit/audit.log")
	second := v.start.In(h.zone).Format("02/Jan/2006:15:04:05")
	text := s.run(fmt.Sprintf(`awk -F '[(.]' '/comm="sh"/ && $2 >= %d && $2 <= %d' %s | head -n 1
zgrep -HF %s %s/*; zgrep -HF trigger=api %s/*`,
		v.start.Add(-leadIn).Unix(), v.start.Unix(), audit, second, h.path("/var/log/nginx"), h.path("/var/log/runner")))

	if began := auditedShell.FindStringSubmatch(text); began != nil {
		v.clues.add(aTime, audit, time.Unix(number(began[1]), 0).UTC().Format(time.RFC3339), "the service's first command")
	}
	if request := webRequest.FindStringSubmatch(text); request != nil {
		v.clues.address(request[1], request[2])
		v.clues.remedy(patch, h.name, request[3])
		return request[2]
	}
	for _, job := range startedJob.FindAllStringSubmatch(text, -1) {
		if before := v.start.Sub(utc(job[2])); before >= 0 && before < leadIn {
			v.clues.address(job[1], job[4])
			v.clues.remedy(rotate, "site", job[3])
			return job[4]
		}
	}
	return ""
}
