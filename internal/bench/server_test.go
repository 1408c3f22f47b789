//go:build unix

package bench

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

type object = servertest.Object

// server is `berth serve` in a process of its own, so that its memory can be measured.
type server struct {
	*servertest.Platform
	data string
	pid  int
}

func startServer(b *testing.B) *server { return startProgram(b, *berth) }

func startProgram(b *testing.B, program string) *server {
	return startOn(b, program, sandboxtest.Shared(b))
}

func startOn(b *testing.B, program string, cluster *sandboxtest.Cluster) *server {
	s := &server{data: b.TempDir()}
	serve := command(b, program, "serve", "--listen", "127.0.0.1:0", "--data", s.data, "--log-level", "error")
	serve.Env, serve.Stderr = append(serve.Env, "BERTH_ADMIN_PASSWORD="+servertest.Password), os.Stderr
	out, err := serve.StdoutPipe()
	must(b, err)
	must(b, serve.Start())
	b.Cleanup(func() {
		must(b, serve.Process.Signal(syscall.SIGTERM))
		must(b, serve.Wait())
	})
	greeting, err := bufio.NewReader(out).ReadString('\n')
	must(b, err)
	words := strings.Fields(greeting)
	s.Platform, s.pid = servertest.Connect(servertest.SignIn(b, words[len(words)-1], "admin"), cluster), serve.Process.Pid
	return s
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// reportPeakMemory reads Linux's record of the most that the server has held.
func (s *server) reportPeakMemory(b *testing.B) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	must(b, err)
	kibibytes, err := strconv.ParseFloat(string(peakLine.FindSubmatch(status)[1]), 64)
	must(b, err)
	figure(b, kibibytes/1024, "MiB")
}

// checking asks for a check with other values each time, and wants the verdict if one is given.
func checking(w servertest.Workspace, chart string, values object, verdict ...string) work {
	round := 0
	return timed(func() {
		round++
		values["global"] = object{"round": round}
		w.Do("POST /checks", object{"name": "app", "chart": chart, "values": values}).Want(http.StatusOK, verdict...)
	})
}

var nameLine = regexp.MustCompile(`(?m)^name: *"?([\w-]+)`)

func BenchmarkRepeatedServerCheck(b *testing.B) {
	s := startServer(b)
	w := s.Workspace(object{})
	eachChart(b, func(b *testing.B, dir string) float64 {
		metadata, err := os.ReadFile(filepath.Join(dir, "Chart.yaml"))
		must(b, err)
		s.Publish(os.DirFS(dir))
		costs := compare(checking(w, "charts/"+string(nameLine.FindSubmatch(metadata)[1]), object{}), helmTemplate(b, dir))
		return report(b, costs[0], costs[1])
	})
}

// BenchmarkInstalls gives Helm the same chart from a folder, and namespaces that were bound in the same way.
func BenchmarkInstalls(b *testing.B) {
	const workspaces, each = 20, 10
	s := startServer(b)
	install := func(one func(w servertest.Workspace, name string) error) cost {
		var all []servertest.Workspace
		for range workspaces {
			all = append(all, s.Workspace(object{"requests.cpu": "1"}))
		}
		return timed(func() {
			var group errgroup.Group
			for _, w := range all {
				group.Go(func() (err error) {
					for i := 0; i < each && err == nil; i++ {
						err = one(w, fmt.Sprint("app-", i))
					}
					return err
				})
			}
			must(b, group.Wait())
		})()
	}
	withHelm := install(func(w servertest.Workspace, name string) error {
		said, err := command(b, "helm", "install", name, "../server/servertest/app", "-n", w.Name, "--set", "cpu=10m", "--wait").CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, said)
		}
		return nil
	})
	report(b, install(deploy), withHelm)
}

func deploy(w servertest.Workspace, name string) error {
	answer, err := w.Try("POST /instances", object{"name": name, "chart": servertest.App, "values": object{"cpu": "10m"}})
	for err == nil && strings.Contains(answer.Body, `"status":"pending-install"`) {
		time.Sleep(100 * time.Millisecond)
		answer, err = w.Try("GET /instances/"+name, nil)
	}
	if err == nil && !strings.Contains(answer.Body, `"status":"`+string(instance.Deployed)) {
		return fmt.Errorf("%s: %s", name, answer.Body)
	}
	return err
}

// BenchmarkPageOfInstances writes the rows straight into the servers' databases.
func BenchmarkPageOfInstances(b *testing.B) {
	page := func(stored int) work {
		s := startServer(b)
		w := s.Workspace(object{})
		database, err := db.Open(b.Context(), filepath.Join(s.data, "berth.db"))
		must(b, err)
		_, err = database.Exec(b.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO instances (id, workspace, name, cluster, namespace, chart, version, digest, status, revision, operation, resume_to, warned, created_at, updated_at)
			SELECT i, $2, 'app-' || i, 'sandbox', $2, 'charts/app', '1.0.0', '', 'deployed', 1, '', 0, false, $3, $3 FROM n`, stored, w.Name, db.Now())
		must(b, errors.Join(err, database.Close()))
		return timed(func() {
			for range 20 {
				w.Do("GET /instances?limit=50", nil).Want(http.StatusOK, "app-100")
			}
		})
	}
	costs := compare(page(10_000), page(100))
	report(b, costs[0], costs[1])
}

func BenchmarkLargeIndex(b *testing.B) {
	var index strings.Builder
	index.WriteString("apiVersion: v1\nentries:\n")
	for chart := 0; index.Len() < 50<<20; chart++ {
		fmt.Fprintf(&index, "  chart-%d:\n", chart)
		for version := range 300 {
			fmt.Fprintf(&index, "  - apiVersion: v2\n    name: chart-%d\n    version: 1.%d.0\n    created: \"2026-01-01T00:00:00Z\"\n    digest: \"%064x\"\n"+
				"    description: %s\n    keywords:\n    - one\n    - two\n    maintainers:\n    - name: Example\n      url: https://example.com\n    urls:\n    - chart-%[1]d-1.%[2]d.0.tgz\n",
				chart, version, chart*1000+version, strings.Repeat("A chart that does nothing. ", 8)+"Really.")
		}
	}
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, index.String()) }))
	defer repository.Close()
	s := startServer(b)
	s.Admin.Do("POST /registries", object{"name": "large", "url": repository.URL}).Want(http.StatusCreated)
	s.Admin.Do("GET /charts?search=chart-12", nil).Want(http.StatusOK, "large/chart-12")
	s.Admin.Do("GET /charts/versions?chart=large/chart-12", nil).Want(http.StatusOK, "1.299.0")
	s.reportPeakMemory(b)
}
