-- +goose Up
CREATE TABLE provider_accounts (
    issuer           TEXT NOT NULL,
    subject          TEXT NOT NULL,
    username         TEXT NOT NULL UNIQUE REFERENCES users (name) ON DELETE CASCADE,
    -- True if a group made the user an admin, and so can take that away.
    admin_from_group BOOLEAN NOT NULL,
    PRIMARY KEY (issuer, subject)
);
