package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// send writes a request's head and the start of its body, and returns the connection for the rest.
func send(t *testing.T, c *servertest.Client, path, header, body string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /api/v1%s HTTP/1.1\r\nHost: berth\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s", path, c.Token, header, body)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func wantAnswer(t *testing.T, conn net.Conn, status int, text string) {
	t.Helper()
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(answer.Body); answer.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("got %d %s, want %d with %q", answer.StatusCode, body, status, text)
	}
}

func chunked(text string) string { return fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(text), text) }

func TestBodiesAreBoundedBeforeTheyAreDecoded(t *testing.T) {
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Memory = 2 << 30
	s := servertest.Start(t, config)
	const inChunks = "Transfer-Encoding: chunked"
	wantAnswer(t, send(t, s.Admin, "/workspaces", inChunks, chunked(`{"name": "lab"}`+strings.Repeat(" ", 100<<10))), http.StatusCreated, "lab")
	wantAnswer(t, send(t, s.Admin, "/workspaces", inChunks, chunked(strings.Repeat(" ", 1<<20+1))), http.StatusRequestEntityTooLarge, "1024 KiB")
	login(visitor(s), "admin", strings.Repeat("x", 20<<10)).Want(http.StatusRequestEntityTooLarge, "16 KiB")

	s.Admin.Do("POST /workspaces/lab/checks", `{"values": {"a": [`+strings.Repeat("0,", 1_000_000)+`0]}}`).Want(http.StatusRequestEntityTooLarge, "keys and values")
	s.Admin.Do("POST /workspaces/lab/checks", object{"valuesYaml": "a: [" + strings.Repeat("0,", 2_000_000) + "0]"}).Want(http.StatusRequestEntityTooLarge, "half of 2048 MiB")
	// Marks within any other string are no nodes, so this one gets as far as its handler.
	s.Admin.Do("POST /workspaces/lab/checks", object{"name": "a", "values": object{"a": `"` + strings.Repeat(",", 1_100_000)}}).Want(http.StatusUnprocessableEntity, "not bound")
}

func TestALargeBodyWaitsUnreadWhileOthersAreAnswered(t *testing.T) {
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Memory = 2 << 30
	s := servertest.Start(t, config)
	s.Admin.Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
	ada, bob := s.Admin.Member("lab", "ada", "deployer"), s.Admin.Member("lab", "bob", "deployer")
	_, release, err := s.Memory.Take(t.Context(), memory.LargeRequests, "ada", 300<<20)
	if err != nil {
		t.Fatal(err)
	}
	body := `{"name": "a"}` + strings.Repeat(" ", 30<<20)
	conn, sent := send(t, ada, "/workspaces/lab/checks", fmt.Sprint("Content-Length: ", len(body)), ""), make(chan error, 1)
	go func() {
		_, err := io.WriteString(conn, body)
		sent <- err
	}()
	for range 20 {
		bob.Do("POST /workspaces/lab/checks", object{"name": "a"}).Want(http.StatusUnprocessableEntity, "not bound")
		ada.Do("GET /me", nil).Want(http.StatusOK)
	}
	if len(sent) > 0 {
		t.Error("the body was read before there was room for it")
	}
	release()
	wantAnswer(t, conn, http.StatusUnprocessableEntity, "not bound")
}

func TestAServerThatIsShortOfMemoryAnswers503AndGoesOn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what a worker holds")
	}
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Memory = 512 << 20
	s := servertest.Start(t, config)
	w := servertest.Connect(s.Admin, sandboxtest.Shared(t)).Workspace(object{})
	const hoards = `{{ $a := repeat 600000000 "x" }}{{ range 100000000000 }}{{ end }}{{ fail (len $a | toString) }}`
	answer := w.Do("POST /checks", object{"name": "a", "chartArchive": servertest.Archive(t, 1, hoards)}).Want(http.StatusServiceUnavailable, "short of memory").Without("verdict")
	if answer.Header.Get("Retry-After") == "" {
		t.Error("the answer does not say when to try again")
	}
	if metrics := plain(t, s.URL+"/metrics", http.StatusOK); strings.Contains(metrics, "berth_memory_evictions_total 0") || !strings.Contains(metrics, "berth_memory_budget_bytes 5.36870912e+08") {
		t.Errorf("the metrics do not show it:\n%s", metrics)
	}

	// In so little memory each kind of work runs one at a time. An operation that waits for ever holds up neither checks nor uninstalls.
	w.Install("stuck", object{"hookState": "running"}).Want(http.StatusAccepted)
	w.Until("stuck", func(i instance.Instance) bool { return i.Operation.State == instance.Running })
	w.Install("next", nil).Want(http.StatusAccepted)
	w.Do("POST /checks", object{"name": "a", "chartArchive": servertest.Archive(t, 2, `{{ fail "no" }}`)}).Want(http.StatusOK, `"verdict":"fails"`)
	w.Uninstall("stuck")
	w.Await("next", instance.Deployed)
}
