-- +goose Up
-- What an unfinished operation waits for and has seen so far, as JSON. It holds names and times, and no values.
ALTER TABLE operations ADD COLUMN parking TEXT NOT NULL DEFAULT '';
