package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"strings"
)

func (d *database) CreateToken(ctx context.Context, tenant string, role Role, label string) (string, error) {
	// The id is part of the secret, so whoever finds a leaked token can tell which to revoke.
	id := strings.ToLower(rand.Text()[:10])
	secret := "pm_" + id + "_" + rand.Text()
	return secret, d.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO tenants (name, world_key) VALUES ($1, $2) ON CONFLICT DO NOTHING`, tenant, newWorldKey())
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO tokens (id, hash, tenant, role, label, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
				id, hashed(secret), tenant, string(role), label, now())
		}
		return err
	})
}

func newWorldKey() string { return rand.Text() + rand.Text() }

const (
	holderColumns = `k.id, k.tenant, k.label, k.role, k.created_at, k.revoked_at IS NOT NULL`
	tenantColumns = `t.name, t.world_key, t.max_episodes, t.rate`
)

func (k *Token) fields() []any {
	return []any{&k.ID, &k.Tenant, &k.Label, &k.Role, (*microseconds)(&k.Created), &k.Revoked}
}

func (t *Tenant) fields() []any { return []any{&t.Name, &t.WorldKey, &t.MaxEpisodes, &t.Rate} }

func (d *database) Authenticate(ctx context.Context, secret string) (token Token, _ Tenant, _ error) {
	scan := func(rows *sql.Rows, tenant *Tenant) error {
		return rows.Scan(append(token.fields(), tenant.fields()...)...)
	}
	tenant, err := queryOne(ctx, d, scan, `SELECT `+holderColumns+`, `+tenantColumns+`
		FROM tokens k JOIN tenants t ON t.name = k.tenant WHERE k.hash = $1 AND k.revoked_at IS NULL`, hashed(secret))
	return token, tenant, err
}

func foundIf(found bool, err error) error {
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

func (d *database) RevokeToken(ctx context.Context, id string) error {
	return foundIf(d.exec(ctx, `UPDATE tokens SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2`, now(), lookupKey(id)))
}

func (d *database) ListTokens(ctx context.Context) ([]Token, error) {
	scan := func(rows *sql.Rows, token *Token) error { return rows.Scan(token.fields()...) }
	return queryAll(ctx, d, scan, `SELECT `+holderColumns+` FROM tokens k ORDER BY k.created_at, k.id`)
}

func (d *database) SetLimits(ctx context.Context, tenant string, maxEpisodes, rate int) error {
	return foundIf(d.exec(ctx, `UPDATE tenants SET max_episodes = $1, rate = $2 WHERE name = $3`, maxEpisodes, rate, lookupKey(tenant)))
}

func (d *database) ListTenants(ctx context.Context) ([]Tenant, error) {
	scan := func(rows *sql.Rows, tenant *Tenant) error { return rows.Scan(tenant.fields()...) }
	return queryAll(ctx, d, scan, `SELECT `+tenantColumns+` FROM tenants t ORDER BY t.name`)
}
