package db

import (
	"database/sql"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// IsMissing reports that Row found nothing.
func IsMissing(err error) bool { return errors.Is(err, sql.ErrNoRows) }

// IsDuplicate reports that a key is taken.
func IsDuplicate(err error) bool {
	return is(err, "23505", codes.SQLITE_CONSTRAINT_PRIMARYKEY, codes.SQLITE_CONSTRAINT_UNIQUE)
}

// IsForeignKey reports a reference to a row that does not exist, or the removal of a row that is referred to.
func IsForeignKey(err error) bool { return is(err, "23503", codes.SQLITE_CONSTRAINT_FOREIGNKEY) }

// IsFull reports that the database's disk is full.
func IsFull(err error) bool { return is(err, "53100", codes.SQLITE_FULL) }

// IsBadText reports that PostgreSQL refused a string, as it does one with NUL in it.
func IsBadText(err error) bool { return is(err, "22021") }

func is(err error, postgresCode string, sqliteCodes ...int) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == postgresCode
	}
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(sqliteCodes, e.Code())
}
