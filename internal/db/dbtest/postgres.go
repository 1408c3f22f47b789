package dbtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Postgres is a PostgreSQL server on loopback that belongs to one test.
type Postgres struct {
	URL string

	t            testing.TB
	bin, dataDir string
	port         int
	running      bool
}

// StartPostgres starts a server and stops it when the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	skipIfShort(t)
	// The test's own folder is closed to the unprivileged user that PostgreSQL runs as.
	dir, err := os.MkdirTemp("", "berth-postgres")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	p := &Postgres{t: t, bin: findPrograms(t), dataDir: filepath.Join(dir, "data")}
	p.run("initdb", "--username=berth", "--auth=trust", "--encoding=UTF8", "--no-sync")
	p.port = freePort(t) // As late as can be, since other tests take ports too.
	p.URL = fmt.Sprintf("postgres://berth@127.0.0.1:%d/postgres?sslmode=disable", p.port)
	p.Start()
	t.Cleanup(p.Crash)
	return p
}

// Start starts the server again after Crash, and returns when it has recovered.
func (p *Postgres) Start() {
	options := fmt.Sprintf("-p %d -h 127.0.0.1 -c unix_socket_directories= -c fsync=off", p.port)
	p.run("pg_ctl", "start", "--wait", "--log", filepath.Join(p.dataDir, "log"), "-o", options)
	p.running = true
}

// Crash ends the server without a shutdown.
func (p *Postgres) Crash() {
	if p.running {
		p.running = false
		p.run("pg_ctl", "stop", "--wait", "--mode=immediate")
	}
}

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	words := append([]string{filepath.Join(p.bin, program), "-D", p.dataDir}, args...)
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root.
		words = append([]string{"runuser", "-u", "nobody", "--"}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = filepath.Dir(p.dataDir)
	if output, err := command.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	// Debian keeps them off the PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed: run make test, or set BERTH_TEST_POSTGRES to a server's URL")
	}
	return filepath.Dir(found[len(found)-1])
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}
