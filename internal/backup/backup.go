// Package backup copies Berth's data to a file and back, while servers run.
//
// A backup is a SQLite database, whichever database it was taken from. The migrations therefore
// bring an old backup up to date as they do an old server, and there is no second format to keep.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
)

// ErrOccupied means that restoring would replace data.
var ErrOccupied = errors.New("the database already holds data")

// Write creates the file at path, whole or not at all, and returns its number of rows. Sealed values stay sealed.
func Write(ctx context.Context, from *db.DB, path string) (int, error) {
	if _, err := os.Lstat(path); err == nil {
		return 0, fmt.Errorf("%s already exists", path)
	}
	if used, err := hasData(ctx, from); err != nil || !used {
		return 0, errors.Join(err, errors.New("no server has used this database: check --data and --database-url"))
	}
	folder, err := os.MkdirTemp(filepath.Dir(path), ".berth-backup-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	tables, err := db.Tables(ctx)
	if err != nil {
		return 0, err
	}
	draft := filepath.Join(folder, "backup.db")
	to, err := db.Open(ctx, draft)
	if err != nil {
		return 0, err
	}
	rows, err := replace(ctx, to, from, tables)
	if err == nil {
		// Closing would do this too, but would not say if it could not.
		_, err = to.Exec(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	if err := errors.Join(err, to.Close()); err != nil {
		return 0, err
	}
	return rows, os.Rename(draft, path)
}

// Backup is a private, migrated copy of a backup file.
type Backup struct {
	*db.DB
	folder string
}

// Open reads and verifies a backup, and never changes its file.
func Open(ctx context.Context, file io.Reader) (*Backup, error) {
	folder, err := os.MkdirTemp("", "berth-restore-")
	if err != nil {
		return nil, err
	}
	b, path := &Backup{folder: folder}, filepath.Join(folder, "backup.db")
	if err := save(path, file); err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	if b.DB, err = db.Open(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("the backup cannot be used: %w", err), os.RemoveAll(folder))
	}
	var verdict string
	errCheck := b.Row(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict)
	if used, err := hasData(ctx, b.DB); errCheck != nil || err != nil || verdict != "ok" || !used {
		return nil, errors.Join(errors.New("the backup cannot be used: it is damaged, or was not written by `berth backup`"), b.Close())
	}
	return b, nil
}

// Options are what a restore may do beyond the least.
type Options struct {
	// Overwrite allows a database that a server has used.
	Overwrite bool
	// KeepTokens says that nothing has been revoked since the backup, as when moving to another database.
	KeepTokens bool
}

// Restored is the outcome of a restore.
type Restored struct {
	Rows int
	// Continued says that the overwritten database knew what has been revoked since the backup, and that this stays so.
	// If not, every session and token has ended, unless Options.KeepTokens is set.
	Continued bool
}

// Restore puts the backup's data into a database, all or nothing, without the access that has been taken away since.
func (b *Backup) Restore(ctx context.Context, to *db.DB, options Options) (result Restored, err error) {
	tables, err := db.Tables(ctx)
	if err != nil {
		return result, err
	}
	err = to.Tx(ctx, func(ctx context.Context) error {
		// From here on no server can revoke anything unseen.
		if err := lock(ctx, to, tables); err != nil {
			return err
		}
		if used, err := hasData(ctx, to); err != nil || used && !options.Overwrite {
			return cmp.Or(err, ErrOccupied)
		}
		if result.Continued, err = b.isContinuedBy(ctx, to); result.Continued {
			err = b.revokeAsIn(ctx, to, tables)
		} else if err == nil && !options.KeepTokens {
			_, err = b.Exec(ctx, `DELETE FROM tokens`)
		}
		if err != nil {
			return err
		}
		if result.Rows, err = replace(ctx, to, b.DB, tables); err != nil {
			return err
		}
		return audit.New(to).Record(ctx, audit.Event{Action: "restore", Target: "/", Outcome: audit.Succeeded})
	})
	return result, err
}

// Close removes the copy.
func (b *Backup) Close() error { return errors.Join(b.DB.Close(), os.RemoveAll(b.folder)) }

func save(path string, content io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// hasData relies on a server's first act, which is to record its key's proof.
func hasData(ctx context.Context, d *db.DB) (used bool, err error) {
	err = d.Row(ctx, `SELECT count(*) > 0 FROM key_check`).Scan(&used)
	return used, err
}
