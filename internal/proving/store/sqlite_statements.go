package store

import (
	"context"
	"database/sql"
	"sync"
)

// sqliteStatements keeps the statements of steps prepared, since SQLite takes longer to compile one than to run it.
type sqliteStatements struct {
	db *sql.DB
	// byText holds a *sql.Stmt for each.
	byText sync.Map
}

// get must not be called in a transaction, which has the only connection.
func (s *sqliteStatements) get(ctx context.Context, text string) (*sql.Stmt, error) {
	if statement, known := s.byText.Load(text); known {
		return statement.(*sql.Stmt), nil
	}
	statement, err := s.db.PrepareContext(ctx, text) //nolint:sqlclosecheck // it lasts as long as the database
	if err == nil {
		s.byText.Store(text, statement)
	}
	return statement, err
}

func (s *sqliteStatements) read(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := s.get(ctx, query) //nolint:sqlclosecheck // as above
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (s *sqliteStatements) write(ctx context.Context, tenant string, now int64, changes []*Change) (written []string, err error) {
	statements, args := make([]*sql.Stmt, len(changes)), make([][]any, len(changes))
	for i, change := range changes {
		var text string
		text, args[i] = sqliteChange(tenant, now, change)
		if statements[i], err = s.get(ctx, text); err != nil {
			return nil, err
		}
	}
	err = transact(ctx, s.db, func(tx *sql.Tx) error {
		for i, change := range changes {
			took, err := changedRows(tx.StmtContext(ctx, statements[i]).ExecContext(ctx, args[i]...)) //nolint:sqlclosecheck // the transaction does
			if err != nil {
				return err
			}
			if took && change.Kind != Close {
				written = append(written, change.Episode.ID)
			}
		}
		return nil
	})
	return written, err
}

const appendOne = `UPDATE episodes SET steps = steps + 1, actions = CAST(actions || $1 AS BLOB),
	journal = CAST(journal || COALESCE($2, x'') AS BLOB), used_at = $3, ended_at = CASE WHEN $4 THEN $3 END, score = $5
	WHERE id = $6 AND tenant = $7 AND steps = $8 AND NOT abandoned`

func sqliteChange(tenant string, now int64, c *Change) (statement string, args []any) {
	e := &c.Episode
	switch {
	case c.Kind == Create:
		return insertEpisode, e.row(tenant, hashed(c.RequestID), now)
	case c.Kind == Append:
		return appendOne, []any{encodeAction(&c.Action), c.Journal, now, c.Finished, c.Score, e.ID, tenant, e.Actions.Len()}
	case inRun(e.ID):
		return abandon + `id = $2 AND tenant = $3`, []any{now, e.ID, tenant}
	}
	return `DELETE FROM episodes WHERE id = $1 AND tenant = $2 AND run_id IS NULL`, []any{e.ID, tenant}
}
