package lifecycle

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

var (
	crowd    = flag.Int("waiting", 12, "how many operations wait at once in TestOperationsWaitWithoutAProcess")
	perSpace = flag.Int("per-workspace", 25, "how many of them share a workspace; each check lists its whole namespace")
	restTime = flag.Duration("rest", 0, "how long to leave them waiting, to measure what that costs")
)

// It is not parallel, since it counts the test program's child processes.
func TestOperationsWaitWithoutAProcess(t *testing.T) {
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Workers = min(*crowd/4, 32)
	w := worldOn(t, config, sandboxtest.Shared(t))
	var workspaces []servertest.Workspace
	start := time.Now()
	for i := range *crowd {
		if i%*perSpace == 0 {
			workspaces = append(workspaces, w.platform.Workspace(object{}))
		}
		workspaces[i / *perSpace].Install(fmt.Sprint("model-", i), object{"state": "loading", "cpu": "1m"}).Want(http.StatusAccepted)
		if i%100 == 99 {
			t.Logf("%d after %s", i+1, time.Since(start).Round(time.Second))
		}
	}
	w.awaitOperations(`parked AND progress LIKE '%not ready yet'`, *crowd)
	same(t, 0, releaseWorkers(t))
	t.Logf("%d operations are parked after %s, and there is no worker", *crowd, time.Since(start).Round(time.Second))
	if *restTime > 0 {
		before := processorTime(t)
		time.Sleep(*restTime)
		t.Logf("in %s the server used %s of a processor, and has %d goroutines", *restTime, (processorTime(t) - before).Round(time.Millisecond), runtime.NumGoroutine())
	}

	start = time.Now()
	for i := range *crowd {
		w.Workspace = workspaces[i / *perSpace]
		w.finishLoading(fmt.Sprint("model-", i))
	}
	w.awaitOperations(`state = 'succeeded'`, *crowd)
	t.Logf("all have succeeded %s after their pods began to turn ready", time.Since(start).Round(time.Second))
	// The workers that have finished rest for a while, which shows that the count can see them.
	same(t, true, releaseWorkers(t) > 0)
}

func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// awaitOperations waits until so many operations meet a condition, for as long as their number grows.
func (w world) awaitOperations(condition string, want int) {
	w.t.Helper()
	for reached := 0; reached < want; {
		sandboxtest.Eventually(w.t, func() error {
			count, err := db.Column[int](w.server.DB.Row(w.t.Context(), `SELECT count(*) FROM operations WHERE `+condition))
			if err == nil && count <= reached {
				return fmt.Errorf("%d of %d operations have %s", count, want, condition)
			}
			reached = count
			return err
		})
	}
}

// releaseWorkers counts the children of this process that run Helm.
func releaseWorkers(t *testing.T) (count int) {
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range statuses {
		status, _ := os.ReadFile(path) // Any process may end meanwhile.
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			continue
		}
		if variables, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "environ")); strings.Contains(string(variables), "=release\x00") {
			count++
		}
	}
	return count
}
