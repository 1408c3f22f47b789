// Package firstrun remembers whether a server's admins still need the guide to its first release.
package firstrun

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
)

// IsOpen is true until End has been called.
func IsOpen(ctx context.Context, d *db.DB) (bool, error) {
	return db.Column[bool](d.Row(ctx, `SELECT count(*) = 0 FROM first_run`))
}

// End closes the guide for good: a release has run, or an admin does without it.
func End(ctx context.Context, d *db.DB) error {
	_, err := d.Exec(ctx, `INSERT INTO first_run (id) VALUES (1) ON CONFLICT DO NOTHING`)
	return err
}
