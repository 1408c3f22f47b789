package secret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-sh/berth/internal/db"
)

// AddKey puts a new key at the top of a key file, in one step, and returns the keyring that it then holds.
// The older keys stay, since stored values and backups need them.
func AddKey(file string) (*Keyring, error) {
	older, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	text := NewKey() + "\n" + string(older)
	draft, err := os.CreateTemp(filepath.Dir(file), ".key-")
	if err != nil {
		return nil, err
	}
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(draft.Name()))
	}
	return Parse(text)
}

// reload lets a running server learn of a key that AddKey has added.
func (r *Keyring) reload() bool {
	if r.file == "" {
		return false
	}
	fresh, err := read("", r.file, false)
	if err == nil {
		r.keys.Store(fresh.keys.Load())
	}
	return err == nil
}

// ResealAll encrypts with the newest key every stored value that has an older one, and returns their number.
// Servers may run meanwhile, and it may be interrupted and repeated.
func (r *Keyring) ResealAll(ctx context.Context, d *db.DB) (count int, err error) {
	tables, err := db.Tables(ctx)
	if err != nil {
		return 0, err
	}
	for _, table := range tables {
		for _, column := range table.Columns {
			if !strings.HasSuffix(column.Name, "_sealed") {
				continue
			}
			resealed, err := r.resealColumn(ctx, d, table, column.Name)
			if count += resealed; err != nil {
				return count, fmt.Errorf("%s.%s: %w", table.Name, column.Name, err)
			}
		}
	}
	return count, nil
}

func (r *Keyring) resealColumn(ctx context.Context, d *db.DB, table db.Table, column string) (count int, err error) {
	// A value is replaced only if it is still the one that was read.
	selected, update := []string{column}, fmt.Sprintf("UPDATE %s SET %s = $1 WHERE %[2]s = $2", table.Name, column)
	for _, key := range table.Columns {
		if key.Key {
			selected = append(selected, key.Name)
			update += fmt.Sprintf(" AND %s = $%d", key.Name, len(selected)+1)
		}
	}
	_, err = db.All(ctx, d, func(row db.Row) (done struct{}, err error) {
		cells, pointers := make([]any, len(selected)), make([]any, len(selected))
		for i := range cells {
			pointers[i] = &cells[i]
		}
		if err := row.Scan(pointers...); err != nil {
			return done, err
		}
		sealed, _ := cells[0].([]byte)
		if len(sealed) == 0 || bytes.HasPrefix(sealed[1:], r.current()[0].id) {
			return done, nil
		}
		resealed, err := r.Reseal(sealed)
		if err == nil {
			_, err = d.Exec(ctx, update, append([]any{resealed}, cells...)...)
			count++
		}
		return done, err
	}, fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), table.Name))
	return count, err
}
