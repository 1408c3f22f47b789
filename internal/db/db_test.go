package db_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	location := dbtest.PostgresURL(t)
	var replicas errgroup.Group
	for range 6 {
		replicas.Go(func() error {
			d, err := db.Open(t.Context(), location)
			if err != nil {
				return err
			}
			return d.Close()
		})
	}
	if err := replicas.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		exec(t, dbtest.Open(t, location), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
		if _, err := db.Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), "newer Berth") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestABadURLDoesNotShowItsPassword(t *testing.T) {
	if _, err := db.Open(t.Context(), "postgres://berth:hunter2%@127.0.0.1:port/x"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestAFileMayHaveAnyName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% of a #1 folder?.db")
	exec(t, dbtest.Open(t, path), `CREATE TABLE things (n BIGINT)`)
	if found, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*")); len(found) != 3 {
		t.Fatalf("want the file with its log and index, got %v", found)
	}
}

func TestANestedTransactionFailsWithItsParent(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		exec(t, d, `CREATE TABLE things (n BIGINT PRIMARY KEY)`)
		insert := func(ctx context.Context) error {
			_, err := d.Exec(ctx, `INSERT INTO things VALUES (1)`)
			return err
		}
		if err := d.Tx(t.Context(), func(ctx context.Context) error { return errors.Join(d.Tx(ctx, insert), insert(ctx)) }); !db.IsDuplicate(err) {
			t.Fatalf("got %v", err)
		}
		if err := d.Row(t.Context(), `SELECT n FROM things`).Scan(new(int)); !db.IsMissing(err) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestLockedTransactionsLoseNoUpdate(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		exec(t, d, `CREATE TABLE things (n BIGINT PRIMARY KEY)`)
		var writers errgroup.Group
		for range 20 {
			writers.Go(func() error {
				return d.Locked(t.Context(), "things", func(ctx context.Context) error {
					n, err := db.Column[int](d.Row(ctx, `SELECT count(*) FROM things`))
					if err == nil {
						_, err = d.Exec(ctx, `INSERT INTO things VALUES ($1)`, n)
					}
					return err
				})
			})
		}
		if err := writers.Wait(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTimesCompareAsInstantsInAnyZone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		later := noon.Add(time.Millisecond).In(time.FixedZone("west", -8*3600))
		exec(t, d, `CREATE TABLE things (at TIMESTAMP)`)
		exec(t, d, `INSERT INTO things VALUES ($1), ($2), ($3)`, noon, &later, (*time.Time)(nil))
		found, err := db.All(t.Context(), d, db.Column[time.Time], `SELECT at FROM things WHERE at > $1`, noon)
		if err != nil || len(found) != 1 || !found[0].Equal(later) {
			t.Fatalf("got %v, %v", found, err)
		}
	})
}

func exec(t *testing.T, d *db.DB, query string, args ...any) {
	t.Helper()
	if _, err := d.Exec(t.Context(), query, args...); err != nil {
		t.Fatal(err)
	}
}
