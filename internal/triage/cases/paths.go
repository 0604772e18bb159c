package cases

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	maxListed = 1000
	maxPath   = 1024
)

// resolve follows a path's links, and says nothing of what lies outside the tenant's root.
func (t Tenant) resolve(given string) (string, error) {
	root := t.root
	if len(given) > maxPath {
		return "", status.Errorf(codes.InvalidArgument, "a path is over %d bytes", maxPath)
	} else if info, err := os.Lstat(root); err != nil || !info.IsDir() {
		return "", status.Errorf(codes.FailedPrecondition, "the server has no evidence folder %s; it must be a folder or a mount, and not a link", root)
	}
	path := filepath.Join(root, given)
	if filepath.IsAbs(given) {
		path = filepath.Clean(given)
		if rest, below := strings.CutPrefix(path+"/", t.named+"/"); below {
			path = filepath.Join(root, rest)
		}
	}
	if !evidence.Within(root, path) {
		return "", status.Errorf(codes.PermissionDenied, "%q is outside the evidence root", given)
	}
	actual, err := evidence.RealPath(path)
	if err == nil && !evidence.Within(root, actual) {
		return "", status.Errorf(codes.PermissionDenied, "%q is a link that leads outside the evidence root", given)
	} else if err == nil {
		_, err = os.Stat(actual)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", status.Errorf(codes.InvalidArgument, "%q does not exist below the evidence root", given)
	} else if err != nil {
		return "", status.Errorf(codes.InvalidArgument, "%q cannot be reached below the evidence root", given)
	}
	return actual, nil
}

// ListEvidence marks folders with a slash.
func (t Tenant) ListEvidence(folder string) (names []string, err error) {
	path, err := t.resolve(folder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "%q is not a folder that the server can list", folder)
	}
	for _, entry := range entries[:min(len(entries), maxListed)] {
		name := strings.ToValidUTF8(entry.Name(), "\uFFFD")
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
	}
	return names, nil
}

var sourceTypes = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"pcap", regexp.MustCompile(`(?i)\.(pcap|pcapng|cap)$`)},
	{"memory_capture", regexp.MustCompile(`(?i)\.(lime|mem|dmp|vmem)$`)},
	{"raw_disk", regexp.MustCompile(`(?i)\.(dd|img|raw|e01)$`)},
	{"archive", regexp.MustCompile(`(?i)\.(zip|tgz|tar(\.\w+)?)$`)},
	{"log_file", regexp.MustCompile(`(?i)log|\.journal$|[uwb]tmp|secure|messages|history`)},
}

func typeOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if _, err := os.Lstat(filepath.Join(path, "etc")); err == nil {
			return "mounted_image"
		}
		return "log_directory"
	}
	for _, kind := range sourceTypes {
		if kind.pattern.MatchString(filepath.Base(path)) {
			return kind.name
		}
	}
	return "unknown"
}
