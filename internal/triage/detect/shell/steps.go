package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Step is half of an act that takes two commands. Most mean nothing alone.
type Step struct {
	Kind StepKind
	// File is as the command names it, and so may be relative.
	File string
}

// StepKind says what a step does to its file.
type StepKind int

// The kinds of step. The last two have no file.
const (
	CopiesShell StepKind = iota
	SetsSetuid
	PacksSecrets
	// Uploads is by HTTP, FTP or a bare socket, and SendsOverSSH by scp or rsync.
	Uploads
	SendsOverSSH
	Encrypts
	Deletes
	FindsLoginDaemon
	InspectsProcess
)

func (c *call) steps() (steps []Step) {
	add := func(kind StepKind, files []string) {
		for _, file := range files[:min(len(files), maxPaths)] {
			steps = append(steps, Step{kind, path.Clean(file)})
		}
	}
	switch {
	case c.copiesShell():
		add(CopiesShell, c.shellCopies())
	case c.setsSetuid():
		add(SetsSetuid, c.operands())
	case c.packs() && c.namesSecrets():
		add(PacksSecrets, c.packedInto())
	case c.is("scp", "rsync") && sendsFiles(c):
		add(SendsOverSSH, c.sources())
	case uploads(c) || c.is(netcats...) || c.is("cat") && c.feedsNetwork():
		add(Uploads, c.uploaded())
	case c.encrypts():
		add(Encrypts, slices.DeleteFunc(c.plaintexts(), isBackup))
	case c.deletes():
		add(Deletes, c.operands())
	case c.findsLoginDaemon():
		return []Step{{Kind: FindsLoginDaemon}}
	case c.inspectsProcess():
		return []Step{{Kind: InspectsProcess}}
	}
	return steps
}

func (c *call) copiesShell() bool {
	return c.is("cp", "cat", "install") && len(c.targets) > 0 && slices.ContainsFunc(c.sources(), isShellProgram)
}

// shellCopies allows for a destination that is a folder.
func (c *call) shellCopies() []string {
	if len(c.operands()) > 2 && c.is("cp") {
		return slices.DeleteFunc(slices.Clone(c.targets), func(name string) bool { return !isInterpreter(path.Base(name)) })
	}
	sources := c.sources()
	program := sources[slices.IndexFunc(sources, isShellProgram)]
	target := c.targets[len(c.targets)-1]
	return []string{target, path.Join(target, path.Base(program))}
}

func (c *call) namesSecrets() bool {
	return anyMatch(shadowFile, c.sources()) || anyMatch(credentialFile, c.sources())
}

// formField is what comes before and after a file's name in an upload's argument.
var formField = regexp.MustCompile(`^(--(post|upload)-file=|[^@<]*[@<])|;.*$`)

func (c *call) uploaded() []string {
	files := slices.Clone(c.reads)
	for _, source := range c.sources() {
		if !strings.Contains(source, "://") {
			files = append(files, formField.ReplaceAllString(source, ""))
		}
	}
	return files
}
