-- +goose Up
-- The kinds of workload that an admin has described. The name is that of the kind's CustomResourceDefinition.
CREATE TABLE descriptions (
    name     TEXT PRIMARY KEY,
    kind     TEXT NOT NULL UNIQUE,
    document TEXT NOT NULL
);
