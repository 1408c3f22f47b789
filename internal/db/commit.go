package db

import "context"

type commitKey struct{ db *DB }

// BeforeCommit returns a context in which every write ends with hook, in the same transaction: if hook fails,
// nothing is stored. It takes the place of any hook that ctx had.
func (d *DB) BeforeCommit(ctx context.Context, hook func(ctx context.Context) error) context.Context {
	return context.WithValue(ctx, commitKey{d}, hook)
}

// AlsoBeforeCommit is BeforeCommit for a hook that runs ahead of the one that ctx has.
func (d *DB) AlsoBeforeCommit(ctx context.Context, hook func(ctx context.Context) error) context.Context {
	next := d.commitHook(ctx)
	return d.BeforeCommit(ctx, func(ctx context.Context) error {
		if err := hook(ctx); err != nil || next == nil {
			return err
		}
		return next(ctx)
	})
}

func (d *DB) commitHook(ctx context.Context) func(context.Context) error {
	hook, _ := ctx.Value(commitKey{d}).(func(context.Context) error)
	return hook
}

// execHooked is Exec for a statement that would otherwise commit by itself. One that changes nothing calls no hook.
func (d *DB) execHooked(ctx context.Context, query string, args []any) (changed int64, err error) {
	hook := d.commitHook(ctx)
	err = d.Tx(d.BeforeCommit(ctx, nil), func(tx context.Context) (err error) {
		if changed, err = d.Exec(tx, query, args...); err != nil || changed == 0 {
			return err
		}
		return hook(tx)
	})
	if err != nil {
		return 0, err
	}
	return changed, nil
}
