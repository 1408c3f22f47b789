-- +goose Up
CREATE TABLE cluster_prometheus (
    cluster           TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    settings          TEXT NOT NULL,
    credential_sealed BYTEA NOT NULL
);

-- When a replica last took the turn to read the use of the cluster's GPUs.
ALTER TABLE clusters ADD COLUMN gpus_read_at TIMESTAMP;

-- The latest reading of an instance that holds accelerators, is kept, or was stopped as idle.
CREATE TABLE gpu_use (
    instance TEXT PRIMARY KEY REFERENCES instances (id) ON DELETE CASCADE,
    -- What its summary shows, and what the next reading goes on from.
    shown    TEXT NOT NULL,
    evidence TEXT NOT NULL
);

ALTER TABLE workspaces ADD COLUMN idle_limit_seconds BIGINT NOT NULL DEFAULT 0;
