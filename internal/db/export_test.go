package db

import (
	"context"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// OpenAt is Open for the schema of an earlier release.
func OpenAt(ctx context.Context, location string, version int64) (*DB, error) {
	open, dialect := openSQLite, goose.DialectSQLite3
	if IsPostgresURL(location) {
		open, dialect = openPostgres, goose.DialectPostgres
	}
	d, err := open(location)
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(dialect, d.write, files)
	if err == nil {
		_, err = provider.UpTo(ctx, version)
	}
	return d, err
}
