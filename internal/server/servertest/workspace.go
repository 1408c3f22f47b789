package servertest

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

//go:embed app
var charts embed.FS

// App is the chart that Connect publishes; see app/values.yaml.
const App = "charts/app"

// Platform is a server that knows a sandbox as cluster "sandbox", and a folder of its registry as registry "charts".
type Platform struct {
	Admin   *Client
	Cluster *sandboxtest.Cluster
	folder  string
}

// Connect has an admin register the sandbox, and publishes App.
func Connect(admin *Client, cluster *sandboxtest.Cluster) *Platform {
	t := admin.T
	t.Helper()
	p := &Platform{Admin: admin, Cluster: cluster, folder: sandboxtest.Name("charts")}
	app, err := fs.Sub(charts, "app")
	must(t, err)
	p.Publish(app)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	admin.Do("POST /clusters", Object{"name": "sandbox", "kubeconfig": string(kubeconfig)}).Want(http.StatusCreated)
	admin.Do("POST /registries", Object{"name": "charts", "url": "oci://" + cluster.RegistryHost() + "/" + p.folder, "plainHttp": true}).Want(http.StatusCreated)
	return p
}

// Publish adds a chart to registry "charts".
func (p *Platform) Publish(chart fs.FS) { p.Cluster.PushChart(p.Admin.T, p.folder, chart) }

// Workspace is a bound workspace, seen by one user. Its namespace has its name.
type Workspace struct {
	*Client
	Name string
}

// Workspace creates one, seen by the admin, with a quota such as {"requests.cpu": "2"}.
func (p *Platform) Workspace(quota Object) Workspace {
	p.Admin.T.Helper()
	w := Workspace{Client: p.Admin, Name: sandboxtest.Name("team")}
	w.Client.Do("POST /workspaces", Object{"name": w.Name}).Want(http.StatusCreated)
	w.T.Cleanup(func() {
		_ = p.Cluster.Client.CoreV1().Namespaces().Delete(context.Background(), w.Name, metav1.DeleteOptions{})
	})
	w.Do("PUT /bindings/sandbox", Object{"quota": quota}).Want(http.StatusOK)
	return w
}

// As is the same workspace, seen through another client.
func (w Workspace) As(c *Client) Workspace { return Workspace{Client: c, Name: w.Name} }

// Do is Client.Do for a path below the workspace.
func (w Workspace) Do(request string, body any) Response {
	w.T.Helper()
	return w.Client.Do(w.below(request), body)
}

// Try is Client.Try for a path below the workspace.
func (w Workspace) Try(request string, body any) (Response, error) {
	return w.Client.Try(w.below(request), body)
}

func (w Workspace) below(request string) string {
	return strings.Replace(request, " ", " /workspaces/"+w.Name, 1)
}

// Install asks for an instance of App.
func (w Workspace) Install(name string, values Object) Response {
	w.T.Helper()
	return w.Do("POST /instances", Object{"name": name, "chart": App, "values": values})
}

// Await waits until no operation runs, and ends the test unless the instance then has the status.
func (w Workspace) Await(name string, status instance.Status) (current instance.Instance) {
	w.T.Helper()
	w.Until(name, func(i instance.Instance) bool {
		current = i
		return !i.Busy()
	})
	if current.Status != status {
		w.T.Fatalf("%s is %s, want %s: %s", name, current.Status, status, current.Operation.Cause)
	}
	return current
}

// Until waits for a state of the instance.
func (w Workspace) Until(name string, reached func(instance.Instance) bool) {
	w.T.Helper()
	sandboxtest.Eventually(w.T, func() error {
		var current instance.Instance
		w.Do("GET /instances/"+name, nil).Want(http.StatusOK).Into(&current)
		if !reached(current) {
			return fmt.Errorf("%s is %s: %s%s", name, current.Status, current.Operation.Progress, current.Operation.Cause)
		}
		return nil
	})
}

// Uninstall removes an instance, and waits until it answers 404.
func (w Workspace) Uninstall(name string) {
	w.T.Helper()
	w.Do("DELETE /instances/"+name, nil).Want(http.StatusAccepted)
	sandboxtest.Eventually(w.T, func() error {
		if answer := w.Do("GET /instances/"+name, nil); answer.Status != http.StatusNotFound {
			return fmt.Errorf("%s is still there: %s", name, answer.Body)
		}
		return nil
	})
}
