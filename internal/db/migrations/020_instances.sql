-- +goose Up
CREATE TABLE instances (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    cluster    TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    chart      TEXT NOT NULL,
    version    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    status     TEXT NOT NULL,
    revision   BIGINT NOT NULL,
    -- The latest operation. Changing it only from the value that was read keeps operations one at a time.
    operation  TEXT NOT NULL,
    -- The revision that a resume goes back to, or 0 if the instance has not been stopped.
    resume_to  BIGINT NOT NULL,
    expires_at TIMESTAMP,
    -- Whether the coming expiry has been announced.
    warned     BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL,
    updated_at TIMESTAMP NOT NULL,
    UNIQUE (workspace, name),
    FOREIGN KEY (workspace, cluster) REFERENCES bindings (workspace, cluster)
);
CREATE INDEX instances_by_expiry ON instances (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE operations (
    id              TEXT PRIMARY KEY,
    instance        TEXT NOT NULL REFERENCES instances (id) ON DELETE CASCADE,
    kind            TEXT NOT NULL,
    state           TEXT NOT NULL,
    actor           TEXT NOT NULL,
    overridden      BOOLEAN NOT NULL,
    skip_hooks      BOOLEAN NOT NULL,
    progress        TEXT NOT NULL,
    -- The revision that it made, and the one that it started from. Each is 0 for none.
    revision        BIGINT NOT NULL,
    from_revision   BIGINT NOT NULL,
    content_sealed  BYTEA NOT NULL,
    origins_sealed  BYTEA,
    -- The chart and Helm's values, until the operation is final.
    input_sealed    BYTEA,
    outcome_sealed  BYTEA,
    timeout_seconds BIGINT NOT NULL,
    -- The timeout counts from the first attempt.
    deadline        TIMESTAMP,
    aborted         BOOLEAN NOT NULL,
    -- The fencing number: a write on behalf of an attempt names it, and fails once another has begun.
    attempt         BIGINT NOT NULL,
    crashes         BIGINT NOT NULL,
    lease_until     TIMESTAMP NOT NULL,
    -- When to enqueue another job, if the operation is not final by then.
    due_at          TIMESTAMP NOT NULL,
    created_at      TIMESTAMP NOT NULL,
    finished_at     TIMESTAMP
);
CREATE INDEX operations_by_instance ON operations (instance, revision);
CREATE INDEX operations_due ON operations (due_at) WHERE finished_at IS NULL;

-- What an operation in flight will put on its cluster, so that checks count it before the cluster does.
CREATE TABLE holds (
    operation         TEXT PRIMARY KEY REFERENCES operations (id) ON DELETE CASCADE,
    cluster           TEXT NOT NULL,
    deployment_sealed BYTEA NOT NULL,
    released_at       TIMESTAMP
);

CREATE TABLE idempotency_keys (
    actor         TEXT NOT NULL,
    name          TEXT NOT NULL,
    answer_sealed BYTEA NOT NULL,
    created_at    TIMESTAMP NOT NULL,
    PRIMARY KEY (actor, name)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- At most one row.
CREATE TABLE webhook (
    id         BIGINT PRIMARY KEY,
    url_sealed BYTEA NOT NULL
);
