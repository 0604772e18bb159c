package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// openSQLite takes an empty path for a database in memory.
func openSQLite(ctx context.Context, path string) (*connection, error) {
	source := ":memory:"
	if path != "" {
		// It holds world keys, so it is for its owner alone.
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err == nil {
			err = file.Close()
		}
		if err != nil {
			return nil, failure(err)
		}
		source = "file:" + url.PathEscape(path) + "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, failure(err)
	}
	// SQLite has one writer anyway, and callers queue more fairly here than on its lock.
	db.SetMaxOpenConns(1)
	// Another process may be setting up the same new file, and SQLite has no lock for that.
	for try := range 4 {
		time.Sleep(time.Duration(try) * 50 * time.Millisecond)
		if err = migrate(ctx, db, goose.DialectSQLite3, "sqlite"); !errors.Is(err, ErrUnavailable) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	prepared := &sqliteStatements{db: db}
	return &connection{db, prepared.write, prepared.read}, nil
}
