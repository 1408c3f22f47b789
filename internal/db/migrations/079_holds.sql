-- +goose Up
-- The holds of operations that are in flight now are sealed manifests. They are dropped: the clusters' own quotas still hold.
DROP TABLE holds;

-- Each hold that comes or ends takes its cluster's next turn. A request that reads the turn before its check can tell
-- which did so meanwhile, whatever the replicas' clocks say.
CREATE TABLE hold_turns (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    turn    BIGINT NOT NULL,
    -- The turn of the newest hold.
    newest  BIGINT NOT NULL
);

-- The most that the release of an operation in flight has at once, so that checks count it before the cluster does.
CREATE TABLE holds (
    operation    TEXT PRIMARY KEY REFERENCES operations (id) ON DELETE CASCADE,
    cluster      TEXT NOT NULL,
    namespace    TEXT NOT NULL,
    release_name TEXT NOT NULL,
    turn         BIGINT NOT NULL,
    -- The turn and the time at which the operation ended. Only the checks that had begun by then still count the hold.
    released     BIGINT,
    released_at  TIMESTAMP
);
CREATE INDEX holds_by_namespace ON holds (cluster, namespace);

-- Amounts of CPU are in thousandths, and all others in whole units. A passing one is needed, beyond the final one, by hooks, Jobs or a surge.
CREATE TABLE held_quotas (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    quota     TEXT NOT NULL,
    resource  TEXT NOT NULL,
    passing   BOOLEAN NOT NULL,
    amount    BIGINT NOT NULL,
    PRIMARY KEY (operation, quota, resource, passing)
);

-- Like pods on one node. Placement confines them, should the scheduler choose another. Early ones are a Job's or a first hook's.
CREATE TABLE held_pods (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    pods      BIGINT NOT NULL,
    priority  BIGINT NOT NULL,
    placement TEXT NOT NULL,
    early     BOOLEAN NOT NULL,
    PRIMARY KEY (operation, number)
);

-- What the held_pods of a number take together. Under no node is what the release's old pods take: at -1 those that it keeps,
-- and at -2 those that are still there at its peak.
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
    role      TEXT NOT NULL,
    PRIMARY KEY (operation, kind, name)
);

CREATE TABLE held_hosts (
    operation TEXT NOT NULL REFERENCES holds (operation) ON DELETE CASCADE,
    host      TEXT NOT NULL,
    PRIMARY KEY (operation, host)
);
