package live

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// LinksParser reads ls -l of the links under /proc/PID: a process's program, its folder and its sockets.
var LinksParser = &artifact.Parser{
	Name: "proc_links", Topic: artifact.Live,
	Placed: func(name string) bool { return savedPID(name) != 0 && path.Base(name) == "fd.txt" },
	Matches: func(head []byte) bool {
		return hasHeader(head, procHeading.MatchString) || artifact.Mostly(head, func(line string) bool {
			groups := listedLink.FindStringSubmatch(line)
			return groups != nil && groups[1] != ""
		})
	},
	Parse: parseLinks,
}

// StatusParser reads a saved /proc/PID/status.
var StatusParser = &artifact.Parser{
	Name: "proc_status", Topic: artifact.Live,
	Matches: statusStart.Match,
	Parse:   parseStatus,
}

// EnvironmentParser reads a saved /proc/PID/environ. It keeps only what loads a library, since the rest may hold secrets.
var EnvironmentParser = &artifact.Parser{
	Name: "proc_environ", Topic: artifact.Live,
	Placed:  func(name string) bool { return savedPID(name) != 0 && path.Base(name) == "environ.txt" },
	Matches: never,
	Parse:   parseEnvironment,
}

// HiddenParser reads UAC's list of the pids that /proc has and ps did not show.
var HiddenParser = &artifact.Parser{
	Name: "hidden_pids", Topic: artifact.Live,
	Placed:  func(name string) bool { return path.Base(name) == "hidden_pids_for_ps_command.txt" },
	Matches: never,
	Parse:   parseHidden,
}

// MountsParser reads a list of mounts for those that cover a process's folder in /proc.
var MountsParser = &artifact.Parser{
	Name: "mounts", Topic: artifact.Live,
	Placed:  listOfMounts.MatchString,
	Matches: never,
	Parse:   parseMounts,
}

var (
	savedUnderPID = regexp.MustCompile(`/proc/(\d+)/[^/]+$`)
	procHeading   = regexp.MustCompile(`^/proc/(\d+)(?:/fd)?/?:$`)
	listedLink    = regexp.MustCompile(`^l[-rwx]{9}.*? '?(?:/proc/(\d+)/(?:fd/)?)?(exe|cwd|root|\d+)'?(?: -> (.*))?$`)
	socketLink    = regexp.MustCompile(`^socket:\[(\d+)\]$`)
	statusStart   = regexp.MustCompile(`^\x{feff}?Name:\t.*\n(?:.*\n){1,5}Pid:\t\d`)
	listOfMounts  = regexp.MustCompile(`/(proc/1/mounts\.txt|storage/mount\.txt|filesys/mount_-l)$`)
	mountOverPID  = regexp.MustCompile(`^\S+ (?:on )?/proc/(\d+) `)
)

// savedPID is that of the process in whose folder a collector saved a file, or 0.
func savedPID(name string) int {
	if groups := savedUnderPID.FindStringSubmatch(name); groups != nil {
		return number(groups[1])
	}
	return 0
}

func parseLinks(in *artifact.Input) error {
	pid := savedPID(in.File.Path)
	return in.Lines(func(line artifact.Line) bool {
		if line.Text[0] != 'l' {
			if heading := procHeading.FindStringSubmatch(line.Text); heading != nil {
				pid = number(heading[1])
			}
			return in.PassOver(line)
		}
		r := linkRecord(line, pid)
		return r == nil || in.Emit(r)
	})
}

// linkRecord is nil for a line that is no link, or one that tells nothing. The pid is for a line that does not give its own.
func linkRecord(line artifact.Line, pid int) *artifact.Record {
	link := listedLink.FindStringSubmatch(line.Text)
	if link == nil || link[3] == "" { // a kernel thread's exe leads nowhere
		return nil
	}
	r := newDetail(line, cmp.Or(number(link[1]), pid))
	if r.PID == 0 || !readLink(r, link[2], unquoted(link[3])) {
		return nil
	}
	return r
}

// unquoted takes off the quotes that ls puts round a name on a terminal.
func unquoted(name string) string {
	if len(name) > 1 && name[0] == '\'' && name[len(name)-1] == '\'' {
		return name[1 : len(name)-1]
	}
	return name
}

// readLink reports whether a link is one that tells something.
func readLink(r *artifact.Record, name, target string) bool {
	switch name {
	case "exe":
		SetProgram(r, target)
	case "cwd":
		r.Process.Folder = strings.TrimSuffix(target, deletedSuffix)
	default:
		socket := socketLink.FindStringSubmatch(target)
		if socket == nil {
			return false
		}
		addNumber(r, artifact.DescriptorField, name)
		addNumber(r, artifact.InodeField, socket[1])
	}
	return true
}

const deletedSuffix = " (deleted)"

// setAside is the ending that dpkg or rpm gives a file before it removes it.
var setAside = regexp.MustCompile(`(\.dpkg-(new|tmp)|;[\da-f]{8})$`)

// SetProgram gives a record of a process the target of its exe link, as the kernel words it.
func SetProgram(r *artifact.Record, target string) {
	program, deleted := strings.CutSuffix(target, deletedSuffix)
	if deleted {
		program = setAside.ReplaceAllString(program, "")
		addField(r, artifact.DeletedField, true)
	}
	r.Name, r.Process.Program = program, program
}

// parseStatus makes one record, which runs from the name to the accounts.
func parseStatus(in *artifact.Input) error {
	var r *artifact.Record
	return in.Lines(func(line artifact.Line) bool {
		name, value, _ := strings.Cut(line.Text, ":\t")
		switch {
		case name == "Name":
			r = newDetail(line, 0)
			r.Program = value
		case r == nil:
		case name == "Pid":
			r.PID = number(value)
		case name == "PPid":
			r.Process.ParentPID = number(value)
		case name == "Uid":
			realUID, rest := cutWord(value)
			r.Process.Account = realUID
			r.As, _ = cutWord(rest)
			r.Length = line.End() - r.Offset
			return in.Emit(r)
		}
		return in.PassOver(line)
	})
}

func parseEnvironment(in *artifact.Input) error {
	pid := savedPID(in.File.Path)
	err := in.Lines(func(line artifact.Line) bool {
		name, value, _ := strings.Cut(line.Text, "=")
		if name != "LD_PRELOAD" && name != "LD_AUDIT" || value == "" {
			return true
		}
		r := newDetail(line, pid)
		addField(r, artifact.PreloadField, value)
		return in.Emit(r)
	})
	in.Zeros = nil // the kernel ends each variable with one
	return err
}

func parseHidden(in *artifact.Input) error {
	return in.Lines(func(line artifact.Line) bool {
		r := newDetail(line, number(strings.TrimSpace(line.Text)))
		if r.PID == 0 {
			in.Skip(line.Offset, "a line that is not a pid")
			return true
		}
		addField(r, artifact.HiddenField, artifact.HiddenFromPs)
		return in.Emit(r)
	})
}

func parseMounts(in *artifact.Input) error {
	return in.Lines(func(line artifact.Line) bool {
		groups := mountOverPID.FindStringSubmatch(line.Text)
		if groups == nil {
			return true
		}
		r := newDetail(line, number(groups[1]))
		addField(r, artifact.HiddenField, artifact.HiddenByMount)
		return in.Emit(r)
	})
}

var (
	unitInCgroup      = regexp.MustCompile(`/([^/,;:]+\.(?:service|scope))`)
	containerInCgroup = regexp.MustCompile(`(?:docker|libpod|crio|containerd|kubepods[^,;]*)[-/]([\da-f]{12,64})\b|/lxc(?:\.payload)?[./]([\w.-]+)`)
)

// readCgroup finds the innermost unit, and the container, in the paths of a process's control groups.
func readCgroup(paths string) (unit, container string) {
	for _, groups := range unitInCgroup.FindAllStringSubmatch(paths, -1) {
		unit = groups[1]
	}
	if groups := containerInCgroup.FindStringSubmatch(paths); groups != nil {
		container = groups[1] + groups[2]
	}
	return unit, container
}
