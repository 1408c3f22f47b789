package db

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

type txKey struct{ db *DB }

// Tx runs fn in a transaction, which every call made with fn's context joins, nested Tx included.
// SQLite has one writer, so fn must not wait for the network.
func (d *DB) Tx(ctx context.Context, fn func(ctx context.Context) error) error {
	if d.CurrentTx(ctx) != nil {
		return fn(ctx)
	}
	tx, err := d.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	ctx = context.WithValue(ctx, txKey{d}, tx)
	if err := fn(ctx); err != nil {
		return err
	}
	if hook := d.commitHook(ctx); hook != nil {
		if err := hook(ctx); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// CurrentTx is the transaction that ctx is in, or nil.
func (d *DB) CurrentTx(ctx context.Context) *sql.Tx {
	tx, _ := ctx.Value(txKey{d}).(*sql.Tx)
	return tx
}

// Locked is Tx, with no other transaction of the same name running on any replica.
func (d *DB) Locked(ctx context.Context, name string, fn func(ctx context.Context) error) error {
	return d.Tx(ctx, func(ctx context.Context) error {
		if d.postgres {
			if _, err := d.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name); err != nil {
				return err
			}
		}
		return fn(ctx)
	})
}

// Exec runs a statement and returns the number of rows that it touched.
func (d *DB) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	if d.CurrentTx(ctx) == nil && d.commitHook(ctx) != nil {
		return d.execHooked(ctx, query, args)
	}
	result, err := d.executor(ctx, d.write).ExecContext(ctx, query, d.bind(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Row reads one row. Like All, it can write (RETURNING) only inside Tx.
func (d *DB) Row(ctx context.Context, query string, args ...any) Row {
	return d.executor(ctx, d.read).QueryRowContext(ctx, query, d.bind(args)...)
}

// Row is one result of a query.
type Row interface{ Scan(dest ...any) error }

// All reads every row of a query with scan. The slice is never nil.
func All[T any](ctx context.Context, d *DB, scan func(Row) (T, error), query string, args ...any) (_ []T, err error) {
	rows, err := d.executor(ctx, d.read).QueryContext(ctx, query, d.bind(args)...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	items := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// Column scans a row of one column, for All.
func Column[T any](row Row) (T, error) {
	var value T
	err := row.Scan(&value)
	return value, err
}

// Now is the time as the database keeps it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

type executor interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

func (d *DB) executor(ctx context.Context, pool *sql.DB) executor {
	if tx := d.CurrentTx(ctx); tx != nil {
		return tx
	}
	return pool
}

// bind stores times in UTC. SQLite compares them as text, so there they have a fixed width.
func (d *DB) bind(args []any) []any {
	bound := make([]any, len(args))
	for i, arg := range args {
		if t, ok := arg.(*time.Time); ok && t != nil {
			arg = *t
		}
		if t, ok := arg.(time.Time); ok {
			arg = t.UTC()
			if !d.postgres {
				arg = t.UTC().Format("2006-01-02 15:04:05.000000")
			}
		}
		bound[i] = arg
	}
	return bound
}
