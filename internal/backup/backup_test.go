package backup_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type object = servertest.Object

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, from *db.DB) []byte {
	path := filepath.Join(t.TempDir(), "backup.db")
	must(backup.Write(t.Context(), from, path))
	if _, err := backup.Write(t.Context(), from, path); err == nil || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("a backup must be one file, and replace no other: %v", err)
	}
	return must(os.ReadFile(path))
}

func open(t *testing.T, file []byte) *backup.Backup {
	opened := must(backup.Open(t.Context(), bytes.NewReader(file)))
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func TestDataMovesToPostgreSQLAndBackAndSurvivesANewKey(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	w := servertest.Connect(first.Admin, sandboxtest.Shared(t)).Workspace(object{"requests.cpu": "1"})
	w.Install("app", object{"greeting": "s3cret"}).Want(http.StatusAccepted)
	w.Await("app", instance.Deployed)
	first.Admin.Do("POST /kinds", object{"yaml": "{group: a.io, versions: [v1], kind: Pool, plural: pools, podSets: [{template: spec.own}]}"}).Want(http.StatusCreated)
	history := w.Do("GET /instances/app/history", nil).Want(http.StatusOK).Body
	file := write(t, first.DB)
	if first.Stop(); bytes.Contains(file, []byte("s3cret")) {
		t.Error("the backup holds values in the clear")
	}

	location := dbtest.PostgresURL(t)
	config, postgres, newKey := servertest.ConfigFor(location), dbtest.Open(t, location), secret.NewKey()
	must(open(t, file).Restore(t.Context(), postgres, backup.Options{KeepTokens: true}))
	keys := must(secret.Parse(newKey + "," + config.EncryptionKey))
	if some, none := must(keys.ResealAll(t.Context(), postgres)), must(keys.ResealAll(t.Context(), postgres)); some < 4 || none != 0 {
		t.Errorf("resealed %d values, and then %d", some, none)
	}
	config.EncryptionKey = newKey
	second := servertest.Start(t, config)
	w = w.As(&servertest.Client{T: t, URL: second.URL, Token: w.Token})
	w.Do("GET /instances/app/history", nil).Want(http.StatusOK, history)
	w.Client.Do("GET /kinds/pools.a.io", nil).Want(http.StatusOK, "spec.own")
	w.Do("PUT /instances/app", object{"values": object{"greeting": "moved"}}).Want(http.StatusAccepted)
	w.Await("app", instance.Deployed)

	location = dbtest.SQLiteFile(t)
	must(open(t, write(t, second.DB)).Restore(t.Context(), dbtest.Open(t, location), backup.Options{}))
	second.Stop()
	config = servertest.ConfigFor(location)
	config.EncryptionKey = newKey
	w.As(servertest.Start(t, config).Admin).Do("GET /instances/app", nil).Want(http.StatusOK, `"revision":2`, "moved")
}

func TestBackupAndRestoreWhileServing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		// A member refers to a workspace, so a copy of two moments would not restore.
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for i := 0; ; i++ {
				select {
				case <-stop:
					return
				default:
					_, _ = s.Admin.Try("POST /workspaces", object{"name": fmt.Sprint("w", i)})
					_, _ = s.Admin.Try(fmt.Sprintf("PUT /workspaces/w%d/members/admin", i), object{"role": "owner"})
				}
			}
		}()
		saved := open(t, write(t, s.DB))
		close(stop)
		<-stopped

		s.Admin.User("later")
		if _, err := saved.Restore(t.Context(), s.DB, backup.Options{}); !errors.Is(err, backup.ErrOccupied) {
			t.Errorf("restoring over data, unasked: %v", err)
		}
		s.Admin.Do("GET /users/later", nil).Want(http.StatusOK)
		must(saved.Restore(t.Context(), s.DB, backup.Options{Overwrite: true}))
		s.Admin.Do("GET /users/later", nil).Want(http.StatusNotFound)
	})
}

func TestFilesThatAreNoBackup(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	whole := write(t, s.DB)
	for name, file := range map[string][]byte{"empty": nil, "text": []byte("not a database"), "cut short": whole[:len(whole)/2]} {
		if _, err := backup.Open(t.Context(), bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), "the backup cannot be used") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
