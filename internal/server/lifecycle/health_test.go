package lifecycle

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestHealthFollowsChangesMadeBesideBerth(t *testing.T) {
	w := onSQLite(t)
	accepted := w.installStated("shop", statedPods("Deployment", "web", "running", "replicas: 2"), statedPods("StatefulSet", "db", "running", "replicas: 1"),
		statedPods("Deployment", "spare", "running", "replicas: 0"))
	same(t, instance.Progressing, accepted.Health.State)
	same(t, "healthy 3/3", healthLine(w.Await("shop", instance.Deployed).Health))
	want := func(line string) { t.Helper(); awaitHealth(w.Workspace, "shop", line) }

	w.mergeBeside("deployments.apps", "web", `{"spec": {"replicas": 0}}`)
	want("degraded 1/1: Deployment web is scaled to zero")
	w.Do("GET /instances?health=degraded", nil).Want(http.StatusOK, `"name":"shop"`)
	w.Do("GET /instances?health=healthy", nil).Want(http.StatusOK, `"items":[]`)
	w.Do("GET /instances?health=fine", nil).Want(http.StatusUnprocessableEntity, "query.health")
	w.As(w.Client.Member(w.Name, "vic", "viewer")).Do("GET /instances/shop", nil).Want(http.StatusOK, "Deployment web is scaled to zero")

	w.mergeBeside("deployments.apps", "web", `{"spec": {"replicas": 1}}`)
	want("healthy 2/2")
	for state, line := range map[string]string{
		"crash-loop":        "degraded 1/2: Deployment web has a container that keeps ending",
		"image-pull-failed": "degraded 1/2: Deployment web cannot pull an image",
		"loading":           "progressing 1/2: Deployment web has 0 of 1 pod ready",
	} {
		w.putPodsIn("web", state)
		want(line)
	}
	w.putPodsIn("web", "running")
	want("healthy 2/2")

	w.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "50m"}}).Want(http.StatusOK)
	w.mergeBeside("pods", "db-0", "")
	want("degraded 1/1: StatefulSet db lacks 1 pod")
	w.mergeBeside("statefulsets.apps", "db", "")
	want("degraded 1/1: StatefulSet db is gone")
	if err := w.platform.Cluster.Client.CoreV1().Pods(w.Name).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		t.Fatal(err)
	}
	want("degraded 0/0: Deployment web is refused a pod, by the quota or another rule (and 1 more workload)")

	w.mergeBeside("deployments.apps", "web", "")
	w.mergeBeside("deployments.apps", "spare", "")
	want("missing 0/0: Deployment")
	w.helm("uninstall", "shop", "--keep-history")
	want("missing 0/0: it was uninstalled with Helm")
	w.helm("uninstall", "shop")
	want("missing 0/0: Helm has no record of it")
}

func TestHealthOutlastsANamespaceThatIsDeletedAndRepaired(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	namespaces := w.platform.Cluster.Client.CoreV1().Namespaces()
	if err := namespaces.Delete(t.Context(), w.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	awaitHealth(w.Workspace, "web", "missing 0/0: its namespace is gone")
	// This replica's watch of the records is refused until the repair.
	second := w.replica()
	awaitHealth(second, "web", "missing")
	sandboxtest.Eventually(t, func() error {
		if namespace, err := namespaces.Get(t.Context(), w.Name, metav1.GetOptions{}); err == nil && namespace.DeletionTimestamp != nil {
			return errors.New("the namespace is still being deleted")
		}
		return nil
	})
	sandboxtest.Eventually(t, func() error { return w.server.Workspaces.Repair(t.Context(), "sandbox") })
	w.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}}).Want(http.StatusOK)
	w.deployed("api", nil)
	for _, replica := range []servertest.Workspace{w.Workspace, second} {
		awaitHealth(replica, "web", "missing 0/0: Helm has no record of it")
		awaitHealth(replica, "api", "healthy 1/1")
	}
}

func TestEveryReplicaShowsAnOperationsResultAsSoonAsItHasEnded(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		second := w.replica()
		// A starved replica may say that it does not know yet, but never what was before.
		ended := func(status instance.Status, want string) {
			t.Helper()
			h := second.Await("web", status).Health
			if got := healthLine(h); !strings.HasPrefix(got, want) && h.State != instance.Progressing && h.State != instance.Unknown {
				t.Errorf("once %s, it is %q, want %q", status, got, want)
			}
			awaitHealth(second, "web", want)
		}
		w.Install("web", nil).Want(http.StatusAccepted, `"state":"progressing"`)
		ended(instance.Deployed, "healthy 1/1")
		w.Do("POST /instances/web/stop", nil).Want(http.StatusAccepted, `"state":"progressing"`)
		ended(instance.Stopped, "stopped 0/0")
		w.Do("POST /instances/web/resume", nil).Want(http.StatusAccepted, `"state":"progressing"`)
		ended(instance.Deployed, "healthy 1/1")
		w.Do("PUT /instances/web", object{"values": object{"state": "image-pull-failed"}}).Want(http.StatusAccepted)
		ended(instance.Failed, "degraded")
	})
}

func TestAStoppedInstanceWithPodsIsNotStopped(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	w.Do("POST /instances/web/stop", nil).Want(http.StatusAccepted)
	stopped, tracker := w.Await("web", instance.Stopped).InstanceSummary, w.server.Instances.Health
	awaitHealth(w.Workspace, "web", "stopped 0/0")
	same(t, false, tracker.Restarted(stopped))

	w.platform.Cluster.Apply(t, w.Name, `{apiVersion: v1, kind: Pod, metadata: {name: stray, labels: {app.kubernetes.io/instance: web}},
		spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: "app:1", resources: {requests: {cpu: 10m}}}]}}`)
	awaitHealth(w.Workspace, "web", "degraded 1/1: it was stopped, but still has 1 pod")
	w.mergeBeside("pods", "stray", "")

	w.mergeBeside("deployments.apps", "web", `{"spec": {"replicas": 2}}`)
	awaitHealth(w.Workspace, "web", "healthy 2/2: it was stopped, and has been switched on again")
	w.Until("web", func(i instance.Instance) bool {
		return i.Status == instance.Deployed && tracker.Restarted(i.InstanceSummary)
	})
}

func TestSubscribersHearOfChangesAndFindTheHistory(t *testing.T) {
	w := onSQLite(t)
	made, tracker := w.deployed("web", nil), w.server.Instances.Health
	var mu sync.Mutex
	var heard health.Part
	go tracker.Subscribe(t.Context(), health.Everything, func(change health.Change) {
		mu.Lock()
		defer mu.Unlock()
		if change.Cluster == "sandbox" && change.Namespace == w.Name && change.Release == "web" && change.Instance.Name == "web" {
			heard |= change.Parts
		}
	})
	// A subscriber that never returns holds up no other.
	go tracker.Subscribe(t.Context(), health.Everything, func(health.Change) { <-t.Context().Done() })
	hear := func(parts health.Part) {
		t.Helper()
		sandboxtest.Eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if heard&parts != parts {
				return fmt.Errorf("heard of parts %b, want %b", heard, parts)
			}
			heard = 0
			return nil
		})
	}
	hear(health.Everything)
	w.putPodsIn("web", "loading")
	hear(health.Pods | health.Workloads)
	w.helm("rollback", "web", "1")
	hear(health.Records)

	sandboxtest.Eventually(t, func() error {
		history, current := tracker.History("sandbox", w.Name, "web")
		if !current || history.Deployed().Number != 2 {
			return fmt.Errorf("the history is %v, %v", history, current)
		}
		first := history[0].Record
		if _, hasData := first.Object["data"]; hasData || first.GetUID() == "" || first.GetLabels()["berth.sh/operation"] != made.Operation.ID {
			t.Errorf("the first record is %v", first)
		}
		return nil
	})
}

func TestHealthFindsPodsBehindKindsThatAreDefinedLater(t *testing.T) {
	w, group := onSQLite(t), sandboxtest.Name("late")+".example.com"
	w.deployed("first", nil)
	cluster := w.platform.Cluster
	cluster.Define(t, "Trainer."+group, "Shard."+group)
	w.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}, "grants": object{"kinds": []string{"trainers." + group}}}).Want(http.StatusOK)
	w.installStated("big", "apiVersion: "+group+"/v1\nkind: Trainer\nmetadata: {name: big}\nspec: {image: 'example.com/app:1'}")
	w.Await("big", instance.Deployed)

	cluster.Apply(t, w.Name, fmt.Sprintf("{apiVersion: %s/v1, kind: Shard, metadata: {name: one, %s}}", group, w.ownedBy(group, "Trainer", "big")))
	cluster.Apply(t, w.Name, strings.Replace(statedPods("StatefulSet", "part", "running", "replicas: 2"), "{name: part}", "{name: part, "+w.ownedBy(group, "Shard", "one")+"}", 1))
	awaitHealth(w.Workspace, "big", "healthy 2/2")
	awaitHealth(w.replica(), "big", "healthy 2/2")
	w.putPodsIn("part", "crash-loop")
	awaitHealth(w.Workspace, "big", "degraded 0/2: Trainer big has a container that keeps ending")
	w.mergeBeside("trainers."+group, "big", "")
	awaitHealth(w.Workspace, "big", "missing 0/0: Trainer big is gone")
}

func TestAClusterThatHangsMakesHealthStaleAndNothingGreen(t *testing.T) {
	w := onSQLite(t)
	cluster := w.platform.Cluster
	host := strings.TrimPrefix(cluster.Config.Host, "https://")
	slowLine := newLine(t, host)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	w.Client.Do("POST /clusters", object{"name": "slow", "kubeconfig": strings.ReplaceAll(string(kubeconfig), host, slowLine.address)}).Want(http.StatusCreated)
	far := w
	far.Name = cluster.Namespace(t)
	w.Do("PUT /bindings/slow", object{"namespace": far.Name, "adopt": true}).Want(http.StatusOK)
	for name, cluster := range map[string]string{"near": "sandbox", "broken": "slow", "fine": "slow"} {
		w.Do("POST /instances", object{"name": name, "cluster": cluster, "chart": servertest.App}).Want(http.StatusAccepted)
		w.Await(name, instance.Deployed)
	}
	far.putPodsIn("broken", "crash-loop")
	awaitHealth(w.Workspace, "broken", "degraded")
	sandboxtest.Eventually(t, func() error {
		_, err := db.Column[string](w.server.DB.Row(t.Context(), `SELECT instance FROM instance_health WHERE notes LIKE '%"state":"degraded"%'`))
		return err
	})

	slowLine.Lock()
	unlock := sync.OnceFunc(slowLine.Unlock)
	defer unlock()
	far.mergeBeside("deployments.apps", "fine", `{"spec": {"replicas": 0}}`)
	for _, replica := range []servertest.Workspace{w.Workspace, w.replica()} {
		sandboxtest.Eventually(t, func() error {
			broken := listedHealth(replica, "broken")
			if !slices.Contains([]instance.HealthState{instance.Degraded, instance.Unknown}, broken.State) {
				t.Fatalf("while its cluster is away, it is %+v", broken)
			}
			if !broken.Stale || broken.LastState != instance.Degraded || !listedHealth(replica, "fine").Stale {
				return errors.New(healthLine(broken))
			}
			return nil
		})
		awaitHealth(replica, "near", "healthy 1/1")
	}
	unlock()
	awaitHealth(w.Workspace, "fine", "degraded 0/0: Deployment fine is scaled to zero")
}
