package db

import (
	"context"
	"database/sql"
	"errors"
	"slices"
)

// Table describes one of Berth's own tables.
type Table struct {
	Name    string
	Columns []TableColumn
}

// TableColumn is a column with the type that its migration declares.
type TableColumn struct {
	Name, Type string
	// Key is true for a part of the primary key.
	Key bool
}

// Tables lists the tables that the migrations make, each after those that it refers to. River's and goose's are left out.
// It asks a scratch database, so the answer is the same whichever database Berth runs on.
func Tables(ctx context.Context) (_ []Table, err error) {
	memory, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, memory.Close()) }()
	memory.SetMaxOpenConns(1)
	scratch := &DB{read: memory, write: memory}
	if err := scratch.migrateTables(ctx); err != nil {
		return nil, err
	}
	names, err := All(ctx, scratch, Column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%'`)
	if err != nil {
		return nil, err
	}
	return scratch.describe(ctx, nil, names)
}

// describe appends the named tables that are not yet in tables, and first those that they refer to.
func (d *DB) describe(ctx context.Context, tables []Table, names []string) ([]Table, error) {
	scan := func(row Row) (c TableColumn, err error) {
		err = row.Scan(&c.Name, &c.Type, &c.Key)
		return c, err
	}
	for _, name := range names {
		if slices.ContainsFunc(tables, func(t Table) bool { return t.Name == name }) {
			continue
		}
		columns, errColumns := All(ctx, d, scan, `SELECT name, type, pk > 0 FROM pragma_table_info($1)`, name)
		parents, errParents := All(ctx, d, Column[string], `SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" <> $1`, name)
		before, err := d.describe(ctx, tables, parents)
		if err := errors.Join(errColumns, errParents, err); err != nil {
			return nil, err
		}
		tables = append(before, Table{name, columns})
	}
	return tables, nil
}

// Snapshot runs fn on one unchanging view of the database, which holds up no writer. fn can only read.
func (d *DB) Snapshot(ctx context.Context, fn func(ctx context.Context) error) error {
	options := &sql.TxOptions{ReadOnly: true}
	if d.postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	tx, err := d.read.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return fn(context.WithValue(ctx, txKey{d}, tx))
}
