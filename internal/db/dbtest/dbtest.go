// Package dbtest runs one test on both databases.
package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/berth-sh/berth/internal/db"
)

// Each runs test on a new SQLite database and on a new PostgreSQL one.
func Each(t *testing.T, test func(t *testing.T, d *db.DB)) {
	t.Helper()
	EachLocation(t, func(t *testing.T, location string) { test(t, Open(t, location)) })
}

// EachLocation is Each for a test that opens the empty database itself.
func EachLocation(t *testing.T, test func(t *testing.T, location string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLiteFile(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, PostgresURL(t)) })
}

// Open opens a database until the test ends.
func Open(t testing.TB, location string) *db.DB {
	t.Helper()
	d, err := db.Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// SQLiteFile is the place for a new SQLite database.
func SQLiteFile(t testing.TB) string { return filepath.Join(t.TempDir(), "berth.db") }

// PostgresURL makes an empty database on the server at BERTH_TEST_POSTGRES.
// Without that variable it starts a server for this test, which takes a second or two.
func PostgresURL(t testing.TB) string {
	t.Helper()
	skipIfShort(t)
	server := os.Getenv("BERTH_TEST_POSTGRES")
	if server == "" {
		return StartPostgres(t).URL
	}
	location, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	name := "berth_test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	location.Path = name
	return location.String()
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a database server")
	}
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}
