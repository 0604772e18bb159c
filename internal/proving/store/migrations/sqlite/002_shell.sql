-- +goose Up
-- From this version on, an episode's actions may include Shell, which has one more text.
ALTER TABLE episodes ADD COLUMN shell BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE suites ADD COLUMN shell BOOLEAN NOT NULL DEFAULT FALSE;
