// Package servertest starts real servers for tests, and calls them over HTTP.
package servertest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/server"
)

// Password is that of admin, and of every user that a test makes.
const Password = "correct horse battery"

// key is shared by all servers of a test program, as by replicas.
var key = secret.NewKey()

// Main is the TestMain of a package whose servers check or deploy charts.
func Main(m *testing.M) {
	render.ServeIfWorker()
	release.ServeIfWorker()
	sandboxtest.Main(m)
}

// Server is a server in the test's own process.
type Server struct {
	*server.Server
	URL   string
	Admin *Client
	// Stop ends the server gracefully. The end of the test does so too.
	Stop func()
	log  *syncBuffer
}

// Each runs test with a server on SQLite and with one on PostgreSQL, side by side.
func Each(t *testing.T, test func(t *testing.T, s *Server)) {
	t.Helper()
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		t.Parallel()
		test(t, Start(t, ConfigFor(location)))
	})
}

// ConfigFor describes a server on a database from dbtest. Starting it twice makes two replicas.
func ConfigFor(location string) server.Config {
	config := server.Config{Storage: server.Storage{Data: filepath.Dir(location), EncryptionKey: key}, Lease: 10 * time.Second}
	if db.IsPostgresURL(location) {
		config.Data, config.DatabaseURL = "", location
	}
	return config
}

// Start starts a server on a free loopback port. Its log is shown if the test fails.
func Start(t testing.TB, config server.Config) *Server {
	t.Helper()
	s := &Server{log: &syncBuffer{}}
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	var err error
	s.Server, err = server.Open(ctx, config, slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelInfo})))
	must(t, err)
	_, err = s.Users.Bootstrap(ctx, Password)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)

	ended := make(chan error, 1)
	go func() { ended <- errors.Join(s.Serve(ctx, listener), s.DB.Close()) }()
	s.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("stop the server: %v", err)
		}
		if t.Failed() {
			t.Logf("the server's log:\n%s", s.Logged())
		}
	})
	t.Cleanup(s.Stop)
	s.URL = "http://" + listener.Addr().String()
	s.Admin = SignIn(t, s.URL, "admin")
	return s
}

// Logged is all that the server has logged.
func (s *Server) Logged() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
