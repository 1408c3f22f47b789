-- +goose Up
-- A cluster has a row from its first guarantee until the last of Berth's queues has gone. The id marks Kueue's objects as this server's.
CREATE TABLE cohorts (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    id      TEXT NOT NULL UNIQUE
);
-- What the last repair saw of the binding's queue, as JSON.
ALTER TABLE bindings ADD COLUMN queue TEXT NOT NULL DEFAULT 'null';
