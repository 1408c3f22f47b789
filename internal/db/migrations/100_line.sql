-- +goose Up
-- The operation that waits in line, or that has left it without starting. Unless it is a first install, it is not the
-- instance's latest operation, so all else about the instance stays as it is.
ALTER TABLE instances ADD COLUMN waited TEXT NOT NULL DEFAULT '';

-- An operation's place in its cluster's line, for as long as it waits.
CREATE TABLE waits (
    operation      TEXT PRIMARY KEY REFERENCES operations (id) ON DELETE CASCADE,
    instance       TEXT NOT NULL UNIQUE,
    kind           TEXT NOT NULL,
    cluster        TEXT NOT NULL,
    -- The turns, of hold_turns, at which it joined and at which wants was last written.
    turn           BIGINT NOT NULL,
    written        BIGINT NOT NULL,
    -- The room that it needs, as JSON. It holds amounts and node selectors, and no values.
    wants          TEXT NOT NULL,
    -- The instance's latest operation when it joined. Any other means that the release has changed since the review.
    follows        TEXT NOT NULL,
    -- The hash of the API token that asked, or empty for a session.
    token          TEXT NOT NULL,
    -- What a new check needs besides the operation's chart.
    request_sealed BYTEA NOT NULL,
    -- Until when one replica's check keeps the others from making the same.
    claimed_until  TIMESTAMP NOT NULL,
    gives_up_at    TIMESTAMP NOT NULL
);
CREATE INDEX waits_in_order ON waits (cluster, turn);

-- The operation has waited in line, so later ones stay behind it until its pods have their nodes.
ALTER TABLE holds ADD COLUMN waited BOOLEAN NOT NULL DEFAULT FALSE;
