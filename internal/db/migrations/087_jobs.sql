-- +goose Up
-- The operation's one job in River. An unfinished operation with 0 gets one.
ALTER TABLE operations ADD COLUMN job BIGINT NOT NULL DEFAULT 0;
-- Whether it has nothing to do but wait for its cluster, and so has no worker.
ALTER TABLE operations ADD COLUMN parked BOOLEAN NOT NULL DEFAULT FALSE;
DROP INDEX operations_due;
ALTER TABLE operations DROP COLUMN due_at;
ALTER TABLE operations DROP COLUMN crashes;
CREATE INDEX operations_unfinished ON operations (instance) WHERE finished_at IS NULL;

UPDATE operations SET actor = 'Helm' WHERE kind = 'adopt';
