package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/server/servertest"
)

const configVariable = "BERTH_CHAOS_REPLICA"

func TestMain(m *testing.M) {
	if config := os.Getenv(configVariable); config != "" {
		fmt.Fprintln(os.Stderr, "the replica ended:", serve(config))
		os.Exit(1)
	}
	servertest.Main(m)
}

func serve(encoded string) error {
	var config server.Config
	if err := json.Unmarshal([]byte(encoded), &config); err != nil {
		return err
	}
	slog.SetLogLoggerLevel(slog.LevelWarn)
	s, err := server.Open(context.Background(), config, slog.Default())
	if err != nil {
		return err
	}
	if _, err := s.Users.Bootstrap(context.Background(), servertest.Password); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return s.Serve(context.Background(), listener)
}

// replica is a server in a process group of its own, which its workers share.
type replica struct {
	t       *testing.T
	config  server.Config
	log     io.Writer
	command *exec.Cmd
	url     atomic.Value
}

type replicas []*replica

func startReplicas(t *testing.T, location string, count int) (all replicas) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the replicas' log:\n%s", text[max(len(text)-8000, 0):])
		}
	})
	config := servertest.ConfigFor(location)
	config.Lease = *lease
	for range count {
		r := &replica{t: t, config: config, log: log}
		r.start()
		t.Cleanup(r.kill)
		all = append(all, r)
	}
	return all
}

// call repeats a request, on any replica and with one key, until a server gives an answer that is not an outage.
func (all replicas) call(w servertest.Workspace, key, request string, body any) (answer servertest.Response, err error) {
	client := w.With("Idempotency-Key", key)
	for start := time.Now(); time.Since(start) < stuck; time.Sleep(200 * time.Millisecond) {
		client.URL = all[rand.IntN(len(all))].url.Load().(string)
		if answer, err = w.As(client).Try(request, body); err == nil && answer.Status < http.StatusInternalServerError {
			break
		}
	}
	return answer, err
}

func (r *replica) start() {
	program, _ := os.Executable()
	config, _ := json.Marshal(r.config)
	r.command = exec.Command(program)
	r.command.Env, r.command.Stderr = []string{configVariable + "=" + string(config)}, r.log
	r.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	said, err := r.command.StdoutPipe()
	if err == nil {
		err = r.command.Start()
	}
	var url string
	if err == nil {
		_, err = fmt.Fscanln(said, &url)
	}
	if err != nil {
		r.t.Fatalf("start a replica: %v", err)
	}
	r.url.Store(url)
}

// kill ends the server alone. Its workers must notice that by themselves.
func (r *replica) kill() {
	_ = r.command.Process.Kill()
	_, _ = r.command.Process.Wait()
}

// signalAll reaches the server and its workers, as the freezing of their machine would.
func (r *replica) signalAll(signal syscall.Signal) { _ = syscall.Kill(-r.command.Process.Pid, signal) }

// workers lists the server's children that are running Helm.
func (r *replica) workers() (pids []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", r.command.Process.Pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for _, child := range strings.Fields(string(children)) {
			if pid, _ := strconv.Atoi(child); isWorker(pid) && isConnected(pid) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func isWorker(pid int) bool {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return bytes.Contains(environment, []byte("BERTH_WORKER=release"))
}

// isConnected tells a worker in the middle of an operation from one that waits for the next.
func isConnected(pid int) bool {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(files, func(file string) bool {
		target, _ := os.Readlink(file)
		return strings.HasPrefix(target, "socket:")
	})
}
