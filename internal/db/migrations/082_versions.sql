-- +goose Up
-- Every change gives a row a new tag. The rows that are here get one that names this moment,
-- so that it differs from the tag that they get when an older backup is restored.
ALTER TABLE users ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE users SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
ALTER TABLE members ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE members SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
ALTER TABLE workspaces ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE workspaces SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
ALTER TABLE bindings ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE bindings SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
ALTER TABLE registries ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE registries SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
ALTER TABLE presets ADD COLUMN etag TEXT NOT NULL DEFAULT '"0"';
UPDATE presets SET etag = '"' || replace(CAST(CURRENT_TIMESTAMP AS TEXT), ' ', 'T') || '"';
