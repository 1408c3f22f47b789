-- +goose Up
CREATE TABLE clusters (
    name              TEXT PRIMARY KEY,
    server            TEXT NOT NULL,
    public_url        TEXT NOT NULL,
    credential_sealed BYTEA NOT NULL,
    -- What the last probe saw.
    version           TEXT NOT NULL,
    problem           TEXT NOT NULL,
    checked_at        TIMESTAMP NOT NULL,
    created_at        TIMESTAMP NOT NULL
);

CREATE TABLE registries (
    name               TEXT PRIMARY KEY,
    settings           TEXT NOT NULL,
    credentials_sealed BYTEA NOT NULL,
    created_at         TIMESTAMP NOT NULL,
    updated_at         TIMESTAMP NOT NULL
);

CREATE TABLE workspaces (
    name                 TEXT PRIMARY KEY,
    description          TEXT NOT NULL,
    lifetime_seconds     BIGINT NOT NULL,
    max_lifetime_seconds BIGINT NOT NULL,
    created_at           TIMESTAMP NOT NULL
);

CREATE TABLE members (
    workspace  TEXT NOT NULL REFERENCES workspaces (name) ON DELETE CASCADE,
    username   TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    role       TEXT NOT NULL,
    -- True if an identity provider's group gave the role, and so can take it away.
    from_group BOOLEAN NOT NULL,
    PRIMARY KEY (workspace, username)
);
CREATE INDEX members_by_username ON members (username);

CREATE TABLE bindings (
    workspace     TEXT NOT NULL REFERENCES workspaces (name),
    cluster       TEXT NOT NULL REFERENCES clusters (name),
    id            TEXT NOT NULL UNIQUE,
    namespace     TEXT NOT NULL,
    namespace_uid TEXT NOT NULL,
    adopted       BOOLEAN NOT NULL,
    policy        TEXT NOT NULL,
    -- Why the last repair failed.
    problem       TEXT NOT NULL,
    updated_at    TIMESTAMP NOT NULL,
    PRIMARY KEY (workspace, cluster),
    UNIQUE (cluster, namespace)
);

CREATE TABLE presets (
    registry      TEXT NOT NULL REFERENCES registries (name) ON DELETE CASCADE,
    chart         TEXT NOT NULL,
    name          TEXT NOT NULL,
    description   TEXT NOT NULL,
    values_sealed BYTEA NOT NULL,
    PRIMARY KEY (registry, chart, name)
);

CREATE TABLE default_presets (
    workspace TEXT NOT NULL REFERENCES workspaces (name) ON DELETE CASCADE,
    registry  TEXT NOT NULL,
    chart     TEXT NOT NULL,
    preset    TEXT NOT NULL,
    PRIMARY KEY (workspace, registry, chart),
    FOREIGN KEY (registry, chart, preset) REFERENCES presets (registry, chart, name) ON DELETE CASCADE
);
