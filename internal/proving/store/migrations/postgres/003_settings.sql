-- +goose Up
-- From this version on, a stored SubmitCase may hold remedies.
ALTER TABLE episodes ADD COLUMN settings TEXT NOT NULL DEFAULT '';
ALTER TABLE suites ADD COLUMN settings TEXT NOT NULL DEFAULT '';
