package lifecycle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// cardPod is the template of a pod with one GPU, which runs until it is stopped.
func cardPod(app, restart string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: %s}, annotations: {sandbox.berth.sh/state: running}}, spec: {restartPolicy: %s,
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}, limits: {nvidia.com/gpu: 1}}}]}}`, app, restart)
}

func servedOnCards(kind, name string, replicas int, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}}, template: %[4]s, %s}}`,
		kind, name, replicas, cardPod(name, "Always"), spec)
}

// borrowersOfEachKind hold eight GPUs together.
var borrowersOfEachKind = map[string]string{
	"chat": servedOnCards("Deployment", "chat", 2, ""),
	"store": servedOnCards("StatefulSet", "store", 1, `persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete},
volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`),
	"train":  `{apiVersion: batch/v1, kind: Job, metadata: {name: train}, spec: {backoffLimit: 0, template: ` + cardPod("train", "Never") + `}}`,
	"set":    `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set}, spec: {replicatedJobs: [{name: a, template: {spec: {backoffLimit: 0, template: ` + cardPod("set", "Never") + `}}}]}}`,
	"ray":    `{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray}, spec: {headGroupSpec: {rayStartParams: {}, template: ` + cardPod("ray", "Always") + `}}}`,
	"groups": `{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: groups}, spec: {leaderWorkerTemplate: {size: 2, workerTemplate: ` + cardPod("groups", "Always") + `}}}`,
}

// overhear sets a webhook, and returns a function that gives the events that it has heard of an instance.
func overhear(t *testing.T, admin *servertest.Client) func(name string) []string {
	var mu sync.Mutex
	heard := map[string][]string{}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Event, Instance string }
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			mu.Lock()
			defer mu.Unlock()
			heard[body.Instance] = append(heard[body.Instance], body.Event)
		}
	}))
	t.Cleanup(webhook.Close)
	admin.Do("PUT /webhook", object{"url": webhook.URL}).Want(http.StatusOK)
	return func(name string) []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(heard[name])
	}
}

// awaitAll waits until the health of each instance passes a test, and wants none to be degraded on the way.
func awaitAll(w servertest.Workspace, passes func(name string, h instance.Health) bool) {
	w.T.Helper()
	sandboxtest.Eventually(w.T, func() (err error) {
		var list db.List[instance.InstanceSummary]
		w.Do("GET /instances", nil).Want(http.StatusOK).Into(&list)
		for _, i := range list.Items {
			if i.Health.State == instance.Degraded {
				w.T.Fatalf("%s is %s", i.Name, healthLine(i.Health))
			} else if i.Busy() || !passes(i.Name, i.Health) {
				err = fmt.Errorf("%s is %s and %s, and borrows %v", i.Name, i.Status, healthLine(i.Health), i.Health.Borrowed)
			}
		}
		return err
	})
}

func wantFinding(t *testing.T, r *report.Report, code report.Code, message string) {
	t.Helper()
	if r.Verdict != report.Runs || !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == code && strings.Contains(f.Message, message) }) {
		t.Errorf("want a release that runs, and %s with %q: %+v", code, message, r)
	}
}

func TestBorrowersAreInterruptedAndStartAgain(t *testing.T) {
	t.Parallel()
	owner := newWorld(t, dbtest.SQLiteFile(t), sandboxtest.WithOperators(t).Cluster)
	borrower, heard := owner, overhear(t, owner.server.Admin)
	borrower.Workspace = owner.platform.Workspace(object{"requests.nvidia.com/gpu": "8"})
	owner.Do("PUT /bindings/sandbox", object{"quota": object{"requests.nvidia.com/gpu": "8"}, "guaranteed": object{"nvidia.com/gpu": "8"}}).Want(http.StatusOK)
	replica := borrower.replica()
	claims := func() (uids []string) {
		list, err := owner.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(borrower.Name).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, claim := range list.Items {
			uids = append(uids, string(claim.UID))
		}
		return uids
	}
	cards := func(name string) int { return map[bool]int{false: 1, true: 2}[name == "chat" || name == "groups"] }
	onLoan := func(name string, h instance.Health) bool {
		return h.State == instance.Healthy && !h.Interrupted && slices.Equal(h.Borrowed, []instance.Loan{{Resource: "nvidia.com/gpu", Amount: float64(cards(name))}})
	}
	hears := func(events ...string) {
		t.Helper()
		for name := range borrowersOfEachKind {
			sandboxtest.Eventually(t, func() error {
				if got := heard(name); !slices.Equal(got, events) {
					return fmt.Errorf("of %s the webhook has heard %v, want %v", name, got, events)
				}
				return nil
			})
		}
	}

	for name, manifest := range borrowersOfEachKind {
		wantFinding(t, borrower.installStated(name, manifest).Report, "queue/borrows", fmt.Sprintf("runs on %d borrowed GPU", cards(name)))
	}
	awaitAll(borrower.Workspace, onLoan)
	data := claims()

	reclaiming := owner.installStated("model", servedOnCards("Deployment", "model", 8, ""))
	wantFinding(t, reclaiming.Report, "queue/reclaims", "takes 8 GPUs back from a borrower")
	for _, w := range []servertest.Workspace{borrower.Workspace, replica} {
		awaitAll(w, func(name string, h instance.Health) bool {
			return h.State == instance.HealthQueued && h.Interrupted && h.Ready == 0 && strings.HasPrefix(h.Reason, fmt.Sprintf("its %d borrowed GPU", cards(name)))
		})
	}
	awaitHealth(replica, "chat", "queued 0/2: its 2 borrowed GPUs were taken back by their owner; it starts again by itself")
	awaitAll(owner.Workspace, func(_ string, h instance.Health) bool { return h.State == instance.Healthy && len(h.Borrowed) == 0 })
	hears("instance.interrupted")
	for name := range borrowersOfEachKind {
		replica.Do("GET /instances/"+name+"/diagnostics", nil).Want(http.StatusOK, "run/interrupted").Without(owner.Name, `"error"`)
	}
	owner.Do("GET /instances/model/diagnostics", nil).Want(http.StatusOK, "Preempted another workload").Without(borrower.Name)
	owner.Do("GET /instances/model", nil).Want(http.StatusOK).Without(borrower.Name)

	owner.Uninstall("model")
	awaitAll(replica, onLoan)
	hears("instance.interrupted", "instance.restarted")
	if after := claims(); len(data) != 1 || !slices.Equal(data, after) {
		t.Errorf("the claims were %v, and are %v", data, after)
	}
	interruptAgain(owner, borrower)
}

// interruptAgain does so during an install, and then changes the instances that wait.
func interruptAgain(owner, borrower world) {
	t := owner.t
	borrower.Uninstall("set")
	borrower.installStated("slow", strings.Replace(servedOnCards("Deployment", "slow", 1, ""), "state: running", "state: loading", 1))
	sandboxtest.Eventually(t, func() error {
		if h := listedHealth(borrower.Workspace, "slow"); len(h.Borrowed) == 0 {
			return fmt.Errorf("slow is %s", healthLine(h))
		}
		return nil
	})
	owner.installStated("model", servedOnCards("Deployment", "model", 8, ""))
	awaitAll(borrower.Workspace, func(_ string, h instance.Health) bool { return h.Interrupted && h.Ready == 0 })
	borrower.Await("slow", instance.Deployed)
	same(t, 1, *borrower.deployment("slow").Spec.Replicas)
	owner.Await("model", instance.Deployed)

	if plain := borrower.installStated("web", statedPods("Deployment", "web", "", "")).Report; plain.Verdict != report.Runs || plain.Count(report.Warning) > 0 {
		t.Errorf("a release without accelerators has no part in borrowing: %+v", plain)
	}
	var upgraded instance.Instance
	next := strings.Replace(borrowersOfEachKind["chat"], "app:1", "app:2", 1)
	borrower.Do("PUT /instances/chat", object{"values": object{"manifest": next}}).Want(http.StatusAccepted).Into(&upgraded)
	wantFinding(t, upgraded.Report, "queue/waits", "too few are idle to borrow")
	for _, name := range []string{"store", "train"} {
		borrower.Do("POST /instances/"+name+"/stop", nil).Want(http.StatusAccepted)
	}
	borrower.Uninstall("ray")
	for _, name := range []string{"store", "train"} {
		borrower.Await(name, instance.Stopped)
		awaitHealth(borrower.Workspace, name, "stopped")
		var resumed instance.Instance
		borrower.Do("POST /instances/"+name+"/resume", nil).Want(http.StatusAccepted).Into(&resumed)
		wantFinding(t, resumed.Report, "queue/borrows", "runs on 1 borrowed GPU")
	}
	for _, name := range []string{"store", "train", "chat"} {
		borrower.Await(name, instance.Deployed)
	}
	awaitAll(borrower.Workspace, func(name string, h instance.Health) bool {
		return name == "web" || h.State == instance.HealthQueued && h.Interrupted == (name != "store" && name != "train")
	})
}
