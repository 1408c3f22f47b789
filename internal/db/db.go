// Package db gives SQLite and PostgreSQL one face.
//
// Every query and migration is written once, in the SQL that both understand: $1 placeholders;
// TEXT, BIGINT, DOUBLE PRECISION, BOOLEAN, BYTEA and TIMESTAMP columns; ON CONFLICT and RETURNING.
// Keys are names or come from NewID, and times come from Go, so rows can move between the two.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// DB is an open, migrated database.
type DB struct {
	// SQLite has a pool of readers and one writer. On PostgreSQL both are the same pool.
	read, write *sql.DB
	postgres    bool
}

// Open opens a postgres:// URL, or else a SQLite file, and brings its schema up to date.
func Open(ctx context.Context, location string) (*DB, error) {
	open := openSQLite
	if IsPostgresURL(location) {
		open = openPostgres
	}
	d, err := open(location)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := d.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the database: %w", err), d.Close())
	}
	return d, nil
}

// IsPostgresURL tells a PostgreSQL URL from the path of a SQLite file.
func IsPostgresURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

func openPostgres(location string) (*DB, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// The parser's own message may quote the password.
		return nil, errors.New("the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	// A replica that freezes inside a transaction must not keep its locks from the others.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "15s"
	// Stored times are in UTC, so a migration's CURRENT_TIMESTAMP must be too.
	config.RuntimeParams["timezone"] = "UTC"
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(20)
	pool.SetMaxIdleConns(10)
	return &DB{read: pool, write: pool, postgres: true}, nil
}

func openSQLite(path string) (*DB, error) {
	// SQLite would create the file readable by all, and its journal takes the file's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	dsn := "file:" + escaped + "?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)"
	write, err := sql.Open("sqlite", dsn+"&_pragma=journal_mode(WAL)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	write.SetMaxOpenConns(1)
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	read.SetMaxOpenConns(16)
	read.SetMaxIdleConns(8)
	return &DB{read: read, write: write}, nil
}

// Postgres reports whether this is PostgreSQL, for the rare statement that must differ.
func (d *DB) Postgres() bool { return d.postgres }

// River is the job queue's driver for this database.
func (d *DB) River() riverdriver.Driver[*sql.Tx] {
	if d.postgres {
		return riverdatabasesql.New(d.write)
	}
	return riversqlite.New(d.write)
}

// Ping reports whether the database answers.
func (d *DB) Ping(ctx context.Context) error { return d.read.PingContext(ctx) }

// Close waits for running queries and closes the database.
func (d *DB) Close() error { return errors.Join(d.read.Close(), d.write.Close()) }

// NewID is a unique key that sorts by the time at which it was made.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
