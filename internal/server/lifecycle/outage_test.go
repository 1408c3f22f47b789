package lifecycle

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// line relays connections to an API server. While it is locked, they stay open and carry nothing.
type line struct {
	sync.RWMutex
	address string
}

func newLine(t *testing.T, to string) *line {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	l := &line{address: listener.Addr().String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				go l.relay(near, far)
				go l.relay(far, near)
			}
		}
	}()
	return l
}

func (l *line) relay(to, from net.Conn) {
	_, _ = io.Copy(to, io.TeeReader(from, l))
	_ = to.Close()
}

func (l *line) Write(data []byte) (int, error) {
	l.RLock()
	defer l.RUnlock()
	return len(data), nil
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster, config := sandboxtest.Shared(t), servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Workers = 1
	w := worldOn(t, config, cluster)
	host := strings.TrimPrefix(cluster.Config.Host, "https://")
	slowLine := newLine(t, host)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	w.Client.Do("POST /clusters", object{"name": "slow", "kubeconfig": strings.ReplaceAll(string(kubeconfig), host, slowLine.address)}).Want(http.StatusCreated)
	w.Do("PUT /bindings/slow", object{"namespace": cluster.Namespace(t), "adopt": true}).Want(http.StatusOK)
	on := func(cluster, name, state string) object {
		return object{"name": name, "cluster": cluster, "chart": servertest.App, "values": object{"state": state}}
	}
	// This takes the slow cluster's only worker.
	w.Do("POST /instances", on("slow", "stuck", "loading")).Want(http.StatusAccepted)
	w.Until("stuck", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "stuck") })

	slowLine.Lock()
	defer slowLine.Unlock()
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for i := range 4 {
		waiting.Go(func() {
			check, _ := w.Try("POST /checks", on("slow", fmt.Sprint("new", i), "running"))
			if !strings.Contains(check.Body, `"verdict":"unknown"`) || !strings.Contains(check.Body, "cluster slow") {
				t.Errorf("a check on the slow cluster: %d %s", check.Status, check.Body)
			}
		})
	}
	waiting.Go(func() {
		if install, _ := w.Try("POST /instances", on("slow", "new", "running")); install.Status != http.StatusBadGateway {
			t.Errorf("an install on the slow cluster: %d %s", install.Status, install.Body)
		}
	})
	w.Do("POST /instances", on("sandbox", "web", "running")).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	w.Do("GET /bindings", nil).Want(http.StatusOK, "cluster slow: the API server did not answer in time", `"used":{"requests.cpu":`)
	w.Do("GET /instances/stuck", nil).Want(http.StatusOK, "pending-install")
}

func TestOneWorkspaceCannotTakeEveryWorker(t *testing.T) {
	t.Parallel()
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.Workers = 2
	w := worldOn(t, config, sandboxtest.Shared(t))
	for _, name := range []string{"one", "two"} {
		w.Install(name, object{"state": "loading"}).Want(http.StatusAccepted)
	}
	other := w.platform.Workspace(object{})
	other.Install("web", nil).Want(http.StatusAccepted)
	other.Await("web", instance.Deployed)
}

func TestAChartIsNotBlamedForABindingThatHasLostItsRights(t *testing.T) {
	w := onSQLite(t)
	sandboxtest.Eventually(t, func() error {
		// Again each time, since the server's repair may bring it back.
		_ = w.platform.Cluster.Client.RbacV1().RoleBindings(w.Name).Delete(t.Context(), "berth:tenant", metav1.DeleteOptions{})
		answer := w.Do("POST /checks", object{"name": "web", "chart": servertest.App}).Want(http.StatusOK)
		if !strings.Contains(answer.Body, `"verdict":"unknown"`) || !strings.Contains(answer.Body, "refuses the workspace's own account") {
			return errors.New(answer.Body)
		}
		return nil
	})
}

func TestARegistryThatHangsHoldsUpNoOther(t *testing.T) {
	w := onSQLite(t)
	asked, release := make(chan struct{}, 8), make(chan struct{})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "apiVersion: v1\nentries: {app: [{version: 1.0.0, urls: [app.tgz]}]}")
			return
		}
		_ = http.NewResponseController(w).Flush()
		asked <- struct{}{}
		<-release
		panic(http.ErrAbortHandler)
	}))
	defer registry.Close()
	w.Client.Do("POST /registries", object{"name": "slow", "url": registry.URL}).Want(http.StatusCreated)

	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer close(release)
	for i := range cap(asked) {
		answered := make(chan struct{})
		waiting.Go(func() {
			defer close(answered)
			answer, _ := w.Try("POST /instances", object{"name": fmt.Sprint("app", i), "chart": "slow/app"})
			if answer.Status != http.StatusBadGateway || !strings.Contains(answer.Body, "registry slow") {
				t.Errorf("an install from the slow registry: %d %s", answer.Status, answer.Body)
			}
		})
		select {
		case <-asked:
		case <-answered:
			t.Fatal("the install did not wait for the registry")
		}
	}
	w.deployed("web", nil)
}
