-- +goose Up
-- The figures outlive their workspace, so that a month's account stays whole.
CREATE TABLE daily_use (
    day       TEXT NOT NULL,
    workspace TEXT NOT NULL,
    cpu_hours DOUBLE PRECISION NOT NULL,
    gpu_hours DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, workspace)
);

CREATE TABLE use_samples (
    cluster    TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    sampled_at TIMESTAMP NOT NULL
);
