package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// defaultConnections is per replica. The URL's pool_max_conns overrides it.
const defaultConnections = 8

func openPostgres(ctx context.Context, address string) (*connection, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The cause quotes the URL, and masks a password only where it can find one.
		return nil, errors.New("the store's URL cannot be read; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	db := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A plan made while a table was small would go on scanning it once it is large.
		_, err := conn.Exec(ctx, `SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off`)
		return err
	}))
	db.SetMaxOpenConns(max(int(config.MaxConns), 2)) // a migration holds one for its lock
	db.SetMaxIdleConns(int(config.MaxConns))

	// Replicas that start together take turns.
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err == nil {
		err = migrate(ctx, db, goose.DialectPostgres, "postgres", goose.WithSessionLocker(locker))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &connection{db, func(ctx context.Context, tenant string, now int64, changes []*Change) ([]string, error) {
		return writePostgres(ctx, db, tenant, now, changes)
	}, db.QueryContext}, nil // pgx keeps its statements prepared
}

// columns holds one kind of change, an array per field.
type columns struct {
	ids, requests, tasks, splits, curricula, settings, digests []string
	seeds, rules, feedback, steps, scores                      []int64
	actions, journals                                          [][]byte
	shell, finished                                            []bool
}

const (
	createMany = `created AS (
		INSERT INTO episodes (id, tenant, request_id, task, split, seed, curriculum, settings, digest, rules, feedback, shell, used_at)
		SELECT id, @tenant, NULLIF(request, ''), task, split, seed, curriculum, settings, digest, rules, feedback, shell, @now
		FROM unnest(@new_ids::text[], @requests::text[], @tasks::text[], @splits::text[], @seeds::bigint[], @curricula::text[], @settings::text[],
			@digests::text[], @rules::bigint[], @feedback::bigint[], @shell::boolean[])
			AS n(id, request, task, split, seed, curriculum, settings, digest, rules, feedback, shell)
		ON CONFLICT DO NOTHING RETURNING id)`
	// The tenant is compared in a way that no index serves, so that rows are found by id.
	appendMany = `appended AS (
		UPDATE episodes e SET steps = e.steps + 1, actions = e.actions || n.action, journal = e.journal || COALESCE(n.journal, ''), used_at = @now,
			ended_at = CASE WHEN n.finished THEN @now::bigint END, score = n.score
		FROM unnest(@ids::text[], @steps::bigint[], @actions::bytea[], @journals::bytea[], @finished::boolean[], @scores::bigint[])
			AS n(id, steps, action, journal, finished, score)
		WHERE e.id = n.id AND e.tenant || '' = @tenant AND e.steps = n.steps AND NOT e.abandoned RETURNING e.id)`
	closeMany = `deleted AS (DELETE FROM episodes WHERE id = ANY(@closed::text[]) AND tenant || '' = @tenant AND run_id IS NULL),
		abandoned AS (UPDATE episodes SET ended_at = @now, abandoned = TRUE
			WHERE id = ANY(@closed::text[]) AND tenant || '' = @tenant AND run_id IS NOT NULL AND ended_at IS NULL)`
)

// writePostgres sends one statement, with a part for each kind of change that there is.
func writePostgres(ctx context.Context, db *sql.DB, tenant string, now int64, changes []*Change) ([]string, error) {
	var created, appended, closed columns
	for _, change := range changes {
		switch e := &change.Episode; change.Kind {
		case Create:
			c := &created
			c.ids, c.requests, c.digests = append(c.ids, e.ID), append(c.requests, hashed(change.RequestID)), append(c.digests, e.Digest)
			c.tasks, c.splits = append(c.tasks, e.World.Task), append(c.splits, string(e.World.Split))
			c.seeds, c.curricula = append(c.seeds, e.World.Seed), append(c.curricula, string(e.World.Curriculum))
			c.rules, c.feedback = append(c.rules, int64(e.Options.Rules)), append(c.feedback, int64(e.Options.Feedback))
			c.settings = append(c.settings, string(e.World.Settings))
			c.shell = append(c.shell, e.Options.Shell)
		case Append:
			a := &appended
			a.ids, a.steps = append(a.ids, e.ID), append(a.steps, int64(e.Actions.Len()))
			a.actions, a.journals = append(a.actions, encodeAction(&change.Action)), append(a.journals, change.Journal)
			a.finished, a.scores = append(a.finished, change.Finished), append(a.scores, change.Score)
		case Close:
			closed.ids = append(closed.ids, lookupKey(e.ID))
		}
	}
	parts, results := []string(nil), `SELECT '' WHERE FALSE`
	if created.ids != nil {
		parts, results = append(parts, createMany), results+` UNION ALL SELECT id FROM created`
	}
	if appended.ids != nil {
		parts, results = append(parts, appendMany), results+` UNION ALL SELECT id FROM appended`
	}
	if closed.ids != nil {
		parts = append(parts, closeMany)
	}
	rows, err := db.QueryContext(ctx, `WITH `+strings.Join(parts, ", ")+` `+results, pgx.NamedArgs{
		"tenant": tenant, "now": now, "closed": closed.ids,
		"new_ids": created.ids, "requests": created.requests, "tasks": created.tasks, "splits": created.splits, "seeds": created.seeds,
		"curricula": created.curricula, "settings": created.settings, "digests": created.digests,
		"rules": created.rules, "feedback": created.feedback, "shell": created.shell,
		"ids": appended.ids, "steps": appended.steps, "actions": appended.actions, "journals": appended.journals,
		"finished": appended.finished, "scores": appended.scores,
	})
	return scanAll(rows, err, scanValue[string])
}
