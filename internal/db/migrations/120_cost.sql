-- +goose Up
CREATE TABLE prices (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    list    TEXT NOT NULL,
    -- Differs from that of every earlier list.
    edition BIGINT NOT NULL,
    etag    TEXT NOT NULL
);

ALTER TABLE daily_use RENAME TO workspace_use;

-- The figures outlive their instance, user, workspace and cluster, so that a month's account stays whole.
CREATE TABLE daily_use (
    day         TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    -- When that was created, which tells it from an earlier one of its name. The default means that it is not known.
    founded     TIMESTAMP NOT NULL DEFAULT '1970-01-01 00:00:00',
    -- Both are empty for the pods of no instance.
    instance    TEXT NOT NULL,
    deployer    TEXT NOT NULL,
    cluster     TEXT NOT NULL,
    -- cpu, memory in GiB, or the resource of a whole card. Only a card has a type in accelerator.
    resource    TEXT NOT NULL,
    accelerator TEXT NOT NULL,
    -- That of the prices at the time, or 0. The hours after a change of prices go to another row.
    edition     BIGINT NOT NULL,
    hours       DOUBLE PRECISION NOT NULL,
    -- Of one hour. NULL, with an empty currency, until there is one.
    price       DOUBLE PRECISION,
    currency    TEXT NOT NULL,
    CONSTRAINT daily_use_key PRIMARY KEY (day, workspace, instance, deployer, cluster, resource, accelerator, edition, founded)
);

-- The earlier rows tell neither who held what, nor where. A workspace that has one binding is taken to have had that one.
INSERT INTO daily_use (day, workspace, instance, deployer, cluster, resource, accelerator, edition, hours, currency)
SELECT day, workspace, 'Unknown', 'Unknown', coalesce((SELECT min(cluster) FROM bindings b WHERE b.workspace = u.workspace HAVING count(*) = 1), ''),
    resource, accelerator, 0, hours, ''
FROM (SELECT day, workspace, 'cpu' AS resource, '' AS accelerator, cpu_hours AS hours FROM workspace_use
    UNION ALL SELECT day, workspace, 'Unknown', 'Unknown', gpu_hours FROM workspace_use WHERE gpu_hours > 0) u;

DROP TABLE workspace_use;
