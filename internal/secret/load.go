package secret

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/berth-sh/berth/internal/db"
)

const proofLabel = "key check"

// Load returns the keys given, or else those in file, and proves that they are the database's.
// Only for a database that has no key yet does it generate the file.
func Load(ctx context.Context, d *db.DB, given, file string) (ring *Keyring, err error) {
	err = d.Locked(ctx, proofLabel, func(ctx context.Context) error {
		var proof []byte
		if err := d.Row(ctx, `SELECT proof_sealed FROM key_check`).Scan(&proof); err != nil && !db.IsMissing(err) {
			return err
		}
		if ring, err = read(given, file, proof == nil); err != nil {
			return err
		}
		if given == "" {
			ring.file = file
		}
		if proof == nil {
			_, err := d.Exec(ctx, `INSERT INTO key_check (id, proof_sealed) VALUES (1, $1)`, ring.Seal(proofLabel, nil))
			return err
		}
		if _, err := ring.Open(proofLabel, proof); err != nil {
			return fmt.Errorf("wrong encryption key: the database was written with another; put that one in BERTH_ENCRYPTION_KEY or %s", file)
		}
		return nil
	})
	return ring, err
}

func read(given, file string, mayGenerate bool) (*Keyring, error) {
	if given != "" {
		return Parse(given)
	}
	text, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mayGenerate:
		return generate(file)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the database is encrypted and its key is missing: restore %s, or set BERTH_ENCRYPTION_KEY", file)
	case err != nil:
		return nil, err
	}
	return Parse(string(text))
}

// generate has the key on disk before anything is sealed with it.
func generate(file string) (*Keyring, error) {
	out, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	text := NewKey()
	_, err = fmt.Fprintln(out, text)
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(file))
	}
	return Parse(text)
}
