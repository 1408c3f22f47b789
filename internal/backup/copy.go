package backup

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/db"
)

const auditTable = "audit_events"

// replace makes to hold exactly what from holds at one moment, in one transaction. Both are at the newest schema.
// The job queue stays behind, and to keeps its own audit events beside those of from.
func replace(ctx context.Context, to, from *db.DB, tables []db.Table) (rows int, err error) {
	err = from.Snapshot(ctx, func(ctx context.Context) error {
		return to.Tx(ctx, func(ctx context.Context) error {
			if err := empty(ctx, to, tables); err != nil {
				return err
			}
			for _, table := range tables {
				copied, err := copyTable(ctx, to, from, table, "TRUE")
				if rows += copied; err != nil {
					return fmt.Errorf("table %s: %w", table.Name, err)
				}
			}
			return nil
		})
	})
	return rows, err
}

func empty(ctx context.Context, d *db.DB, tables []db.Table) error {
	for _, table := range slices.Backward(tables) {
		if table.Name == auditTable {
			continue
		}
		if _, err := d.Exec(ctx, "DELETE FROM "+table.Name); err != nil {
			return err
		}
	}
	return nil
}

// lock makes a server's writes wait for the transaction, as SQLite does by itself.
func lock(ctx context.Context, d *db.DB, tables []db.Table) (err error) {
	for i := len(tables) - 1; i >= 0 && err == nil && d.Postgres(); i-- {
		_, err = d.Exec(ctx, fmt.Sprintf("LOCK TABLE %s IN EXCLUSIVE MODE", tables[i].Name))
	}
	return err
}

// copyTable writes each row as it is read, so a table need not fit in memory.
func copyTable(ctx context.Context, to, from *db.DB, table db.Table, condition string) (int, error) {
	var names, marks []string
	for i, column := range table.Columns {
		names, marks = append(names, column.Name), append(marks, fmt.Sprint("$", i+1))
	}
	columns := strings.Join(names, ", ")
	insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table.Name, columns, strings.Join(marks, ", "))
	if table.Name == auditTable {
		insert += " ON CONFLICT DO NOTHING"
	}
	copied, err := db.All(ctx, from, func(row db.Row) (done struct{}, err error) {
		cells := cellsFor(table)
		if err = row.Scan(cells...); err == nil {
			_, err = to.Exec(ctx, insert, valuesIn(cells)...)
		}
		return done, err
	}, fmt.Sprintf("SELECT %s FROM %s WHERE %s", columns, table.Name, condition))
	return len(copied), err
}

// cellsFor scans by declared type where the databases differ: SQLite has numbers for booleans, and text for times.
func cellsFor(table db.Table) []any {
	cells := make([]any, len(table.Columns))
	for i, column := range table.Columns {
		switch column.Type {
		case "BOOLEAN":
			cells[i] = new(sql.NullBool)
		case "TIMESTAMP":
			cells[i] = new(*time.Time)
		default:
			cells[i] = new(any)
		}
	}
	return cells
}

func valuesIn(cells []any) []any {
	for i, cell := range cells {
		switch cell := cell.(type) {
		case **time.Time:
			cells[i] = *cell
		case *any:
			cells[i] = *cell
		}
	}
	return cells
}
