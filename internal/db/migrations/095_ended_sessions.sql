-- +goose Up
-- Why a session has ended, for the browser that still holds it. A row here gives no access.
CREATE TABLE ended_sessions (
    hash       TEXT PRIMARY KEY,
    reason     TEXT NOT NULL,
    expires_at TIMESTAMP NOT NULL
);
CREATE INDEX ended_sessions_by_expiry ON ended_sessions (expires_at);
