package db_test

import (
	"regexp"
	"testing"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestOlderRowsGetATagThatFitsAHeader(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		old, err := db.OpenAt(t.Context(), location, 32)
		if err == nil {
			_, err = old.Exec(t.Context(), `INSERT INTO users VALUES ('ada', 'x', FALSE, FALSE, $1)`, db.Now())
		}
		if err != nil || old.Close() != nil {
			t.Fatal(err)
		}
		tag, err := db.Column[string](dbtest.Open(t, location).Row(t.Context(), `SELECT etag FROM users`))
		if err != nil || !regexp.MustCompile(`^"[^", ]{19,}"$`).MatchString(tag) {
			t.Errorf("got %s, %v", tag, err)
		}
	})
}
