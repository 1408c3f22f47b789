package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// ownedBy is the metadata that an operator gives to what it makes of an object.
func (w world) ownedBy(group, kind, name string) string {
	w.t.Helper()
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}
	owner, err := w.platform.Cluster.Dynamic.Resource(resource).Namespace(w.Name).Get(w.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s/v1, kind: %s, name: %s, uid: %s, controller: true}]", group, kind, name, owner.GetUID())
}

func (w world) shareOf(name string) (share instance.Share) {
	var shares db.List[instance.Share]
	w.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK).Into(&shares)
	for _, found := range shares.Items {
		if found.Instance == name {
			share = found
		}
	}
	return share
}

func TestPodsBelongToAnInstanceThroughKindsThatTheWorkspaceCannotRead(t *testing.T) {
	s, group := newStore(t, nil), sandboxtest.Name("chain")+".example.com"
	cluster, before := s.platform.Cluster, s.shareOf("a").Pods
	cluster.Define(t, "Trainer."+group, "Shard."+group)
	s.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}, "grants": object{"kinds": []string{"trainers." + group}}}).Want(http.StatusOK)
	s.upgradeTo(instance.Deployed, object{"extra": []object{
		{"apiVersion": group + "/v1", "kind": "Trainer", "metadata": object{"name": "big"}, "spec": object{"image": "example.com/app:1"}},
	}})

	cluster.Apply(t, s.Name, fmt.Sprintf("{apiVersion: %s/v1, kind: Shard, metadata: {name: one, %s}}", group, s.ownedBy(group, "Trainer", "big")))
	set := func(name, cpu string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s, %s}, spec: {selector: {matchLabels: {app: %[1]s}},
			template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "app:1", resources: {requests: {cpu: %[3]s}}}]}}}}`, name, s.ownedBy(group, "Shard", "one"), cpu)
	}
	cluster.Apply(t, s.Name, set("fits", "100m"))
	cluster.Apply(t, s.Name, set("large", "64"))
	sandboxtest.Eventually(t, func() error {
		diagnosis := string(s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK).Body)
		if share := s.shareOf("a"); share.Ready != before+1 || !strings.Contains(diagnosis, "has no room for a pod of Trainer big") {
			return fmt.Errorf("the share is %+v, and the diagnosis %s", share, diagnosis)
		}
		return nil
	})
	s.Do("GET /instances/a/logs?pod=fits-0", nil).Want(http.StatusOK)
}

func TestDevicesAreSharedOut(t *testing.T) {
	s, class := newStore(t, nil), sandboxtest.Name("share")+".example.com"
	key := class + ".deviceclass.resource.k8s.io/devices"
	s.Do("PUT /bindings/sandbox", object{"quota": object{key: "4"}}).Want(http.StatusOK)
	s.upgradeTo(instance.Deployed, object{"extra": []object{{
		"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": object{"name": "cards"},
		"spec": object{"devices": object{"requests": []object{{"name": "gpu", "exactly": object{"deviceClassName": class, "count": 3}}}}},
	}}})
	same(t, "3", s.shareOf("a").Used[key])

	// A stop keeps a claim that a pod from outside the release names.
	s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: guest},
		spec: {resourceClaims: [{name: gpu, resourceClaimName: cards}], containers: [{name: main, image: "app:1"}]}}`)
	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	s.Await("a", instance.Stopped)
	claim, err := s.platform.Cluster.Client.ResourceV1().ResourceClaims(s.Name).Get(t.Context(), "cards", metav1.GetOptions{})
	if err != nil || claim.DeletionTimestamp != nil {
		t.Errorf("got %v, %v", claim, err)
	}
}

func TestAStopLastsUntilThePodsAreGone(t *testing.T) {
	s := newStore(t, object{"extra": []object{{
		"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "slow"},
		"spec": object{"containers": []object{{"name": "main", "image": "example.com/app:1"}}},
	}}})
	hold := func(finalizers string) {
		s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: slow, finalizers: [`+finalizers+`]}}`)
	}
	hold("example.com/hold")
	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	s.Until("a", func(i instance.Instance) bool { return i.Operation.Progress == "waiting for Pod slow to go" })
	hold("")
	same(t, "", s.Await("a", instance.Stopped).Operation.Warning)
}

func TestAStopWaitsThroughKindsThatTheWorkspaceCannotRead(t *testing.T) {
	s, group := newStore(t, nil), sandboxtest.Name("hidden")+".example.com"
	cluster := s.platform.Cluster
	cluster.Define(t, "Pool."+group, "Shard."+group)
	s.operatePools(group)
	s.Client.Do("POST /kinds", object{"yaml": "group: " + group + poolDescription}).Want(http.StatusCreated)
	s.Do("PUT /bindings/sandbox", object{"grants": object{"kinds": []string{"pools." + group}}}).Want(http.StatusOK)
	s.upgradeTo(instance.Deployed, object{"extra": []object{{
		"apiVersion": group + "/v1", "kind": "Pool", "metadata": object{"name": "pool"},
		"spec": object{"containers": []object{{"name": "main", "image": "example.com/app:1"}}},
	}}})
	cluster.Apply(t, s.Name, fmt.Sprintf("{apiVersion: %s/v1, kind: Shard, metadata: {name: one, %s}}", group, s.ownedBy(group, "Pool", "pool")))
	cluster.Apply(t, s.Name, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: far, %s}, spec: {containers: [{name: main, image: "app:1"}]}}`, s.ownedBy(group, "Shard", "one")))

	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	s.Until("a", func(i instance.Instance) bool { return i.Operation.Progress == "waiting for Pod far to go" })
	if err := cluster.Client.CoreV1().Pods(s.Name).Delete(t.Context(), "far", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	same(t, "", s.Await("a", instance.Stopped).Operation.Warning)
}
