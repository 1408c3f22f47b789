package lifecycle

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
)

const refused = http.StatusUnprocessableEntity

var deleting = object{"whenScaled": "Delete", "whenDeleted": "Delete"}

func TestAnUpgradeOrARollbackDeletesAClaimOnlyWithConsent(t *testing.T) {
	s := newStore(t, nil)
	s.upgradeTo(instance.Deployed, object{"claim": "data"})

	s.Do("POST /checks", object{"name": "a"}).Want(http.StatusOK, `"verdict":"runs"`, `"losesData":true`, `"claims":["a-data"]`, "values/dropped", "drops claim")
	s.upgrade(nil).Want(refused, "would lose data", "a-data (1Gi)", "accept "+removed, `"report":`)
	s.upgrade(nil, unmounted).Want(refused, removed)
	s.upgrade(nil, "upgrade/claim-remove").Want(refused, "body.accept")
	s.Do("PUT /instances/a", object{"override": true}).Want(refused, "would lose data")
	s.Do("POST /instances/a/rollback/preview", nil).Want(http.StatusOK, removed, `"change":"removed"`)
	s.Do("POST /instances/a/rollback", nil).Want(refused, "would lose data")
	same(t, 2, s.Await("a", instance.Deployed).Revision)
	s.wantVolumes("a-data in-use")
	s.Do("DELETE /bindings/sandbox/volumes/a-data", nil).Want(http.StatusConflict, "in use by Deployment a")

	s.Do("POST /instances/a/rollback", object{"accept": []string{removed}}).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	s.wantVolumes()
	s.Client.Do("GET /audit?action=rollback&outcome=succeeded", nil).Want(http.StatusOK, `"deleteClaims":"a-data"`)
}

func TestARenameThatFailsKeepsTheOldClaim(t *testing.T) {
	s := newStore(t, object{"claim": "old"})
	old := s.claim("a-old").UID
	s.upgradeTo(instance.Failed, object{"claim": "new", "state": "image-pull-failed"}, removed)
	s.wantVolumes("a-new in-use", "a-old in-use")

	// The way back deletes nothing either: the failed revision's claim may have been written to.
	s.Do("POST /instances/a/rollback", nil).Want(refused, "accept "+unmounted)
	s.Do("POST /instances/a/rollback", object{"accept": []string{unmounted}}).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	s.wantVolumes("a-new kept", "a-old in-use")
	same(t, old, s.claim("a-old").UID)

	s.upgradeTo(instance.Deployed, object{"claim": "new"}, removed)
	s.wantVolumes("a-new in-use")
}

func TestNoOperationDeletesTheClaimOfAFailedUpgrade(t *testing.T) {
	settings := object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "settings"}}
	for name, operate := range map[string]func(store){
		"upgrade": func(s store) {
			diff := s.upgrade(nil, unmounted).Want(http.StatusAccepted, `{"object":{"kind":"ConfigMap","name":"settings"},"change":"removed"}`).Body
			same(s.t, false, strings.Contains(diff, `"name":"a-data"},"change":"removed"`))
			s.Await("a", instance.Deployed)
		},
		"stop": func(s store) {
			s.stop("a")
			s.wantVolumes("a-data in-use", "data-a-db-0 in-use")
			s.upgradeTo(instance.Deployed, nil, unmounted)
		},
		"uninstall": func(s store) { s.Uninstall("a") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, nil)
			s.upgradeTo(instance.Failed, object{"claim": "data", "set": "db", "retention": deleting, "password": "stable", "extra": []object{settings}, "state": "image-pull-failed"})
			password := s.password()
			operate(s)
			s.wantVolumes("a-data kept", "data-a-db-0 kept")
			same(t, []string{"a"}, s.objects())
			same(t, password, s.password())
		})
	}
}

func TestARetentionPolicyDeletesOnlyWhatWasAccepted(t *testing.T) {
	set := func(name string, replicas int, state string) object {
		return object{"set": name, "replicas": replicas, "retention": deleting, "state": state}
	}
	s := newStore(t, set("db", 3, "running"))
	s.upgrade(set("db", 2, "running")).Want(refused, "scaling StatefulSet a-db down", `"claims":["data-a-db-2"]`)
	s.upgradeTo(instance.Deployed, set("db", 2, "running"), removed)
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 in-use")
	// Outside an operation, the claims belong to their StatefulSet alone, as the policy asks.
	same(t, 1, len(s.claim("data-a-db-0").OwnerReferences))

	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	same(t, "", s.Await("a", instance.Stopped).Operation.Warning)
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 in-use")
	s.Do("POST /instances/a/resume", nil).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)

	s.upgrade(set("store", 1, "running")).Want(refused, "StatefulSet a-db is no longer", `"claims":["data-a-db-0","data-a-db-1"]`)
	s.upgradeTo(instance.Failed, set("store", 1, "image-pull-failed"), removed)
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 in-use", "data-a-store-0 in-use")
	s.Do("POST /instances/a/rollback", object{"accept": []string{unmounted}}).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 in-use", "data-a-store-0 kept")
	s.upgradeTo(instance.Deployed, set("store", 1, "running"), removed)
	s.wantVolumes("data-a-store-0 in-use")
}

func TestScalingDownUnderTheDefaultPolicyNeedsNoConsent(t *testing.T) {
	s := newStore(t, object{"set": "db", "replicas": 2})
	s.upgradeTo(instance.Deployed, object{"set": "db"})
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 kept")
	s.upgradeTo(instance.Deployed, object{"set": "db", "replicas": 2})
	s.wantVolumes("data-a-db-0 in-use", "data-a-db-1 in-use")

	s.upgrade(object{"set": "other"}).Want(refused, "accept "+unmounted)
	s.upgradeTo(instance.Deployed, object{"set": "other"}, unmounted, removed)
	s.wantVolumes("data-a-db-0 kept", "data-a-db-1 kept", "data-a-other-0 in-use")
}

func TestAnUninstallKeepsVolumesAndAReinstallFindsThem(t *testing.T) {
	values := object{"claim": "data", "set": "db", "retention": deleting, "password": "stable"}
	s := newStore(t, values)
	chart, set, password := s.claim("a-data").UID, s.claim("data-a-db-0").UID, s.password()
	s.Uninstall("a")
	s.wantVolumes("a-data kept", "data-a-db-0 kept")
	s.Do("GET /bindings/sandbox/volumes?instance=a&state=kept&limit=1", nil).
		Want(http.StatusOK, `"size":"1Gi"`, `"instance":"a"`, `"chart":"store 1.0.0"`, `"keptAt":"`, `"next":"a-data"`)
	s.Do("GET /bindings/sandbox/volumes?instance=b", nil).Want(http.StatusOK, `"items":[]`)

	s.install("a", values).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	s.wantVolumes("a-data in-use", "data-a-db-0 in-use")
	same(t, []any{chart, set, password}, []any{s.claim("a-data").UID, s.claim("data-a-db-0").UID, s.password()})

	// The password goes with the last of the data.
	s.Uninstall("a")
	viewer := s.As(s.User("vera"))
	s.Do("PUT /members/vera", object{"role": "viewer"}).Want(http.StatusOK)
	viewer.Do("DELETE /bindings/sandbox/volumes/a-data", nil).Want(http.StatusForbidden)
	s.Do("DELETE /bindings/sandbox/volumes/nothing", nil).Want(http.StatusNotFound)
	s.Do("DELETE /bindings/sandbox/volumes/a-data", nil).Want(http.StatusNoContent)
	same(t, password, s.password())
	s.Do("DELETE /bindings/sandbox/volumes/data-a-db-0", nil).Want(http.StatusNoContent)
	s.wantVolumes()
	same(t, nil, s.objects())
}

func TestDeleteVolumesTakesOnlyWhatIsTheInstancesAlone(t *testing.T) {
	s := newStore(t, object{"claim": "shared", "set": "db", "replicas": 2, "password": "stable"})
	s.upgradeTo(instance.Deployed, object{"claim": "shared", "set": "db", "password": "stable"})
	s.install("b", object{"existingClaim": "a-shared", "set": "db"}).Want(http.StatusAccepted)
	s.Await("b", instance.Deployed)
	s.createClaim("by-hand")
	s.uninstallWithVolumes()
	s.wantVolumes("a-shared in-use", "by-hand kept", "data-b-db-0 in-use")
	same(t, nil, s.objects())
}

func TestAClaimThatLeavesTheChartButStaysMountedIsKept(t *testing.T) {
	s := newStore(t, object{"claim": "data"})
	s.upgradeTo(instance.Deployed, object{"existingClaim": "a-data"})
	s.wantVolumes("a-data in-use")
}

func TestAHooksClaimIsDeletedOnlyWithConsent(t *testing.T) {
	values := object{"extra": []object{{
		"apiVersion": "v1", "kind": "PersistentVolumeClaim",
		"metadata": object{"name": "scratch", "annotations": object{"helm.sh/hook": "pre-install,pre-upgrade"}},
		"spec":     object{"accessModes": []string{"ReadWriteOnce"}, "resources": object{"requests": object{"storage": "1Gi"}}},
	}}}
	s := newStore(t, values)
	first := s.boundClaim("scratch").UID
	s.upgrade(values).Want(refused, "is a hook")
	s.Uninstall("a")
	s.wantVolumes("scratch kept")
	s.install("a", values).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	same(t, first, s.claim("scratch").UID)
	s.upgradeTo(instance.Deployed, values, removed)
	same(t, false, first == s.claim("scratch").UID)
}

func TestAGeneratedPasswordIsReplacedOnlyWithConsent(t *testing.T) {
	s := newStore(t, object{"password": "random"})
	// With no claim there is no data that could need it.
	s.upgradeTo(instance.Deployed, object{"password": "random", "claim": "data"})
	password := s.password()
	s.upgrade(object{"password": "random", "claim": "data"}).Want(refused, "accept "+replaced, "generated password of Secret a")
	s.upgradeTo(instance.Deployed, object{"password": "stable", "claim": "data"})
	same(t, password, s.password())

	s.upgradeTo(instance.Deployed, object{"password": "random", "claim": "data"}, replaced)
	same(t, false, password == s.password())
	answer := s.Do("POST /instances/a/rollback", nil).Want(refused, "accept "+replaced)
	same(t, false, strings.Contains(answer.Body, password) || strings.Contains(answer.Body, s.password()))

	// Going back from a failed upgrade restores the password that the data has.
	password = s.password()
	s.upgradeTo(instance.Failed, object{"password": "random", "claim": "data", "state": "image-pull-failed"}, replaced)
	s.Do("POST /instances/a/rollback", nil).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	same(t, password, s.password())

	s.Uninstall("a")
	s.install("a", object{"password": "random", "claim": "data"}).Want(refused, "accept "+replaced)
}

func TestAPasswordStaysWithDataThatIsLeftUnmounted(t *testing.T) {
	values := object{"set": "db", "password": "stable"}
	s := newStore(t, values)
	password := s.password()
	s.upgradeTo(instance.Deployed, nil, unmounted)
	s.upgradeTo(instance.Deployed, values)
	same(t, password, s.password())
}

func TestAPasswordGoesWithDataThatIsDeleted(t *testing.T) {
	s := newStore(t, object{"claim": "data", "password": "stable"})
	s.upgradeTo(instance.Deployed, nil, removed)
	same(t, "", s.password())
}

func TestAnUninstallKeepsThePasswordForAClaimThatWasMadeByHand(t *testing.T) {
	s := newStore(t, nil)
	s.createClaim("by-hand")
	values := object{"existingClaim": "by-hand", "password": "stable"}
	s.upgradeTo(instance.Deployed, values)
	password := s.password()
	s.Uninstall("a")
	s.install("a", values).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	same(t, password, s.password())
}

func TestAnUninstallKeepsTheClaimsThatAnObjectOfTheReleaseOwns(t *testing.T) {
	// A ConfigMap stands for an operator's resource: the garbage collector treats all owners alike.
	s := newStore(t, object{"extra": []object{{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "database"}}}})
	core := s.platform.Cluster.Client.CoreV1()
	owner, err := core.ConfigMaps(s.Name).Get(t.Context(), "database", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	s.createClaim("database-1", *metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap")))
	s.wantVolumes("database-1 in-use")
	s.upgrade(nil).Want(refused, "ConfigMap database is no longer in the release", "database-1")
	s.Uninstall("a")
	s.wantVolumes("database-1 kept")
}
