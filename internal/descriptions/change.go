package descriptions

import (
	"context"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/workload/described"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

// Add stores the description of a kind that has none stored. It replaces a shipped one.
func (s *Store) Add(ctx context.Context, content DescriptionContent) (Description, error) {
	d, err := content.parse()
	if err != nil {
		return Description{}, err
	}
	audit.Note(ctx, "name", d.Name())
	return s.insert(ctx, d, "")
}

// Put stores a description under its name, in the place of any other.
func (s *Store) Put(ctx context.Context, name string, content DescriptionContent) (Description, error) {
	d, err := content.parse()
	if err != nil {
		return Description{}, err
	}
	if d.Name() != name {
		return Description{}, fault.Invalid.Fieldf("yaml", "its plural and group give the name %s, and not %q", d.Name(), name)
	}
	return s.insert(ctx, d, ` ON CONFLICT (name) DO UPDATE SET kind = excluded.kind, document = excluded.document`)
}

func (s *Store) insert(ctx context.Context, d *described.Description, onConflict string) (Description, error) {
	return show(d, false), s.db.Locked(ctx, "descriptions", func(ctx context.Context) error {
		var others int
		if err := s.db.Row(ctx, `SELECT count(*) FROM descriptions WHERE name <> $1`, d.Name()).Scan(&others); err != nil {
			return err
		}
		if others >= described.MaxCount {
			return fault.Conflict.Errorf("the server has %d descriptions, which is the limit", described.MaxCount)
		}
		before, err := db.Column[string](s.db.Row(ctx, `SELECT document FROM descriptions WHERE name = $1`, d.Name()))
		if err != nil && !db.IsMissing(err) {
			return err
		}
		var diff audit.Diff
		diff.Secret("description", "", before, d.Text)
		diff.Note(ctx)
		_, err = s.db.Exec(ctx, `INSERT INTO descriptions (name, kind, document) VALUES ($1, $2, $3)`+onConflict, d.Name(), d.GroupKind().String(), d.Text)
		if db.IsDuplicate(err) {
			return fault.Conflict.Errorf("a description of %s, or one named %s, is stored already", d.GroupKind(), d.Name())
		}
		return err
	})
}

// Delete removes a stored description. A shipped one that it replaced is then in use again.
func (s *Store) Delete(ctx context.Context, name string) error {
	d, err := s.Get(ctx, name)
	switch {
	case err != nil:
		return err
	case d.Shipped:
		return fault.Conflict.Errorf("the description of %s is part of Berth: it can be replaced, but not removed", name)
	}
	_, err = s.db.Exec(ctx, `DELETE FROM descriptions WHERE name = $1`, name)
	return err
}

func (c DescriptionContent) parse() (*described.Description, error) {
	parsed, err := kinds.Parse([]byte(c.YAML))
	switch {
	case err != nil:
		return nil, fault.Invalid.Fieldf("yaml", "%w", err)
	case len(parsed) > 1:
		return nil, fault.Invalid.Fieldf("yaml", "it holds %d descriptions: send one at a time", len(parsed))
	}
	return parsed[0], nil
}
