-- +goose Up
-- What health remembers of an instance: outlines of its manifests, how its Jobs ended, and what has been announced.
CREATE TABLE instance_health (
    instance     TEXT PRIMARY KEY REFERENCES instances (id) ON DELETE CASCADE,
    notes        TEXT NOT NULL,
    -- Set for the instances that are older than this table, so that their past is not announced.
    inherited_at TIMESTAMP
);
INSERT INTO instance_health (instance, notes, inherited_at) SELECT id, '{}', CURRENT_TIMESTAMP FROM instances;

-- Each replica asks every two seconds which instances have changed.
CREATE INDEX instances_by_update ON instances (updated_at);
