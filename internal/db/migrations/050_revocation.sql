-- +goose Up
DELETE FROM tokens WHERE username IN (SELECT name FROM users WHERE disabled);

-- The hash of the API token that made this one, or empty. It is no foreign key, because SQLite cascades only 1,000 levels deep.
ALTER TABLE tokens ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX tokens_by_parent ON tokens (parent);

-- A token that would outlive its maker gets the maker's expiry, to the microsecond. Older rows hold no other trace of
-- who made them. Of several candidates the newest is taken, so that revoking any of them reaches the token.
UPDATE tokens SET parent = coalesce((
    SELECT maker.hash FROM tokens maker
    WHERE maker.username = tokens.username AND maker.name IS NOT NULL AND maker.workspace = ''
        AND maker.created_at < tokens.created_at AND maker.expires_at = tokens.expires_at
    ORDER BY maker.created_at DESC LIMIT 1
), '') WHERE name IS NOT NULL;

-- When the identity provider last vouched for the user. Those who are already here count from this migration.
ALTER TABLE users ADD COLUMN signed_on_at TIMESTAMP;
UPDATE users SET signed_on_at = CURRENT_TIMESTAMP WHERE name IN (SELECT username FROM provider_accounts);

-- The kubeconfigs that one session or API token has made for one binding. They work while this row is here.
-- There are no foreign keys, so that the row can tell which cluster to revoke them on after its token has gone.
CREATE TABLE kubeconfigs (
    id         TEXT PRIMARY KEY,
    token      TEXT NOT NULL,
    binding    TEXT NOT NULL,
    expires_at TIMESTAMP NOT NULL,
    UNIQUE (binding, token)
);
