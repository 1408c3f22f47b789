package lifecycle

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestAGuaranteeNeedsKueueAndACeilingNeedsCards(t *testing.T) {
	w := onSQLite(t)
	with := func(gpus string, guaranteed object) object {
		return object{"quota": object{"nvidia.com/gpu": gpus}, "guaranteed": guaranteed}
	}
	for _, request := range []string{"POST /bindings/sandbox/preview", "PUT /bindings/sandbox"} {
		w.Do(request, with("8", object{"nvidia.com/gpu": "2"})).Want(http.StatusConflict, "install Kueue 0.17")
		w.Do(request, with("8", object{"nvidia.com/gpu": "0"})).Want(http.StatusOK).Without("guaranteed", "is above", `"queue"`)
		w.Do(request, with("400", nil)).Want(http.StatusOK, "the quota of 400 GPUs is above the 8 that all of cluster sandbox has")
	}
	for want, guaranteed := range map[string]object{
		"9 GPUs is above the quota of 8": {"nvidia.com/gpu": "9"},
		"above the quota of 0":           {"amd.com/gpu": "1"},
		`\"1.5\" is not a whole number`:  {"nvidia.com/gpu": "1.5"},
		`\"-1\" is not a whole number`:   {"nvidia.com/gpu": "-1"},
		`\"4Gi\" is not a whole number`:  {"nvidia.com/gpu": "4Gi"},
		"is not an accelerator":          {"cpu": "1"},
		"under two spellings":            {"nvidia.com/gpu": "1", "requests.nvidia.com/gpu": "1"},
		"devices of a DeviceClass":       {"gpu.example.com.deviceclass.resource.k8s.io/devices": "1"},
	} {
		w.Do("PUT /bindings/sandbox", with("8", guaranteed)).Want(http.StatusUnprocessableEntity, want)
	}
}

// One sandbox serves all steps, each of which starts where the last ended.
func TestGuaranteesOnKueue(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.WithOperators(t, sandbox.Kueue, sandbox.LWS)
	p := plainOn(newWorld(t, dbtest.SQLiteFile(t), cluster.Cluster))
	owner, borrower := p.sharer(), p.sharer()
	for _, step := range []func(owner, borrower sharer){
		adminsObjectsStay, whatRanGoesOn, splitCardsAreAWait, ownerReclaims, queueHolds, driftIsRepaired, lastGuaranteeGoes, lastCardsGoOnce,
	} {
		if step(owner, borrower); t.Failed() {
			return
		}
	}
}

func adminsObjectsStay(owner, borrower sharer) {
	t := owner.t
	const theirs = `{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: theirs}}`
	owner.platform.Cluster.Apply(t, borrower.Name, theirs)
	borrower.guarantee(1).Want(http.StatusConflict, "has a LocalQueue default that this Berth did not write")
	owner.Do("POST /bindings/sandbox/preview", guaranteeOf(1)).Want(http.StatusOK, "workspace "+borrower.Name+": its pods do not go through the cohort")
	same(t, []string{"localqueues/default"}, owner.queuesLeft())
	owner.must(owner.kueue("localqueues").Namespace(borrower.Name).Delete(t.Context(), "default", metav1.DeleteOptions{}))

	t.Log("a namespace that Kueue leaves alone can have no guarantee")
	hooks := owner.platform.Cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	cover := func(expressions string, status int, text string) {
		patch := fmt.Appendf(nil, `{"webhooks": [{"name": "mpod.kb.io", "namespaceSelector": {"matchExpressions": %s}}]}`, expressions)
		_, err := hooks.Patch(t.Context(), "kueue-mutating-webhook-configuration", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		owner.must(err)
		sandboxtest.Eventually(t, func() error {
			if answer := owner.Do("POST /bindings/sandbox/preview", guaranteeOf(1)); answer.Status != status || !strings.Contains(answer.Body, text) {
				return fmt.Errorf("the answer is %d: %s", answer.Status, answer.Body)
			}
			return nil
		})
	}
	cover(`[{"key": "berth.sh/workspace", "operator": "DoesNotExist"}]`, http.StatusConflict, "Kueue does not hold back the pods of namespace "+owner.Name)
	cover(`[]`, http.StatusOK, `"warnings":[]`)
}

func whatRanGoesOn(owner, borrower sharer) {
	t := owner.t
	borrower.install("old", "2m", cardServer("Deployment", "web", 1, 1), cardServer("StatefulSet", "store", 1, 1), cardGroup("group", 1))
	borrower.Await("old", instance.Deployed)
	before := borrower.podUIDs()
	owner.guarantee(6).Want(http.StatusOK, `"inCohort":true`, "6 GPUs is down to 4", "workspace "+borrower.Name+": pods that Kueue did not admit hold 4 GPUs")
	owner.Do("GET /bindings/sandbox", nil).Want(http.StatusOK, "others' pods hold 4").Without(borrower.Name)
	owner.Client.Do("GET /audit?workspace="+owner.Name, nil).Want(http.StatusOK, `"guaranteed"`)
	owner.awaitQuotas("0, 4+4 uses 0, 0+8 uses 0", borrower)
	borrower.guarantee(3).Want(http.StatusConflict, "other workspaces are guaranteed 6, which leaves 2")
	borrower.upgrade("old", cardServer("Deployment", "web", 1, 1), cardServer("StatefulSet", "store", 1, 1), cardGroup("group", 1))
	same(t, before, borrower.podUIDs())

	t.Log("Kueue by itself would refuse each of these changes")
	larger := strings.NewReplacer("16Mi", "32Mi").Replace
	hook := strings.Replace(plainJob("hook", hookOf("pre-upgrade", 0, "hook-succeeded"), ""), "sandbox.berth.sh/state: running", "", 1)
	borrower.upgrade("old", larger(cardServer("Deployment", "web", 1, 1)), larger(cardServer("StatefulSet", "store", 2, 1)), larger(cardGroup("group", 1)), hook)
	owner.awaitQuotas("2, 6+2 uses 0, 0+8 uses 5", borrower)
	borrower.stop("old")
	owner.awaitQuotas("2, 6+2 uses 0, 0+8 uses 0", borrower)
	borrower.Uninstall("old")
}

// Kueue admits a pod of four cards when each node has three free.
func splitCardsAreAWait(owner, borrower sharer) {
	const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: split}}}]}},`
	borrower.install("split", "2m", strings.Replace(cardServer("Deployment", "split", 2, 1), "terminationGrace", apart+" terminationGrace", 1))
	borrower.Await("split", instance.Deployed)
	owner.install("whole", "2m", cardServer("Deployment", "whole", 1, 4))
	owner.Await("whole", instance.Deployed)
	owner.Do("GET /instances/whole", nil).Want(http.StatusOK, "its pods then wait for others to end", "admitted, and left waiting for room on a node: Deployment whole")
	awaitHealth(owner.Workspace, "whole", "queued 0/1: Deployment whole is admitted, and waits for room on a node")
	owner.Do("GET /instances/whole/diagnostics", nil).Want(http.StatusOK, "run/queued").Without(borrower.Name, "run/unschedulable")

	owner.t.Log("a leader that gets the last cards is not ready without its worker, which is no fault either")
	borrower.install("half", "2m", strings.Replace(cardGroup("half", 2), "state: running", "state: loading", 1))
	borrower.Await("half", instance.Deployed)
	awaitHealth(borrower.Workspace, "half", "queued 0/2")
	borrower.Uninstall("half")
	borrower.Uninstall("split")
	owner.awaitPods("whole")
	owner.Uninstall("whole")
}

func ownerReclaims(owner, borrower sharer) {
	t := owner.t
	borrower.install("loan", "2m", cardJob("train", 4), cardServer("StatefulSet", "store", 1, 4), plainDeployment("cpu", "running", ""))
	borrower.awaitPods("cpu store train")
	cpu := borrower.podOf("cpu").UID
	owner.install("own", "2m", cardServer("Deployment", "own", 2, 3))
	owner.Await("own", instance.Deployed)
	borrower.awaitPods("cpu store?")
	owner.awaitQuotas("2, 6+2 uses 6, 0+8 uses 0", borrower)
	same(t, cpu, borrower.podOf("cpu").UID)
}

func driftIsRepaired(owner, borrower sharer) {
	t, before := owner.t, owner.podUIDs()
	owner.must(owner.kueue("localqueues").Namespace(owner.Name).Delete(t.Context(), "default", metav1.DeleteOptions{}))
	owner.must(owner.kueue("resourceflavors").Delete(t.Context(), "berth", metav1.DeleteOptions{}))
	owner.must(owner.kueue("clusterqueues").Delete(t.Context(), "berth-"+owner.Name, metav1.DeleteOptions{}))
	_, err := owner.kueue("cohorts").Patch(t.Context(), "berth", types.MergePatchType, []byte(`{"spec": {"resourceGroups": null}}`), metav1.PatchOptions{})
	owner.must(err)
	owner.awaitQuotas("2, 6+2 uses 6, 0+8 uses 0", borrower)

	t.Log("a cordoned node counts with the cards that are in use, and a resource that no node has is covered once a pod asks for it")
	cordon := func(closed bool) {
		_, err = owner.platform.Cluster.Client.CoreV1().Nodes().Patch(t.Context(), "gpu-1", types.MergePatchType, fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, closed), metav1.PatchOptions{})
		owner.must(err)
	}
	cordon(true)
	owner.platform.Cluster.Apply(t, owner.Name, `{apiVersion: v1, kind: Pod, metadata: {name: fuse, labels: {app: fuse}}, spec: {containers: [{name: a, image: a, resources: {limits: {github.com/fuse: 1}}}]}}`)
	owner.awaitQuotas("1, 6+2 uses 6, 0+8 uses 0", borrower)
	sandboxtest.Eventually(t, func() error {
		if gates := owner.podOf("fuse").Spec.SchedulingGates; len(gates) > 0 {
			return fmt.Errorf("the pod still has %v", gates)
		}
		return nil
	})
	cordon(false)
	owner.mergeBeside("pods", "fuse", "")
	owner.awaitPods("own own")
	same(t, before, owner.podUIDs())
}

func lastGuaranteeGoes(owner, borrower sharer) {
	t, before := owner.t, owner.podUIDs()
	borrower.Do("POST /instances/loan/cancel", nil)
	borrower.ended("loan")
	borrower.Uninstall("loan")
	borrower.install("paused", "2m", cardJob("paused", 1))
	borrower.Await("paused", instance.Deployed)
	borrower.stop("paused")
	borrower.platform.Cluster.Apply(t, borrower.Name, cardJob("train", 3)+"\n---\n"+cardServer("Deployment", "late", 1, 3))
	borrower.awaitPods("late?")

	t.Log("on a cluster that has shrunk, a guarantee can still be lowered")
	nodes := owner.platform.Cluster.Client.CoreV1().Nodes()
	offer := func(gpus int) {
		_, err := nodes.Patch(t.Context(), "gpu-1", types.MergePatchType, fmt.Appendf(nil, `{"status": {"allocatable": {"nvidia.com/gpu": "%d"}}}`, gpus), metav1.PatchOptions{}, "status")
		owner.must(err)
	}
	offer(0)
	owner.guarantee(7).Want(http.StatusConflict, "the nodes of cluster sandbox have 4")
	owner.guarantee(5).Want(http.StatusOK)
	offer(4)

	owner.guarantee(0).Want(http.StatusOK).Without(`"queue"`)
	same(t, nil, owner.queuesLeft())
	borrower.awaitPods("late? train?")
	borrower.resume("paused")
	same(t, before, owner.podUIDs())
	owner.upgrade("own", cardServer("Deployment", "own", 1, 0))
	borrower.awaitPods("late paused train")
	sandboxtest.Eventually(t, func() error {
		namespace, err := owner.platform.Cluster.Client.CoreV1().Namespaces().Get(t.Context(), borrower.Name, metav1.GetOptions{})
		if err == nil && strings.Contains(fmt.Sprint(namespace.Labels, namespace.Annotations), "cohort") {
			return fmt.Errorf("the namespace still has %v and %v", namespace.Labels, namespace.Annotations)
		}
		return err
	})
}

func lastCardsGoOnce(owner, borrower sharer) {
	first, second := owner.sharer(), owner.sharer()
	asks := func(s sharer) func() (servertest.Response, error) {
		return func() (servertest.Response, error) { return s.Try("PUT /bindings/sandbox", guaranteeOf(5)) }
	}
	same(owner.t, []int{http.StatusOK, http.StatusConflict}, race(owner.t, asks(first), asks(second)))

	owner.t.Log("when even one of Kueue's kinds goes, the bindings say so and no queue is left to hold pods back")
	definitions := owner.platform.Cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	definition, err := definitions.Get(owner.t.Context(), "cohorts.kueue.x-k8s.io", metav1.GetOptions{})
	owner.must(err)
	awaitRepair := func(want string, queues int) {
		sandboxtest.Eventually(owner.t, func() error {
			err := owner.server.Workspaces.Repair(owner.t.Context(), "sandbox")
			found, errList := owner.kueue("localqueues").List(owner.t.Context(), metav1.ListOptions{})
			owner.must(errList)
			if state := owner.Do("GET /bindings/sandbox", nil).Body; !strings.Contains(state, want) || len(found.Items) != queues {
				return errors.Join(err, fmt.Errorf("there are %d queues, and the binding is %s", len(found.Items), state))
			}
			return err
		})
	}
	owner.must(definitions.Delete(owner.t.Context(), definition.GetName(), metav1.DeleteOptions{}))
	awaitRepair("guarantees need Kueue", 0)
	definition.SetResourceVersion("")
	_, err = definitions.Create(owner.t.Context(), definition, metav1.CreateOptions{})
	owner.must(err)
	awaitRepair(`"inCohort":true`, 5)

	first.Do("DELETE /bindings/sandbox?abandon=true", nil).Want(http.StatusNoContent)
	second.Do("DELETE /bindings/sandbox", nil).Want(http.StatusNoContent)
	same(owner.t, nil, owner.queuesLeft())
	same(owner.t, "late paused train", borrower.podsNow())
}
