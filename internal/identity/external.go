package identity

import "context"

// CreateExternal adds a user whom an identity provider vouches for. They have no password.
func (d *Directory) CreateExternal(ctx context.Context, username string) (User, error) {
	return d.insert(ctx, username, "", false)
}

// EndAccess ends all of a user's sessions and API tokens.
func (d *Directory) EndAccess(ctx context.Context, username string) error {
	_, err := d.db.Exec(ctx, `DELETE FROM tokens WHERE username = $1`, username)
	return err
}
