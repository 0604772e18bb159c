-- +goose Up
-- Times are microseconds from the Unix epoch.
CREATE TABLE tenants (
    name         TEXT PRIMARY KEY,
    world_key    TEXT NOT NULL,
    max_episodes BIGINT NOT NULL DEFAULT 0,
    rate         BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    tenant     TEXT NOT NULL REFERENCES tenants (name),
    role       TEXT NOT NULL,
    label      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE suites (
    tenant       TEXT NOT NULL,
    name         TEXT NOT NULL,
    tasks        TEXT NOT NULL,
    worlds       BIGINT NOT NULL,
    split        TEXT NOT NULL,
    world_key    TEXT NOT NULL,
    max_attempts BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    created_at   BIGINT NOT NULL,
    closed_at    BIGINT,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    suite      TEXT NOT NULL,
    policy     TEXT NOT NULL,
    request_id TEXT NOT NULL,
    taken      BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    ended_at   BIGINT,
    UNIQUE (tenant, request_id)
);
CREATE INDEX runs_by_suite ON runs (tenant, suite, id);

-- No index holds a column that every step changes, so a step rewrites its row in place.
CREATE TABLE episodes (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    request_id TEXT,
    task       TEXT NOT NULL,
    split      TEXT NOT NULL,
    seed       BIGINT NOT NULL,
    curriculum TEXT NOT NULL,
    digest     TEXT NOT NULL,
    rules      BIGINT NOT NULL,
    feedback   BIGINT NOT NULL,
    steps      BIGINT NOT NULL DEFAULT 0,
    actions    BLOB NOT NULL DEFAULT x'',
    score      BIGINT NOT NULL DEFAULT 0,
    used_at    BIGINT NOT NULL,
    ended_at   BIGINT,
    run_id     TEXT,
    seat       BIGINT NOT NULL DEFAULT 0,
    abandoned  BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE UNIQUE INDEX episodes_by_request ON episodes (request_id, tenant) WHERE request_id IS NOT NULL;
CREATE UNIQUE INDEX episodes_by_seat ON episodes (run_id, seat) WHERE run_id IS NOT NULL;
CREATE INDEX live_episodes ON episodes (tenant, run_id) WHERE ended_at IS NULL;
CREATE INDEX ended_episodes ON episodes (ended_at) WHERE ended_at IS NOT NULL AND run_id IS NULL;

CREATE TABLE default_episodes (
    owner      TEXT PRIMARY KEY,
    episode_id TEXT NOT NULL,
    played     BOOLEAN NOT NULL
);
