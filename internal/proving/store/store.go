// Package store keeps episodes, tenants and runs: in memory, in SQLite or in PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// What a store's methods fail with, apart from a context's errors.
var (
	// ErrNotFound is also the answer for what belongs to another tenant.
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("another change was stored first")
	ErrFull     = errors.New("a cap has been reached")
	ErrClosed   = errors.New("it is closed")
	// ErrUnavailable wraps a database's own error. A change may or may not have been stored.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Store is safe for concurrent use. A change is durable, as far as the back end can make it,
// once its method returns. Without authentication the tenant's name is empty.
type Store interface {
	Episodes
	Tenants
	Runs
	// KeepsEpisodes reports whether episodes outside a run outlive the process.
	KeepsEpisodes() bool
	// Ping fails if the store cannot be used now.
	Ping(ctx context.Context) error
	Close() error
}

// Open takes "memory", "sqlite:PATH" or a PostgreSQL URL, and brings the schema up to date.
func Open(ctx context.Context, address string) (Store, error) {
	scheme, path, _ := strings.Cut(address, ":")
	switch {
	case address == "memory":
		return newSplit(func(ctx context.Context) (*connection, error) { return openSQLite(ctx, "") }, nil), nil
	case scheme == "sqlite" && path != "":
		return openNow(ctx, func(ctx context.Context) (*connection, error) { return openSQLite(ctx, strings.TrimPrefix(path, "//")) })
	case scheme == "postgres" || scheme == "postgresql":
		return openNow(ctx, func(ctx context.Context) (*connection, error) { return openPostgres(ctx, address) })
	}
	// The address is not repeated, since it may hold a password.
	return nil, errors.New("a store is memory, sqlite:PATH or postgres://USER@HOST/DATABASE")
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// CheckName says why a tenant or a suite cannot have a name.
func CheckName(kind, name string) error {
	if validName.MatchString(name) {
		return nil
	}
	return fmt.Errorf("a %s's name is 1 to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit; %.80q is not one", kind, name)
}

func openNow(ctx context.Context, open func(context.Context) (*connection, error)) (Store, error) {
	db := newDatabase(open)
	if _, err := db.connect(ctx); err != nil {
		return nil, err
	}
	return db, nil
}

// OpenOrDefault is Open if there is an address. Otherwise it keeps episodes outside a run in
// memory, and the rest in a SQLite file in a folder. Neither is made until it is needed.
func OpenOrDefault(ctx context.Context, address, folder string) (Store, error) {
	if address != "" {
		return Open(ctx, address)
	}
	file := filepath.Join(folder, "postmortem.db")
	open := func(ctx context.Context) (*connection, error) {
		if folder == "" {
			return nil, fmt.Errorf("%w: there is no home folder to keep runs and tokens in; give --data-dir or --store", ErrUnavailable)
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, fmt.Errorf("%w: %w; give --data-dir or --store", ErrUnavailable, err)
		}
		return openSQLite(ctx, file)
	}
	return newSplit(open, func() bool {
		_, err := os.Stat(file)
		return folder != "" && err == nil
	}), nil
}
