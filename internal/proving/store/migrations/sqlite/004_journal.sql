-- +goose Up
-- What each step changed, so that a replica goes on without a replay. An older episode gets it at its next step.
ALTER TABLE episodes ADD COLUMN journal BLOB NOT NULL DEFAULT x'';
-- It holds a row only while a replica finds out whether writing works again.
CREATE TABLE write_checks (filler BLOB NOT NULL);
