-- +goose Up
CREATE TABLE audit_events (
    id          TEXT PRIMARY KEY,
    happened_at TIMESTAMP NOT NULL,
    actor       TEXT NOT NULL,
    action      TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    target      TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    status      BIGINT NOT NULL,
    details     TEXT NOT NULL,
    address     TEXT NOT NULL,
    request_id  TEXT NOT NULL
);
CREATE INDEX audit_events_by_actor ON audit_events (actor, id);
CREATE INDEX audit_events_by_workspace ON audit_events (workspace, id);
