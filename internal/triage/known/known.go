// Package known reads the analyst's file of what is known to be good, and of dismissed findings.
package known

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Kind is what an entry is about.
type Kind string

// The kinds.
const (
	Account   Kind = "account"
	Address   Kind = "address"
	Key       Kind = "key"
	Path      Kind = "path"
	Hash      Kind = "hash"
	Dismissal Kind = "dismissal"
	// Baseline is for what a known-good host has too. No file has such an entry.
	Baseline Kind = "baseline"
)

// Entry is one thing that the analyst vouches for.
type Entry struct {
	Kind          Kind
	Value, Reason string
	Line          int

	// ranges are an Address's own, or those that an Account's logins must come from.
	ranges []netip.Prefix
}

// File is a known-good file. The zero value has no entries.
type File struct {
	Name, SHA256 string
	// Entries are in the file's order.
	Entries []*Entry

	byKind map[Kind][]*Entry
	// exact has the keys, hashes and dismissals.
	exact map[exactKey]*Entry
}

type exactKey struct {
	kind        Kind
	rule, value string
}

// Has reports whether there is an entry of a kind.
func (f *File) Has(kind Kind) bool { return len(f.byKind[kind]) > 0 }

func (f *File) first(kind Kind, matches func(*Entry) bool) *Entry {
	if i := slices.IndexFunc(f.byKind[kind], matches); i >= 0 {
		return f.byKind[kind][i]
	}
	return nil
}

// Account returns the entry for an account, or nil.
func (f *File) Account(name string) *Entry {
	return f.first(Account, func(e *Entry) bool { return e.Value == name })
}

// Login returns the entry for an account that allows it a source, or nil.
func (f *File) Login(user, source string) *Entry {
	return f.first(Account, func(e *Entry) bool { return e.Value == user && (e.ranges == nil || e.holds(source)) })
}

// Address returns the entry that holds an address, or nil.
func (f *File) Address(address string) *Entry {
	return f.first(Address, func(e *Entry) bool { return e.holds(address) })
}

func (e *Entry) holds(text string) bool {
	address, err := netip.ParseAddr(text)
	address = address.Unmap().WithZone("")
	return err == nil && slices.ContainsFunc(e.ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Key returns the entry for a fingerprint as sshd logs it, or nil.
func (f *File) Key(fingerprint string) *Entry {
	return f.exact[exactKey{kind: Key, value: fingerprint}]
}

// Hash returns the entry for a SHA-256, or nil.
func (f *File) Hash(digest string) *Entry { return f.exact[exactKey{kind: Hash, value: digest}] }

// Path returns the entry whose pattern matches a path on a host, or nil.
func (f *File) Path(name string) *Entry {
	return f.first(Path, func(e *Entry) bool { return doublestar.MatchUnvalidated(e.Value, name) })
}

// Dismissed returns the entry that dismisses a finding by its fingerprint, or nil.
func (f *File) Dismissed(fingerprint string) *Entry {
	return f.exact[exactKey{kind: Dismissal, value: fingerprint}]
}

// DismissedValue returns the entry that dismisses a rule's findings about a value, or nil.
func (f *File) DismissedValue(rule, value string) *Entry {
	return f.exact[exactKey{Dismissal, rule, value}]
}

func isHex(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}
