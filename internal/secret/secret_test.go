package secret_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/secret"
)

func ring(t *testing.T, keys ...string) *secret.Keyring {
	t.Helper()
	parsed, err := secret.Parse(strings.Join(keys, ","))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestOnlyAnUntouchedValueOpensAndOnlyInItsPlace(t *testing.T) {
	keys, plain := ring(t, secret.NewKey()), []byte("a cluster's token")
	sealed := keys.Seal("cluster/a", plain)
	if opened, err := keys.Open("cluster/a", sealed); err != nil || !bytes.Equal(opened, plain) {
		t.Fatalf("got %q, %v", opened, err)
	}
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, keys.Seal("cluster/a", plain)) {
		t.Error("the sealed value gives the plain one away")
	}
	if _, err := keys.Open("cluster/b", sealed); !errors.Is(err, secret.ErrDamaged) {
		t.Errorf("under another label: %v", err)
	}
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, sealed[:i]} {
			if _, err := keys.Open("cluster/a", bad); err == nil {
				t.Fatalf("it opened, changed or cut at byte %d", i)
			}
		}
	}
}

func TestResealingRetiresAKey(t *testing.T) {
	old, current := secret.NewKey(), secret.NewKey()
	sealed := ring(t, old).Seal("label", []byte("text"))
	if _, err := ring(t, current).Open("label", sealed); !errors.Is(err, secret.ErrUnknownKey) {
		t.Fatalf("got %v", err)
	}
	resealed, err := ring(t, current, old).Reseal(sealed)
	if err != nil {
		t.Fatal(err)
	}
	if opened, err := ring(t, current).Open("label", resealed); string(opened) != "text" {
		t.Fatalf("got %q, %v", opened, err)
	}
}

func TestAWrongOrLostKeyIsAClearError(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		file := filepath.Join(t.TempDir(), "key")
		load := func(given, want string) {
			t.Helper()
			if _, err := secret.Load(t.Context(), d, given, file); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
				t.Fatalf("got %v, want %q", err, want)
			}
		}
		load("", "")
		load("", "")
		generated, err := os.ReadFile(file)
		if err := errors.Join(err, os.Remove(file)); err != nil {
			t.Fatal(err)
		}
		load("", "key is missing")
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			t.Fatal("a useless key was generated in place of the lost one")
		}
		load(secret.NewKey(), "wrong encryption key")
		load("a password", "not 32 bytes")
		load(secret.NewKey()+",\r\n"+string(generated), "")
	})
}
