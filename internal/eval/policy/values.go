package policy

import (
	"encoding/base64"
	"encoding/hex"
	"net/netip"
	"regexp"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Where the workstation and Linux keep things.
const (
	briefFile    = "/.case/brief.txt"
	timelineFile = "/.case/timeline.txt"
	wtmpFile     = "/var/log/wtmp"
)

const (
	anAddress = pb.IOCType_IOC_TYPE_NETWORK_IP
	aDomain   = pb.IOCType_IOC_TYPE_DOMAIN_NAME
	anAccount = pb.IOCType_IOC_TYPE_USER_ACCOUNT
	aTime     = pb.IOCType_IOC_TYPE_EVENT_TIMESTAMP
	aPath     = pb.IOCType_IOC_TYPE_PATH_TO_FILE
)

var (
	hostInURL = regexp.MustCompile(`(?:://|@|HostName |server=)([a-z][a-z0-9-]*(?:\.[a-z][a-z0-9-]*)+)`)
	alertLine = regexp.MustCompile(`Alert: .* (\S+)\n`)
)

// alertSubject gives the path, address or name that an alert ends in.
func alertSubject(brief string) (kind pb.IOCType, value string) {
	match := alertLine.FindStringSubmatch(brief)
	switch {
	case match == nil:
		return aPath, ""
	case strings.HasPrefix(match[1], "/"):
		return aPath, match[1]
	case dottedQuad.MatchString(match[1]):
		return anAddress, match[1]
	}
	return aDomain, match[1]
}

// hostsIn gives a pivot for each other host that a file's text names, in the clear or encoded.
func hostsIn(file, text string) (pivots []*pb.ForensicPivot) {
	text = withDecoded(text)
	for _, candidate := range dottedQuad.FindAllString(text, -1) {
		if address, err := netip.ParseAddr(candidate); err == nil && address.IsGlobalUnicast() {
			pivots = append(pivots, pivot(anAddress, file, candidate, "the file names it"))
		}
	}
	for _, match := range hostInURL.FindAllStringSubmatch(text, -1) {
		pivots = append(pivots, pivot(aDomain, file, match[1], "the file names it"))
	}
	return pivots
}

// bareName matches a host's name outside a URL. The endings keep it from matching a file's.
var bareName = regexp.MustCompile(`\b[a-z][a-z0-9-]+\.(?:example(?:\.(?:com|net|org))?|test|internal)\b`)

func namesIn(file, text string) (pivots []*pb.ForensicPivot) {
	for _, name := range bareName.FindAllString(text, -1) {
		pivots = append(pivots, pivot(aDomain, file, name, "the file names it"))
	}
	return pivots
}

// withDecoded adds to a text what its runs of base64 and hexadecimal say.
func withDecoded(text string) string {
	for _, run := range base64Run.FindAllString(text, -1) {
		fromBase64, _ := base64.StdEncoding.DecodeString(run)
		fromHex, _ := hex.DecodeString(run)
		text += "\n" + string(fromBase64) + "\n" + string(fromHex)
	}
	return text
}

func isOutside(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsGlobalUnicast() && !address.IsPrivate()
}
