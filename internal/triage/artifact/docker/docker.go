// Package docker reads the logs of containers: Docker's json-file driver, Kubernetes' CRI files, and what
// docker logs --timestamps prints. A line may be a request, a message of sshd's, or a whole syslog line.
package docker

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// Parser reads the json-file driver's logs.
var Parser = &artifact.Parser{
	Name: "docker_json", Topic: artifact.Web, TimeIs: "Logged",
	Named: func(name string) bool { return strings.HasSuffix(name, "-json.log") },
	Matches: func(head []byte) bool {
		// The first line alone may be longer than the head.
		return len(head) == artifact.HeadSize && strings.HasPrefix(string(head), `{"log":"`) && !strings.Contains(string(head), "\n") ||
			mostly(head, readJSON)
	},
	Parse: func(in *artifact.Input) error { return parse(in, readJSON) },
}

func readJSON(line string) (c chunk, ok bool) {
	var log, stamp string
	whole := scan.Members(line, func(name, value string) {
		switch name {
		case "log":
			log = value
		case "stream":
			c.stream = scan.Text(value)
		case "time":
			stamp = value
		case "attrs":
			c.attributes = value
		}
	})
	c.time, _, ok = scan.CutTime(scan.Text(stamp), time.UTC)
	c.text = scan.Text(log)
	c.partial = !strings.HasSuffix(c.text, "\n")
	return c, ok && whole && log != ""
}
