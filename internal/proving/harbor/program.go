package harbor

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

const commandPackage = "github.com/postmortem/postmortem/cmd/postmortem"

var (
	imageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$`)
	// The verifier's image is Debian, so a program that is not static must use its C library.
	debianLoaders = []string{"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"}
)

// Program says where a verifier's container gets postmortem from. One of its fields is set.
type Program struct {
	// Binary is a file, which is put in each task.
	Binary string
	// Image holds /postmortem, as an image built from this project's Dockerfile does.
	Image string
}

// Check says why the program could not run in a verifier's container.
func (p Program) Check() error {
	if p.Image != "" {
		if !imageName.MatchString(p.Image) {
			return fmt.Errorf("%.80q is not the name of an image", p.Image)
		}
		return nil
	}
	build, err := buildinfo.ReadFile(p.Binary)
	if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
		return err
	}
	if err != nil || build.Path != commandPackage {
		return fmt.Errorf("%s is not a build of postmortem", p.Binary)
	}
	if system := buildSetting(build, "GOOS"); system != "linux" {
		return fmt.Errorf("%s is built for %s, and the verifier runs on Linux", p.Binary, system)
	}
	loader, err := loaderOf(p.Binary)
	if err == nil && loader != "" && !slices.Contains(debianLoaders, loader) {
		return fmt.Errorf("%s needs %s, which the verifier's image lacks", p.Binary, loader)
	}
	return err
}

// Platform names what Binary runs on, such as linux/arm64. It is empty for an image.
func (p Program) Platform() string {
	build, err := buildinfo.ReadFile(p.Binary)
	if err != nil {
		return ""
	}
	return buildSetting(build, "GOOS") + "/" + buildSetting(build, "GOARCH")
}

func buildSetting(build *buildinfo.BuildInfo, name string) string {
	for _, setting := range build.Settings {
		if setting.Key == name {
			return setting.Value
		}
	}
	return ""
}

// loaderOf gives "" for a static program.
func loaderOf(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

// installer puts one binary in many tasks. Harbor refuses a symbolic link that leaves a task, so it uses hard links.
type installer struct {
	binary string
	// lastCopy is the export's own, so that a change to a task never reaches the user's binary.
	lastCopy string
}

func (i *installer) install(path string) error {
	if i.lastCopy != "" && os.Link(i.lastCopy, path) == nil {
		return nil
	}
	source, err := os.Open(i.binary)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, programMode)
	if err != nil {
		return err
	}
	i.lastCopy = path
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
