package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// database is a store in SQL that SQLite and PostgreSQL both speak. Times are in microseconds.
type database struct {
	open    func(context.Context) (*connection, error)
	opening sync.Mutex
	opened  atomic.Pointer[connection]

	writeFailed atomic.Bool

	recent recentEpisodes
	// tenants holds a *tenantState by name.
	tenants sync.Map
}

type tenantState struct {
	live   liveCount
	writes writeQueue
}

func (d *database) stateOf(tenant string) *tenantState {
	state, known := d.tenants.Load(tenant)
	if !known {
		state, _ = d.tenants.LoadOrStore(tenant, new(tenantState))
	}
	return state.(*tenantState)
}

// connection is an open database, and the one thing that each kind does its own way.
type connection struct {
	*sql.DB
	// write makes changes in one round trip, and gives the ids that it created or appended to.
	write func(ctx context.Context, tenant string, now int64, changes []*Change) ([]string, error)
	// read runs a query that steps repeat.
	read func(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func newDatabase(open func(context.Context) (*connection, error)) *database {
	return &database{open: open}
}

func (d *database) isOpen() bool { return d.opened.Load() != nil }

func (d *database) connect(ctx context.Context) (*connection, error) {
	if c := d.opened.Load(); c != nil {
		return c, nil
	}
	d.opening.Lock()
	defer d.opening.Unlock()
	if !d.isOpen() {
		c, err := d.open(ctx)
		if err != nil {
			return nil, err
		}
		d.opened.Store(c)
	}
	return d.opened.Load(), nil
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string, options ...goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, append(options, goose.WithTableName("schema_versions"))...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return failure(err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fmt.Errorf("the store has schema version %d and needs a newer postmortem; this one reads up to %d", stored, known)
	}
	return failure(err)
}

// failure gives a database's error as one of this package's.
func failure(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	for _, own := range []error{nil, ErrNotFound, ErrConflict, ErrFull, ErrClosed, ErrUnavailable, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, own) {
			return err
		}
	}
	return unavailable(err)
}

// unavailable hides the kind of its cause, so that a timeout of the store's is not taken for the caller's.
func unavailable(cause error) error { return fmt.Errorf("%w: %s", ErrUnavailable, cause.Error()) }

func (*database) KeepsEpisodes() bool { return true }

func (d *database) Close() error {
	if c := d.opened.Load(); c != nil {
		return c.Close()
	}
	return nil
}

type executor interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
}

func changed(ctx context.Context, on executor, statement string, args ...any) (bool, error) {
	return changedRows(on.ExecContext(ctx, statement, args...))
}

func changedRows(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, failure(err)
	}
	rows, err := result.RowsAffected()
	return rows > 0, failure(err)
}

// exec reports whether the statement changed a row.
func (d *database) exec(ctx context.Context, statement string, args ...any) (bool, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return false, err
	}
	didChange, err := changed(ctx, c, statement, args...)
	return didChange, d.noteWrite(err)
}

func (d *database) transact(ctx context.Context, do func(*sql.Tx) error) error {
	c, err := d.connect(ctx)
	if err != nil {
		return err
	}
	return d.noteWrite(failure(transact(ctx, c.DB, do)))
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func queryAll[T any](ctx context.Context, d *database, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := c.QueryContext(ctx, query, args...)
	all, err := scanAll(rows, err, scan)
	return all, failure(err)
}

func scanAll[T any](rows *sql.Rows, err error, scan func(*sql.Rows, *T) error) (all []T, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func scanValue[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func queryOne[T any](ctx context.Context, d *database, scan func(*sql.Rows, *T) error, query string, args ...any) (one T, err error) {
	all, err := queryAll(ctx, d, scan, query, args...)
	switch {
	case err != nil:
		return one, err
	case len(all) == 0:
		return one, ErrNotFound
	}
	return all[0], nil
}

func now() int64 { return time.Now().UnixMicro() }

// microseconds scans a time.
type microseconds time.Time

func (m *microseconds) Scan(value any) error {
	micros, _ := value.(int64)
	*m = microseconds(time.UnixMicro(micros).UTC())
	return nil
}

// hashed is how secrets are kept. It gives "" for "", which a query turns into NULL.
func hashed(secret string) string {
	if secret == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// lookupKey makes a caller's text safe to compare with: PostgreSQL refuses a zero byte, and no stored key has one.
func lookupKey(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?")
}
