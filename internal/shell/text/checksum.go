package text

import (
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// checksum makes md5sum or one of its kin.
func checksum(newHash func() hash.Hash) command.Program {
	return func(c *command.Call) error {
		if err := c.ParseFlags("-c,--check -b,--binary -t,--text --quiet --status --ignore-missing --strict -w,--warn"); err != nil {
			return err
		}
		if c.Has("-c") {
			for list := range c.Inputs(c.Args) {
				checkList(c, list, newHash)
			}
			return nil
		}
		gap := "  "
		if c.Has("-b") {
			gap = " *"
		}
		for _, name := range operands(c) {
			digest, origin, err := digestOf(c, name, newHash())
			if err != nil {
				c.Errorf("%s: %v", name, err)
				continue
			}
			if strings.ContainsAny(name, "\\\n\r") {
				digest, name = `\`+digest, escapeName.Replace(name)
			}
			c.Write(command.Line{Text: digest + gap + name + "\n", Origin: origin})
		}
		return nil
	}
}

var (
	escapeName   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescapeName = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// digestOf hashes a file as it is stored. A pipe is hashed masked, since it may hold a part of a
// secret that is short enough to guess.
func digestOf(c *command.Call, name string, sum hash.Hash) (string, command.Origin, error) {
	c.Spend(command.StepCost)
	if name == "-" || strings.HasPrefix(name, "/dev/fd/") || name == "/dev/stdin" || name == "/dev/null" {
		reader, err := c.Open(name)
		if err != nil {
			return "", nil, err
		}
		for line := range reader.Lines() {
			c.Spend(4 * len(line.Text))
			_, _ = io.WriteString(sum, line.Text)
		}
		return hex.EncodeToString(sum.Sum(nil)), nil, nil
	}
	file, err := c.Stat(name)
	if err != nil {
		return "", nil, err
	}
	digest, err := storedDigest(c, file, sum)
	return digest, command.About{File: file, Digest: digest}, err
}

func storedDigest(c *command.Call, file command.File, sum hash.Hash) (string, error) {
	content, err := c.Stored(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	_, err = io.CopyBuffer(sum, content, make([]byte, 4<<10))
	return hex.EncodeToString(sum.Sum(nil)), err
}

// parseChecksumLine reads a line that md5sum wrote.
func parseChecksumLine(line string, digits int) (digest, name string, ok bool) {
	line, escaped := strings.CutPrefix(strings.TrimLeft(line, " \t"), `\`)
	if span(line, isHex) != digits || len(line) < digits+2 || !isBlank(line[digits]) {
		return "", "", false
	}
	name = line[digits+1:]
	if len(name) > 1 && (name[0] == ' ' || name[0] == '*') {
		name = name[1:]
	}
	if escaped {
		name = unescapeName.Replace(name)
	}
	return strings.ToLower(line[:digits]), name, true
}

// checkList is md5sum -c for one list.
func checkList(c *command.Call, list *command.Reader, newHash func() hash.Hash) {
	var listed, malformed, unread, wrong, right int
	silent := c.Has("--status")
	for line := range wholeLines(c, list.Next) {
		body := strings.TrimSuffix(line.Body(), "\r")
		if body == "" || body[0] == '#' {
			continue
		}
		sum := newHash()
		want, name, ok := parseChecksumLine(body, 2*sum.Size())
		if !ok {
			malformed++
			continue
		}
		listed++
		digest, origin, err := digestOf(c, name, sum)
		verdict := "OK"
		switch {
		case errors.Is(err, command.ErrMissing) && c.Has("--ignore-missing"):
			continue
		case err != nil:
			c.Errorf("%s: %v", name, err)
			unread++
			verdict, origin = "FAILED open or read", line.Origin
		case digest != want:
			wrong++
			verdict = "FAILED"
		default:
			right++
		}
		if !silent && (verdict != "OK" || !c.Has("--quiet")) {
			c.Write(command.Line{Text: name + ": " + verdict + "\n", Origin: origin})
		}
	}
	if listed == 0 {
		c.Errorf("%s: no properly formatted checksum lines found", list.Name)
		return
	}
	if !silent {
		warn(c, malformed, "line is", "lines are", "improperly formatted")
		warn(c, unread, "listed file", "listed files", "could not be read")
		warn(c, wrong, "computed checksum", "computed checksums", "did NOT match")
	}
	if right == 0 && c.Has("--ignore-missing") && !silent {
		c.Errorf("%s: no file was verified", list.Name)
	}
	if wrong > 0 || right == 0 || malformed > 0 && c.Has("--strict") {
		c.Status = 1
	}
}

func warn(c *command.Call, count int, one, several, problem string) {
	subject := several
	if count == 1 {
		subject = one
	}
	if count > 0 {
		c.Stderr(command.Line{Text: fmt.Sprintf("%s: WARNING: %d %s %s\n", c.Name, count, subject, problem)})
	}
}
