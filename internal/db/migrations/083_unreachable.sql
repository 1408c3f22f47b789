-- +goose Up
-- When the cluster first gave no answer. NULL while it answers.
ALTER TABLE clusters ADD COLUMN unreachable_since TIMESTAMP;
