package lifecycle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/server/servertest"
)

type object = servertest.Object

func TestMain(m *testing.M) { servertest.Main(m) }

// world is a server with a workspace of two CPUs on the shared sandbox.
type world struct {
	servertest.Workspace
	t        *testing.T
	server   *servertest.Server
	platform *servertest.Platform
	location string
}

// onBoth runs a test on both databases.
func onBoth(t *testing.T, test func(t *testing.T, w world)) {
	t.Parallel()
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		t.Parallel()
		test(t, newWorld(t, location, sandboxtest.Shared(t)))
	})
}

// onSQLite is for a test of what the database has no part in.
func onSQLite(t *testing.T) world {
	t.Parallel()
	return newWorld(t, dbtest.SQLiteFile(t), sandboxtest.Shared(t))
}

func newWorld(t *testing.T, location string, cluster *sandboxtest.Cluster) world {
	w := worldOn(t, servertest.ConfigFor(location), cluster)
	w.location = location
	return w
}

func worldOn(t *testing.T, config server.Config, cluster *sandboxtest.Cluster) world {
	s := servertest.Start(t, config)
	platform := servertest.Connect(s.Admin, cluster)
	return world{Workspace: platform.Workspace(object{"requests.cpu": "2"}), t: t, server: s, platform: platform}
}

// replica starts another server on the same database.
func (w world) replica() servertest.Workspace {
	return w.As(servertest.Start(w.t, servertest.ConfigFor(w.location)).Admin)
}

func (w world) deployed(name string, values object) instance.Instance {
	w.t.Helper()
	w.Install(name, values).Want(http.StatusAccepted)
	return w.Await(name, instance.Deployed)
}

func (w world) upgraded(name string, values object, status instance.Status) instance.Instance {
	w.t.Helper()
	w.Do("PUT /instances/"+name, object{"values": values}).Want(http.StatusAccepted)
	return w.Await(name, status)
}

func (w world) helm(args ...string) []byte {
	w.t.Helper()
	command := exec.Command("helm", append(args, "--kubeconfig", w.platform.Cluster.Kubeconfig(), "--namespace", w.Name)...)
	command.Stderr = w.t.Output()
	output, err := command.Output()
	if err != nil {
		w.t.Fatalf("helm %v: %v", args, err)
	}
	return output
}

// helmUninstall does the waiting itself, since Helm's may end with an error while the objects are still going.
func (w world) helmUninstall(name string, flags ...string) {
	w.t.Helper()
	w.helm(append([]string{"uninstall", name, "--cascade=foreground"}, flags...)...)
	sandboxtest.Eventually(w.t, func() error {
		going, err := exec.Command("kubectl", "get", "deployments,statefulsets,jobs,services,configmaps,secrets,persistentvolumeclaims", "--output=jsonpath={.items[*].metadata.deletionTimestamp}",
			"--kubeconfig", w.platform.Cluster.Kubeconfig(), "--namespace", w.Name).Output()
		if err == nil && len(bytes.TrimSpace(going)) > 0 {
			return errors.New("objects are still being deleted")
		}
		return err
	})
}

// wantHistory compares both Berth's history and the Helm program's with statuses, oldest first.
func (w world) wantHistory(name string, statuses ...string) {
	w.t.Helper()
	var berth db.List[instance.Revision]
	w.Do("GET /instances/"+name+"/history", nil).Want(http.StatusOK).Into(&berth)
	var helm []struct{ Status string }
	if err := json.Unmarshal(w.helm("history", name, "--output=json"), &helm); err != nil {
		w.t.Fatal(err)
	}
	var berths, helms []string
	for _, revision := range slices.Backward(berth.Items) {
		berths = append(berths, revision.Status)
	}
	for _, revision := range helm {
		helms = append(helms, revision.Status)
	}
	same(w.t, statuses, berths)
	same(w.t, statuses, helms)
}

func (w world) deployment(name string) *appsv1.Deployment {
	w.t.Helper()
	found, err := w.platform.Cluster.Client.AppsV1().Deployments(w.Name).Get(w.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return found
}

// running is the size, greeting and namespace that the Deployment has.
func (w world) running(name string) string {
	env := w.deployment(name).Spec.Template.Spec.Containers[0].Env
	return fmt.Sprint(env[0].Value, " ", env[1].Value, " ", env[2].Value == w.Name)
}

// objects lists the names of the ConfigMaps and Secrets that Helm made.
func (w world) objects() (names []string) {
	w.t.Helper()
	core := w.platform.Cluster.Client.CoreV1()
	configs, err := core.ConfigMaps(w.Name).List(w.t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"})
	if err != nil {
		w.t.Fatal(err)
	}
	secrets, err := core.Secrets(w.Name).List(w.t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"})
	if err != nil {
		w.t.Fatal(err)
	}
	for _, item := range secrets.Items {
		names = append(names, item.Name)
	}
	for _, item := range configs.Items {
		names = append(names, item.Name)
	}
	return names
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
