package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

const (
	episodeColumns = `SELECT e.id, e.task, e.split, e.seed, e.curriculum, e.settings, e.digest, e.rules, e.feedback, e.shell, e.steps, e.journal,
		COALESCE(e.run_id, ''), e.seat, COALESCE(s.world_key, ''), e.abandoned, e.score, e.ended_at IS NULL, `
	fromEpisodes = ` FROM episodes e LEFT JOIN runs r ON r.id = e.run_id LEFT JOIN suites s ON s.tenant = r.tenant AND s.name = r.suite
		WHERE e.tenant = $1 AND `
	selectEpisodes = episodeColumns + `e.actions` + fromEpisodes
	// A step needs the earlier actions only if it is a retry, so long ones are left out.
	selectEpisodesToStep = episodeColumns + `CASE WHEN octet_length(e.actions) <= 8192 THEN e.actions END` + fromEpisodes

	// usualJournalBytes is passed only by an episode with large Tags.
	usualJournalBytes = 16 << 10
)

func scanEpisode(rows *sql.Rows, e *Episode) error {
	var slot Slot
	err := rows.Scan(&e.ID, &e.World.Task, &e.World.Split, &e.World.Seed, &e.World.Curriculum, &e.World.Settings, &e.Digest,
		&e.Options.Rules, &e.Options.Feedback, &e.Options.Shell, &e.Actions.count, &e.Journal,
		&slot.Run, &slot.Position, &slot.WorldKey, &slot.Abandoned, &slot.Score, &slot.Live, &e.Actions.encoded)
	if slot.Run != "" {
		e.Slot = &slot
	}
	return err
}

// oneOf gives a condition and its arguments, which follow the tenant. The list is padded to a
// power of two, so that few statements are prepared.
func oneOf(column, tenant string, values []string) (condition string, args []any) {
	var places []string
	for args = []any{tenant}; len(places) < len(values) || len(places)&(len(places)-1) != 0; {
		args = append(args, lookupKey(values[min(len(places), len(values)-1)]))
		places = append(places, "$"+strconv.Itoa(len(args)))
	}
	return column + " IN (" + strings.Join(places, ",") + ")", args
}

func (d *database) Load(ctx context.Context, tenant string, ids []string, fresh bool) ([]Episode, error) {
	episodes, wanted := make([]Episode, len(ids)), []string(nil)
	for i, id := range ids {
		if !fresh {
			episodes[i] = d.recent.get(tenant, id)
		}
		if episodes[i].ID == "" {
			wanted = append(wanted, id)
		}
	}
	if wanted == nil {
		return episodes, nil
	}
	condition, args := oneOf("e.id", tenant, wanted)
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	var refusal error
	rows, err := c.read(ctx, selectEpisodesToStep+condition, args...)
	found, err := scanAll(rows, err, func(rows *sql.Rows, e *Episode) error {
		if err := scanEpisode(rows, e); err != nil {
			return err
		}
		if e.Actions.count > 0 && len(e.Actions.encoded) == 0 {
			e.Actions.fetch = d.actionsOf(tenant, e.ID)
		}
		// Twice, since restoring a state copies the journal.
		refusal = inflight.FromContext(ctx).GrowTemporarily(2 * max(len(e.Journal)-usualJournalBytes, 0))
		return refusal
	})
	byID := make(map[string]*Episode, len(found))
	for i := range found {
		byID[found[i].ID] = &found[i]
	}
	for i, id := range ids {
		if stored := byID[id]; stored != nil {
			episodes[i] = *stored
		}
	}
	return episodes, cmp.Or(refusal, failure(err))
}

func (d *database) actionsOf(tenant, id string) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		return queryOne(ctx, d, scanValue[[]byte], `SELECT actions FROM episodes WHERE tenant = $1 AND id = $2`, tenant, id)
	}
}

func (d *database) Apply(ctx context.Context, tenant string, maxLive int, changes []*Change) error {
	c, err := d.connect(ctx)
	if err != nil {
		return err
	}
	admitted, release, err := d.admit(ctx, tenant, maxLive, changes)
	defer release()
	if err != nil {
		return err
	}
	var written []string
	if len(admitted) > 0 {
		if written, err = d.stateOf(tenant).writes.write(ctx, c, tenant, admitted); err != nil {
			return d.noteWrite(err)
		}
	}

	for _, change := range changes {
		_, took := slices.BinarySearch(written, change.Episode.ID)
		switch {
		case took:
			d.recent.note(tenant, change)
		case change.Kind == Create:
			if err := d.findEarlier(ctx, tenant, change); err != nil {
				return err
			}
		case change.Kind == Close:
			change.Memo = d.recent.get(tenant, change.Episode.ID).Memo
			d.recent.forget(change.Episode.ID)
		default:
			change.Err = ErrConflict
			d.recent.forget(change.Episode.ID)
		}
	}
	return nil
}

// admit leaves out the creations for which there is no room.
func (d *database) admit(ctx context.Context, tenant string, maxLive int, changes []*Change) (_ []*Change, release func(), _ error) {
	creations := 0
	for _, change := range changes {
		if change.Kind == Create {
			creations++
		}
	}
	room, release, err := d.reserve(ctx, tenant, maxLive, creations)
	return slices.DeleteFunc(slices.Clone(changes), func(change *Change) bool {
		if change.Kind == Create {
			room--
			return room < 0
		}
		return false
	}), release, err
}

// findEarlier settles a creation that was not stored: it is a retry, or else there was no room.
func (d *database) findEarlier(ctx context.Context, tenant string, change *Change) error {
	change.Err = ErrFull
	if change.RequestID == "" {
		return nil
	}
	earlier, err := d.madeBy(ctx, tenant, hashed(change.RequestID))
	if err == nil {
		change.Episode, change.Err = earlier, nil
	} else if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (d *database) madeBy(ctx context.Context, tenant, requestHash string) (Episode, error) {
	return queryOne(ctx, d, scanEpisode, selectEpisodes+`e.request_id = $2`, tenant, requestHash)
}

// abandon is completed by a condition on live episodes. The first argument is the time.
const abandon = `UPDATE episodes SET ended_at = $1, abandoned = TRUE WHERE ended_at IS NULL AND run_id IS NOT NULL AND `

func (d *database) Expire(ctx context.Context, idle, old time.Time) error {
	if _, err := d.exec(ctx, abandon+`used_at < $2`, now(), idle.UnixMicro()); err != nil {
		return err
	}
	// In slices, so that a backlog holds no lock for long.
	for condition, before := range map[string]time.Time{`ended_at IS NULL AND used_at < $1`: idle, `ended_at < $1`: old} {
		for more := true; more; {
			var err error
			matching := `run_id IS NULL AND ` + condition
			more, err = d.exec(ctx, `DELETE FROM episodes WHERE `+matching+` AND id IN (SELECT id FROM episodes WHERE `+matching+` LIMIT 5000)`, before.UnixMicro())
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *database) SetDefault(ctx context.Context, owner, id string) error {
	return d.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE episodes SET ended_at = $1 WHERE ended_at IS NULL AND id <> $2
			AND id = (SELECT episode_id FROM default_episodes WHERE owner = $3 AND played)`, now(), id, owner)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO default_episodes (owner, episode_id, played) VALUES ($1, $2, FALSE)
				ON CONFLICT (owner) DO UPDATE SET episode_id = excluded.episode_id, played = FALSE
				WHERE default_episodes.episode_id <> excluded.episode_id`, owner, id)
		}
		return err
	})
}

func (d *database) Default(ctx context.Context, owner string, toPlay bool) (string, error) {
	if toPlay {
		if _, err := d.exec(ctx, `UPDATE default_episodes SET played = TRUE WHERE owner = $1 AND NOT played`, owner); err != nil {
			return "", err
		}
	}
	return queryOne(ctx, d, scanValue[string], `SELECT e.id FROM default_episodes d JOIN episodes e ON e.id = d.episode_id WHERE d.owner = $1`, owner)
}
