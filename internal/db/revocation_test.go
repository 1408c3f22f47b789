package db_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestOlderTokensFindTheirMakersAndDisabledUsersLoseTheirs(t *testing.T) {
	dbtest.EachLocation(t, migrateTokens)
}

func migrateTokens(t *testing.T, location string) {
	ctx := t.Context()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	old, err := db.OpenAt(ctx, location, 32)
	check(nil, err)

	now := db.Now()
	check(old.Exec(ctx, `INSERT INTO users VALUES ('ada', 'x', FALSE, FALSE, $1), ('bob', 'x', FALSE, TRUE, $1), ('cy', '', FALSE, FALSE, $1)`, now))
	check(old.Exec(ctx, `INSERT INTO provider_accounts VALUES ('issuer', '1', 'cy', FALSE)`))
	for i, token := range []struct {
		hash, user, name, workspace string
		days                        int
	}{
		{"session", "ada", "", "", 90}, {"first", "ada", "first", "", 90}, {"limited", "ada", "limited", "lab", 90},
		{"second", "ada", "second", "", 90}, {"third", "ada", "third", "", 90}, {"apart", "ada", "apart", "", 91},
		{"other", "cy", "other", "", 90}, {"bob-session", "bob", "", "", 7}, {"bob-token", "bob", "ci", "", 90},
	} {
		check(old.Exec(ctx, `INSERT INTO tokens VALUES ($1, $2, nullif($3, ''), $4, $5, $6)`,
			token.hash, token.user, token.name, token.workspace, now.Add(time.Duration(i)*time.Second), now.AddDate(0, 0, token.days)))
	}
	check(nil, old.Close())

	d := dbtest.Open(t, location)
	tokens, err := db.All(ctx, d, db.Column[string], `SELECT hash || '<' || parent FROM tokens ORDER BY created_at`)
	check(nil, err)
	if got, want := strings.Join(tokens, " "), "session< first< limited<first second<first third<second apart< other<"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	signedOn, err := db.All(ctx, d, db.Column[time.Time], `SELECT signed_on_at FROM users WHERE signed_on_at > $1`, now.Add(-time.Minute))
	if err != nil || len(signedOn) != 1 {
		t.Errorf("the provider's one user must count as signed on now: %v, %v", signedOn, err)
	}
}
