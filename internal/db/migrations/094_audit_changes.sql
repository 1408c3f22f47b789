-- +goose Up
ALTER TABLE audit_events ADD COLUMN changes TEXT NOT NULL DEFAULT 'null';
CREATE INDEX audit_events_by_action ON audit_events (action, id);
