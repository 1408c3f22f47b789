-- +goose Up
-- The holds of operations that are in flight now are sealed manifests. They are dropped: the clusters' own quotas still hold.
DROP TABLE holds;

-- How many holds a cluster has had. A request that reads it before its check can tell which came meanwhile.
CREATE TABLE hold_turns (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    turn    BIGINT NOT NULL
);

-- The most that the release of an operation in flight has at once, so that checks count it before the cluster does.
CREATE TABLE holds (
    operation    TEXT PRIMARY KEY REFERENCES operations (id) ON DELETE CASCADE,
    cluster      TEXT NOT NULL,
    namespace    TEXT NOT NULL,
    release_name TEXT NOT NULL,
    turn         BIGINT NOT NULL,
    -- When the operation ended. Only the checks that had begun by then still count the hold.
    released_at  TIMESTAMP
);
CREATE INDEX holds_by_namespace ON holds (cluster, namespace);

-- Amounts of CPU are in thousandths, and all others in whole units. Early ones are needed only by Jobs, and by the hooks before the release's objects.
CREATE TABLE held_quotas (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    quota     TEXT NOT NULL,
    resource  TEXT NOT NULL,
    early     BOOLEAN NOT NULL,
    amount    BIGINT NOT NULL,
    PRIMARY KEY (operation, quota, resource, early)
);

-- Like pods on one node. Placement confines them, should the scheduler choose another.
CREATE TABLE held_pods (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    pods      BIGINT NOT NULL,
    priority  BIGINT NOT NULL,
    placement TEXT NOT NULL,
    early     BOOLEAN NOT NULL,
    PRIMARY KEY (operation, number)
);

-- What the held_pods of a number take together. Under no node is what the pods take that the release leaves where they are.
CREATE TABLE held_nodes (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    node      TEXT NOT NULL,
    resource  TEXT NOT NULL,
    amount    BIGINT NOT NULL,
    PRIMARY KEY (operation, number, resource)
);

-- The objects by which a check tells what the cluster shows of the release already.
CREATE TABLE held_owners (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    kind      TEXT NOT NULL,
    name      TEXT NOT NULL,
    fresh     BOOLEAN NOT NULL,
    PRIMARY KEY (operation, kind, name)
);

CREATE TABLE held_hosts (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    host      TEXT NOT NULL,
    PRIMARY KEY (operation, host)
);
