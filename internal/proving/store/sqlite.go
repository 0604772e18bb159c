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
	return &connection{db, func(ctx context.Context, tenant string, now int64, changes []*Change) (written []string, err error) {
		err = transact(ctx, db, func(tx *sql.Tx) error {
			for _, change := range changes {
				took, err := writeSQLite(ctx, tx, tenant, now, change)
				if err != nil {
					return err
				}
				if took {
					written = append(written, change.Episode.ID)
				}
			}
			return nil
		})
		return written, err
	}}, nil
}

func writeSQLite(ctx context.Context, tx *sql.Tx, tenant string, now int64, c *Change) (bool, error) {
	e := &c.Episode
	switch {
	case c.Kind == Create:
		return changed(ctx, tx, insertEpisode, e.row(tenant, hashed(c.RequestID), now)...)
	case c.Kind == Append:
		return changed(ctx, tx, `UPDATE episodes SET steps = steps + 1, actions = CAST(actions || $1 AS BLOB),
			journal = CAST(journal || COALESCE($2, x'') AS BLOB), used_at = $3, ended_at = CASE WHEN $4 THEN $3 END, score = $5
			WHERE id = $6 AND tenant = $7 AND steps = $8 AND NOT abandoned`,
			encodeAction(&c.Action), c.Journal, now, c.Finished, c.Score, e.ID, tenant, e.Actions.Len())
	case inRun(e.ID):
		_, err := changed(ctx, tx, abandon+`id = $2 AND tenant = $3`, now, e.ID, tenant)
		return false, err
	}
	_, err := changed(ctx, tx, `DELETE FROM episodes WHERE id = $1 AND tenant = $2 AND run_id IS NULL`, e.ID, tenant)
	return false, err
}
