// Package scope turns the paths that a caller names into files of the evidence. It looks only at the
// evidence's index, so nothing on the analyst's machine is consulted.
package scope

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	maxLinks = 40
	maxParts = 256
)

// Refusal is an attempt to change something or to leave the evidence, as against a mistake.
type Refusal struct{ reason string }

func (r *Refusal) Error() string { return r.reason }

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Refused reports whether an error is a Refusal.
func Refused(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}

// ErrMissing marks a path that is in scope and names nothing.
var ErrMissing = errors.New("no such file in the evidence")

// Scope is the evidence that one call looks at.
type Scope struct {
	set   *evidence.Set
	Hosts []*evidence.Host
}

// New narrows the evidence to the host of that name, or with none takes all of it.
func New(set *evidence.Set, host string) (Scope, error) {
	if host == "" {
		return Scope{set, set.Hosts}, nil
	}
	if found := set.Host(host); found != nil {
		return Scope{set, []*evidence.Host{found}}, nil
	}
	return Scope{set, set.Hosts}, fmt.Errorf("there is no host %q; the hosts are %q", host, names(set.Hosts))
}

func names(hosts []*evidence.Host) (all []string) {
	for _, host := range hosts {
		all = append(all, host.Name)
	}
	return all
}

// Stat finds a file, following every link.
func (s Scope) Stat(name string) (*evidence.File, error) { return s.find(name, true) }

// Lstat finds a file, following links in its folders only.
func (s Scope) Lstat(name string) (*evidence.File, error) { return s.find(name, false) }

// Image is Stat for a disk image, whose own path otherwise names the folder of what it holds.
func (s Scope) Image(name string) (*evidence.File, error) {
	loose, _ := s.loosePath(name)
	if i := slices.IndexFunc(s.set.Containers, func(f *evidence.File) bool { return f.Path == loose }); i >= 0 {
		return s.set.Containers[i], nil
	}
	return s.Stat(name)
}

// Follow finds what a link points to. Any other file is itself.
func (s Scope) Follow(file *evidence.File) (*evidence.File, error) {
	if file.Mode&fs.ModeSymlink == 0 {
		return file, nil
	}
	return (&walk{Scope: s}).link(file)
}

func (s Scope) find(name string, followLast bool) (*evidence.File, error) {
	var onHosts []*evidence.Host
	var found *evidence.File
	var problems []error
	for _, host := range s.Hosts {
		if host.Root == "" {
			continue
		}
		file, err := (&walk{Scope: s}).from(host, "/", name, followLast)
		if top := topOf(name); errors.Is(err, ErrMissing) && path.IsAbs(name) && host.Lstat(top) == nil {
			err = Refuse("it is outside the evidence, which has no %s", top)
		}
		if err == nil {
			found, onHosts = file, append(onHosts, host)
		} else {
			problems = append(problems, err)
		}
	}
	if len(onHosts) > 1 {
		return nil, fmt.Errorf("%s is on several hosts; give one of %q as host", name, names(onHosts))
	} else if found != nil {
		return found, nil
	}
	var err error
	switch loose, inSource := s.loosePath(name); {
	case inSource:
		found, err = (&walk{Scope: s}).from(nil, "", loose, followLast)
	case len(problems) > 0:
		// What is in scope on one host is no attempt to leave.
		err = problems[max(0, slices.IndexFunc(problems, func(err error) bool { return !Refused(err) }))]
	case path.IsAbs(name):
		err = Refuse("it is outside the evidence, which is loose files with paths such as %s", s.set.Sources[0].Name)
	default:
		for _, source := range s.set.Sources {
			if found, err = (&walk{Scope: s}).from(nil, "", source.Name+"/"+name, followLast); !errors.Is(err, ErrMissing) {
				break
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return found, nil
}

func topOf(name string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(name), "/"), "/")
	return "/" + top
}

// loosePath recognises a path that starts with a source's name, or with its place on the analyst's machine.
func (s Scope) loosePath(name string) (string, bool) {
	for _, source := range s.set.Sources {
		for _, start := range []string{filepath.ToSlash(source.Path), source.Name} {
			if rest, ok := strings.CutPrefix(strings.TrimPrefix(name, "./"), start); ok && (rest == "" || rest[0] == '/') {
				return source.Name + rest, true
			}
		}
	}
	return "", false
}

// walk resolves one path. Unlike a chroot, it refuses a way out instead of folding it back in.
type walk struct {
	Scope
	links int
}

// from walks on from a folder, which is loose while host is nil.
func (w *walk) from(host *evidence.Host, at, rest string, followLast bool) (*evidence.File, error) {
	if strings.Count(at, "/")+strings.Count(rest, "/") > maxParts {
		return nil, fmt.Errorf("a path of over %d parts", maxParts)
	}
	for rest != "" {
		var part string
		var slash bool
		part, rest, slash = strings.Cut(rest, "/")
		if part == ".." && (at == "/" || slices.ContainsFunc(w.set.Sources, func(s evidence.Source) bool { return s.Name == at })) {
			return nil, Refuse("its .. climbs out of the evidence")
		}
		at = path.Join(at, part)
		if i := slices.IndexFunc(w.Hosts, func(h *evidence.Host) bool { return h.Root == at }); i >= 0 && !w.staysLoose(at, rest) {
			host, at = w.Hosts[i], "/"
		}
		if file := w.entry(host, at); file != nil && file.Mode&fs.ModeSymlink != 0 && (slash || followLast) {
			target, err := w.link(file)
			if err != nil {
				return nil, err
			}
			host, at = hostOf(target), target.Path
		}
	}
	if file := w.entry(host, at); file != nil {
		return file, nil
	}
	return nil, ErrMissing
}

// staysLoose reports whether a path below a host's root leads to a loose file, such as a collector's output.
func (w *walk) staysLoose(root, rest string) bool {
	if rest == "" || slices.Contains(strings.Split(rest, "/"), "..") {
		return false
	}
	return w.entry(nil, path.Join(root, rest)) != nil
}

func hostOf(file *evidence.File) *evidence.Host {
	if file.Loose() {
		return nil
	}
	return file.Host
}

func (w *walk) entry(host *evidence.Host, name string) *evidence.File {
	if host != nil {
		return host.Lstat(name)
	}
	for _, host := range w.Hosts {
		if file := host.Lstat(name); file != nil {
			return file
		}
	}
	return nil
}

func (w *walk) link(link *evidence.File) (target *evidence.File, err error) {
	if w.links++; w.links > maxLinks {
		return nil, errors.New("too many levels of symbolic links")
	}
	if !path.IsAbs(link.Link) {
		return w.from(hostOf(link), path.Dir(link.Path), link.Link, true)
	}
	if err = ErrMissing; !link.Loose() {
		target, err = w.from(link.Host, "/", link.Link, true)
	} else if loose, inSource := w.loosePath(link.Link); inSource {
		target, err = w.from(nil, "", loose, true)
	}
	if errors.Is(err, ErrMissing) {
		return nil, Refuse("the link %s points to %s, which is outside the evidence", link.Path, link.Link)
	}
	return target, err
}
