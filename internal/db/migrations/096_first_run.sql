-- +goose Up
-- It has one row once the console's guide to the first release is over.
CREATE TABLE first_run (
    id BIGINT PRIMARY KEY
);
INSERT INTO first_run (id) SELECT 1
WHERE EXISTS (SELECT 1 FROM instances WHERE status IN ('deployed', 'stopped'))
    OR EXISTS (SELECT 1 FROM audit_events WHERE action IN ('finish-install', 'finish-upgrade', 'adopt') AND outcome = 'succeeded');
