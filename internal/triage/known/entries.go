package known

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go4.org/netipx"
	"golang.org/x/crypto/ssh"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// section is one of the file's lists.
type section struct {
	kind Kind
	// keys are those of an entry, beside its reason. The first holds its value.
	keys []string
	read func(*parser, *Entry, fields) error
	// isCompared is set if its entries are tried one by one.
	isCompared bool
}

var sections = map[string]section{
	"accounts":  {Account, []string{"name", "from"}, (*parser).readAccount, true},
	"addresses": {Address, []string{"address"}, (*parser).readAddress, true},
	"paths":     {Path, []string{"path"}, (*parser).readPath, true},
	"keys":      {Key, []string{"key"}, (*parser).readKey, false},
	"hashes":    {Hash, []string{"sha256"}, (*parser).readHash, false},
	"dismissed": {Dismissal, []string{"fingerprint", "rule", "value"}, (*parser).readDismissal, false},
}

func (*parser) readAccount(e *Entry, given fields) (err error) {
	e.Value = given["name"]
	if given["from"] != "" {
		e.ranges, err = parseRanges(given["from"])
	}
	return err
}

func (*parser) readAddress(e *Entry, given fields) (err error) {
	e.Value = given["address"]
	e.ranges, err = parseRanges(e.Value)
	return err
}

func parseRanges(text string) ([]netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap().WithZone("")
		return []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}, nil
	}
	if span, err := netipx.ParseIPRange(strings.ReplaceAll(text, " ", "")); err == nil {
		return span.Prefixes(), nil
	}
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%q is not an address, a network such as 192.0.2.0/24, or a range such as 192.0.2.1-192.0.2.9", text)
	case prefix.Bits() == 0:
		return nil, fmt.Errorf("%s is every address there is", text)
	}
	return []netip.Prefix{prefix.Masked()}, nil
}

func (*parser) readPath(e *Entry, given fields) error {
	e.Value = given["path"]
	switch {
	case !strings.HasPrefix(e.Value, "/"):
		return fmt.Errorf("the path %q does not start with /", e.Value)
	case strings.HasSuffix(e.Value, "/"):
		return fmt.Errorf("the path %q names a folder; write %s** for all that is in it", e.Value, e.Value)
	case !doublestar.ValidatePattern(e.Value):
		return fmt.Errorf("the pattern %q has a bracket that is not closed, or ends in a backslash", e.Value)
	}
	return nil
}

func (p *parser) readKey(e *Entry, given fields) error {
	e.Value = strings.TrimSuffix(given["key"], "=")
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(given["key"])); err == nil {
		e.Value = ssh.FingerprintSHA256(public)
	}
	encoded, isFingerprint := strings.CutPrefix(e.Value, "SHA256:")
	if digest, err := base64.RawStdEncoding.DecodeString(encoded); !isFingerprint || err != nil || len(digest) != 32 {
		return errors.New("the key is neither a public key nor a fingerprint as ssh-keygen -l prints it (SHA256:...)")
	}
	return p.index(e, "", e.Value)
}

func (p *parser) readHash(e *Entry, given fields) error {
	e.Value = strings.ToLower(given["sha256"])
	if !isHex(e.Value, 64) {
		return fmt.Errorf("%q is not a SHA-256, which has 64 hexadecimal digits", given["sha256"])
	}
	return p.index(e, "", e.Value)
}

func (p *parser) readDismissal(e *Entry, given fields) error {
	fingerprint, rule, value := strings.ToLower(given["fingerprint"]), given["rule"], given["value"]
	byFingerprint := fingerprint != "" && rule == "" && value == ""
	byValue := fingerprint == "" && rule != "" && value != ""
	switch {
	case byFingerprint && !isHex(fingerprint, finding.FingerprintLength):
		return fmt.Errorf("%q is not a fingerprint, which has %d hexadecimal digits; ids such as F-001 change between runs", given["fingerprint"], finding.FingerprintLength)
	case byFingerprint:
		e.Value = fingerprint
		return p.index(e, "", fingerprint)
	case !byValue:
		return errors.New("a dismissal has either a fingerprint, or a rule and a value")
	case !slices.Contains(p.rules, rule):
		return fmt.Errorf("there is no rule named %q", rule)
	}
	e.Value = rule + " " + value
	return p.index(e, rule, value)
}

func (p *parser) index(e *Entry, rule, value string) error {
	key := exactKey{e.Kind, rule, value}
	if earlier := p.file.exact[key]; earlier != nil {
		return fmt.Errorf("it repeats the entry at line %d", earlier.Line)
	}
	p.file.exact[key] = e
	return nil
}
