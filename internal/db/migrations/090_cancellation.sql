-- +goose Up
-- A row is written by a request's first change or by its cancellation, whichever comes first.
CREATE TABLE cancel_keys (
  actor TEXT NOT NULL,
  name TEXT NOT NULL,
  cancelled BOOLEAN NOT NULL,
  created_at TIMESTAMP NOT NULL,
  PRIMARY KEY (actor, name)
);
