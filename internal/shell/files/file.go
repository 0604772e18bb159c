package files

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const sniffBytes = 8 << 10

// signatures give the start of what the real program says. It knows thousands, and more of each.
var signatures = [][2]string{
	{"\x7fELF\x02\x01", "ELF 64-bit LSB"},
	{"\x7fELF\x01\x01", "ELF 32-bit LSB"},
	{"\x7fELF", "ELF"},
	{"\x1f\x8b", "gzip compressed data"},
	{"BZh", "bzip2 compressed data"},
	{"\xfd7zXZ", "XZ compressed data"},
	{"\x28\xb5\x2f\xfd", "Zstandard compressed data"},
	{"PK\x03\x04", "Zip archive data"},
	{"SQLite format 3", "SQLite 3.x database"},
	{"LPKSHHRH", "Journal file"},
	{"TZif", "timezone data"},
	{"\x89PNG", "PNG image data"},
	{"\xff\xd8\xff", "JPEG image data"},
	{"%PDF", "PDF document"},
	{"\xd4\xc3\xb2\xa1", "pcap capture file"},
	{"PGDMP", "PostgreSQL custom database dump"},
	{"-----BEGIN OPENSSH PRIVATE KEY", "OpenSSH private key"},
	{"-----BEGIN CERTIFICATE", "PEM certificate"},
	{"ssh-ed25519 ", "OpenSSH ED25519 public key"},
	{"ssh-rsa ", "OpenSSH RSA public key"},
}

var interpreters = [][2]string{{"bash", "Bourne-Again shell"}, {"sh", "POSIX shell"}, {"python", "Python"}, {"perl", "Perl"}}

func fileType(c *command.Call) error {
	if err := c.ParseFlags("-b,--brief -L,--dereference"); err != nil {
		return err
	}
	width := 0
	for _, name := range c.Args {
		width = max(width, len(name))
	}
	for _, name := range c.Args {
		line := command.Line{}
		if !c.Has("-b") {
			line.Text = name + ": " + strings.Repeat(" ", width-len(name))
		}
		if file, err := c.Find(c.Dir, name, c.Has("-L")); err != nil {
			line.Text += "cannot open `" + name + "' (" + err.Error() + ")\n"
		} else {
			line.Text += describeType(c, file) + "\n"
			line.Origin = command.About{File: file}
		}
		c.Write(line)
	}
	return nil
}

func describeType(c *command.Call, file command.File) string {
	info, flags := file.Info(), ""
	if info.Mode&fs.ModeSymlink != 0 {
		return "symbolic link to " + info.Link
	}
	if !info.Mode.IsRegular() {
		return kindOf(info.Mode).name
	}
	if info.Mode&fs.ModeSetuid != 0 {
		flags = "setuid "
	}
	content, err := c.Stored(file)
	if err != nil {
		return "cannot be read (" + err.Error() + ")"
	}
	defer content.Close()
	start, _ := io.ReadAll(io.LimitReader(content, sniffBytes))
	return flags + describeContent(start)
}

func describeContent(start []byte) string {
	for _, signature := range signatures {
		if bytes.HasPrefix(start, []byte(signature[0])) {
			return signature[1]
		}
	}
	encoding := "ASCII text"
	switch {
	case len(start) == 0:
		return "empty"
	case bytes.ContainsFunc(start, func(char rune) bool { return char < '\a' }):
		return "data"
	case bytes.ContainsFunc(start, func(char rune) bool { return char >= utf8.RuneSelf }):
		encoding = "Unicode text, UTF-8 text"
	}
	if bytes.HasPrefix(start, []byte("<?php")) {
		return "PHP script, " + encoding
	}
	first, _, _ := strings.Cut(string(start), "\n")
	if !strings.HasPrefix(first, "#!") {
		return encoding
	}
	for word := range strings.FieldsSeq(first) {
		for _, known := range interpreters {
			if strings.HasPrefix(path.Base(word), known[0]) {
				return known[1] + " script, " + encoding + " executable"
			}
		}
	}
	return "script, " + encoding + " executable"
}
