-- +goose Up
CREATE TABLE key_check (
    id           BIGINT PRIMARY KEY,
    proof_sealed BYTEA NOT NULL
);

CREATE TABLE users (
    name          TEXT PRIMARY KEY,
    -- Empty for a user who cannot sign in with a password.
    password_hash TEXT NOT NULL,
    admin         BOOLEAN NOT NULL,
    disabled      BOOLEAN NOT NULL,
    created_at    TIMESTAMP NOT NULL
);

CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY,
    username   TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    -- NULL for a session.
    name       TEXT,
    workspace  TEXT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    expires_at TIMESTAMP NOT NULL,
    UNIQUE (username, name)
);

CREATE TABLE sign_in_attempts (
    id       TEXT PRIMARY KEY,
    -- Hashed, because people type passwords into the name field.
    username TEXT NOT NULL,
    address  TEXT NOT NULL,
    made_at  TIMESTAMP NOT NULL
);
