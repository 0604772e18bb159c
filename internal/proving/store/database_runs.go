package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

const suiteColumns = `s.name, s.tasks, s.worlds, s.split, s.max_attempts, s.shell, s.settings,
	s.world_key, s.attempts, s.created_at, s.closed_at IS NOT NULL`

// words scans a list that is stored with spaces between.
type words []string

func (w *words) Scan(value any) error {
	text, _ := value.(string)
	*w = strings.Fields(text)
	return nil
}

func (s *Suite) fields() []any {
	return []any{
		&s.Name, (*words)(&s.Tasks), &s.Worlds, &s.Split, &s.MaxAttempts, &s.Shell, &s.Settings,
		&s.WorldKey, &s.Attempts, (*microseconds)(&s.Created), &s.Closed,
	}
}

func scanSuite(rows *sql.Rows, s *Suite) error { return rows.Scan(s.fields()...) }

func (d *database) CreateSuite(ctx context.Context, tenant string, s Suite) (Suite, error) {
	_, err := d.exec(ctx, `INSERT INTO suites (tenant, name, tasks, worlds, split, max_attempts, shell, settings, world_key, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
		tenant, s.Name, strings.Join(s.Tasks, " "), s.Worlds, string(s.Split), s.MaxAttempts, s.Shell, string(s.Settings), newWorldKey(), now())
	if err != nil {
		return Suite{}, err
	}
	return d.GetSuite(ctx, tenant, s.Name)
}

func (d *database) GetSuite(ctx context.Context, tenant, name string) (Suite, error) {
	return queryOne(ctx, d, scanSuite, `SELECT `+suiteColumns+` FROM suites s WHERE s.tenant = $1 AND s.name = $2`, tenant, lookupKey(name))
}

func (d *database) ListSuites(ctx context.Context, tenant, after string, limit int) ([]Suite, error) {
	return queryAll(ctx, d, scanSuite, `SELECT `+suiteColumns+` FROM suites s WHERE s.tenant = $1 AND s.name > $2 ORDER BY s.name LIMIT $3`,
		tenant, lookupKey(after), limit)
}

func (d *database) CloseSuite(ctx context.Context, tenant, name string) error {
	return d.transact(ctx, func(tx *sql.Tx) error {
		err := foundIf(changed(ctx, tx, `UPDATE suites SET closed_at = COALESCE(closed_at, $1) WHERE tenant = $2 AND name = $3`, now(), tenant, lookupKey(name)))
		if err == nil {
			_, err = endRuns(ctx, tx, `tenant = $2 AND suite = $3`, tenant, name)
		}
		return err
	})
}

// endRuns updates the runs first, which waits for any episode that is being added to them.
func endRuns(ctx context.Context, tx *sql.Tx, condition, tenant, key string) (found bool, err error) {
	args := []any{now(), tenant, lookupKey(key)}
	if found, err = changed(ctx, tx, `UPDATE runs SET ended_at = COALESCE(ended_at, $1) WHERE `+condition, args...); err == nil {
		_, err = changed(ctx, tx, abandon+`run_id IN (SELECT id FROM runs WHERE `+condition+`)`, args...)
	}
	return found, err
}

func (d *database) EndRun(ctx context.Context, tenant, id string) error {
	return d.transact(ctx, func(tx *sql.Tx) error { return foundIf(endRuns(ctx, tx, `tenant = $2 AND id = $3`, tenant, id)) })
}

const selectRuns = `
	SELECT r.id, r.policy, r.created_at, r.taken, r.ended_at IS NOT NULL,
		(SELECT COUNT(*) FROM episodes e WHERE e.tenant = r.tenant AND e.run_id = r.id AND e.ended_at IS NULL), ` + suiteColumns + `
	FROM runs r JOIN suites s ON s.tenant = r.tenant AND s.name = r.suite WHERE r.tenant = $1 AND `

func scanRun(rows *sql.Rows, r *Run) error {
	return rows.Scan(append([]any{&r.ID, &r.Policy, (*microseconds)(&r.Created), &r.Taken, &r.Ended, &r.Live}, r.Suite.fields()...)...)
}

func (d *database) CreateRun(ctx context.Context, tenant, suite, policy, requestID string) (Run, error) {
	// Ids sort by age, which is what a list pages by.
	id := fmt.Sprintf("run-%013x%s", now(), strings.ToLower(rand.Text()[:8]))
	request := hashed(cmp.Or(requestID, id))
	err := d.transact(ctx, func(tx *sql.Tx) error {
		allowed, err := changed(ctx, tx, `UPDATE suites SET attempts = attempts + 1
			WHERE tenant = $1 AND name = $2 AND attempts < max_attempts AND closed_at IS NULL`, tenant, lookupKey(suite))
		if allowed {
			allowed, err = changed(ctx, tx, `INSERT INTO runs (id, tenant, suite, policy, request_id, created_at)
				VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, id, tenant, suite, policy, request, now())
		}
		return foundIf(allowed, err)
	})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Run{}, err
	}
	run, err := queryOne(ctx, d, scanRun, selectRuns+`r.request_id = $2`, tenant, request)
	if !errors.Is(err, ErrNotFound) {
		return run, err
	}
	refusing, err := d.GetSuite(ctx, tenant, suite)
	if refusing.Closed {
		return Run{}, ErrClosed
	}
	return Run{}, cmp.Or(err, ErrFull)
}

func (d *database) GetRun(ctx context.Context, tenant, id string) (Run, error) {
	return queryOne(ctx, d, scanRun, selectRuns+`r.id = $2`, tenant, lookupKey(id))
}

func (d *database) ListRuns(ctx context.Context, tenant, suite, after string, limit int) ([]Run, error) {
	const afterEveryID = "s"
	return queryAll(ctx, d, scanRun, selectRuns+`($2 = '' OR r.suite = $2) AND r.id < $3 ORDER BY r.id DESC LIMIT $4`,
		tenant, lookupKey(suite), lookupKey(cmp.Or(after, afterEveryID)), limit)
}

// runRequest keeps these request ids apart from those of plain resets, which must not reach a run's episode.
// Stores already hold ids with this prefix, so it cannot change.
func runRequest(requestID string) string { return "seat:" + hashed(requestID) }

func (d *database) CreateRunEpisode(ctx context.Context, tenant string, maxLive int, e Episode, requestID string) error {
	room, release, err := d.reserve(ctx, tenant, maxLive, 1)
	defer release()
	if room == 0 {
		return cmp.Or(err, ErrFull)
	}
	return d.transact(ctx, func(tx *sql.Tx) error {
		created, err := changed(ctx, tx, `UPDATE runs SET taken = taken + 1 WHERE tenant = $1 AND id = $2 AND taken = $3 AND ended_at IS NULL`,
			tenant, e.Slot.Run, e.Slot.Position)
		if created {
			created, err = changed(ctx, tx, insertEpisode, e.row(tenant, runRequest(cmp.Or(requestID, e.ID)), now())...)
		}
		if err == nil && !created {
			return ErrConflict
		}
		return err
	})
}

const insertEpisode = `INSERT INTO episodes (id, tenant, request_id, task, split, seed, curriculum, digest, rules, feedback, shell, used_at, run_id, seat, settings)
	VALUES ($1, $2, NULLIF($3, ''), $4, $5, $6, $7, $8, $9, $10, $11, $12, NULLIF($13, ''), $14, $15) ON CONFLICT DO NOTHING`

func (e *Episode) row(tenant, requestHash string, now int64) []any {
	slot := cmp.Or(e.Slot, new(Slot))
	return []any{
		e.ID, tenant, requestHash, e.World.Task, string(e.World.Split), e.World.Seed, string(e.World.Curriculum), e.Digest,
		int(e.Options.Rules), int(e.Options.Feedback), e.Options.Shell, now, slot.Run, slot.Position, string(e.World.Settings),
	}
}

func (d *database) FindRunEpisode(ctx context.Context, tenant, requestID string) (Episode, error) {
	return d.madeBy(ctx, tenant, runRequest(requestID))
}

func (d *database) ListRunEpisodes(ctx context.Context, tenant, run string, after, limit int) ([]Episode, error) {
	return queryAll(ctx, d, scanEpisode, selectEpisodes+`e.run_id = $2 AND e.seat > $3 ORDER BY e.seat LIMIT $4`, tenant, lookupKey(run), after, limit)
}

func (d *database) Totals(ctx context.Context, tenant, run string) (map[string]Totals, error) {
	byTask := map[string]Totals{}
	scan := func(rows *sql.Rows, t *Totals) error {
		var task string
		err := rows.Scan(&task, &t.Graded, &t.Sum, &t.SumOfSquares)
		byTask[task] = *t
		return err
	}
	_, err := queryAll(ctx, d, scan, `SELECT task, COUNT(*), CAST(SUM(score) AS BIGINT), CAST(SUM(score * score) AS BIGINT)
		FROM episodes WHERE tenant = $1 AND run_id = $2 AND ended_at IS NOT NULL AND NOT abandoned GROUP BY task`, tenant, lookupKey(run))
	return byTask, err
}
