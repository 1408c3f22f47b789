-- +goose Up
-- The lifetime that gave the instance its expiry, or 0.
ALTER TABLE instances ADD COLUMN lifetime_seconds BIGINT NOT NULL DEFAULT 0;
