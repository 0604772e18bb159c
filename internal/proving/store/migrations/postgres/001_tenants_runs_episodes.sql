-- +goose Up
-- Times are microseconds from the Unix epoch.
CREATE TABLE tenants (
    name         TEXT COLLATE "C" PRIMARY KEY,
    world_key    TEXT NOT NULL,
    max_episodes BIGINT NOT NULL DEFAULT 0,
    rate         BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE tokens (
    id         TEXT COLLATE "C" PRIMARY KEY,
    hash       TEXT COLLATE "C" NOT NULL UNIQUE,
    tenant     TEXT COLLATE "C" NOT NULL REFERENCES tenants (name),
    role       TEXT NOT NULL,
    label      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE suites (
    tenant       TEXT COLLATE "C" NOT NULL,
    name         TEXT COLLATE "C" NOT NULL,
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
    id         TEXT COLLATE "C" PRIMARY KEY,
    tenant     TEXT COLLATE "C" NOT NULL,
    suite      TEXT COLLATE "C" NOT NULL,
    policy     TEXT NOT NULL,
    request_id TEXT COLLATE "C" NOT NULL,
    taken      BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    ended_at   BIGINT,
    UNIQUE (tenant, request_id)
);
CREATE INDEX runs_by_suite ON runs (tenant, suite, id);

-- No index holds a column that every step changes, so a step rewrites its row in place.
CREATE TABLE episodes (
    id         TEXT COLLATE "C" PRIMARY KEY,
    tenant     TEXT COLLATE "C" NOT NULL,
    request_id TEXT COLLATE "C",
    task       TEXT NOT NULL,
    split      TEXT NOT NULL,
    seed       BIGINT NOT NULL,
    curriculum TEXT NOT NULL,
    digest     TEXT NOT NULL,
    rules      BIGINT NOT NULL,
    feedback   BIGINT NOT NULL,
    steps      BIGINT NOT NULL DEFAULT 0,
    actions    BYTEA NOT NULL DEFAULT '',
    score      BIGINT NOT NULL DEFAULT 0,
    used_at    BIGINT NOT NULL,
    ended_at   BIGINT,
    run_id     TEXT COLLATE "C",
    seat       BIGINT NOT NULL DEFAULT 0,
    abandoned  BOOLEAN NOT NULL DEFAULT FALSE
) WITH (fillfactor = 40);
CREATE UNIQUE INDEX episodes_by_request ON episodes (request_id, tenant) WHERE request_id IS NOT NULL;
CREATE UNIQUE INDEX episodes_by_seat ON episodes (run_id, seat) WHERE run_id IS NOT NULL;
CREATE INDEX live_episodes ON episodes (tenant, run_id) WHERE ended_at IS NULL;
CREATE INDEX ended_episodes ON episodes (ended_at) WHERE ended_at IS NOT NULL AND run_id IS NULL;

CREATE TABLE default_episodes (
    owner      TEXT COLLATE "C" PRIMARY KEY,
    episode_id TEXT COLLATE "C" NOT NULL,
    played     BOOLEAN NOT NULL
);
