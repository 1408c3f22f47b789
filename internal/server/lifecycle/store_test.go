package lifecycle

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

const (
	removed   = "upgrade/claim-removed"
	unmounted = "upgrade/claim-unmounted"
	replaced  = "upgrade/password-replaced"
)

// store is a world that deploys testdata/store as the instance "a".
type store struct{ world }

func newStore(t *testing.T, values object) store {
	s := store{onSQLite(t)}
	s.platform.Publish(os.DirFS("testdata/store"))
	s.install("a", values).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	return s
}

func (s store) install(name string, values object, accept ...string) servertest.Response {
	s.t.Helper()
	return s.Do("POST /instances", object{"name": name, "chart": "charts/store", "values": values, "accept": append([]string{}, accept...)})
}

func (s store) upgrade(values object, accept ...string) servertest.Response {
	s.t.Helper()
	return s.Do("PUT /instances/a", object{"values": values, "accept": append([]string{}, accept...)})
}

func (s store) upgradeTo(status instance.Status, values object, accept ...string) instance.Instance {
	s.t.Helper()
	s.upgrade(values, accept...).Want(http.StatusAccepted)
	return s.Await("a", status)
}

func (s store) uninstallWithVolumes() {
	s.t.Helper()
	s.Do("DELETE /instances/a?deleteVolumes=true", nil).Want(http.StatusAccepted)
	sandboxtest.Eventually(s.t, func() error {
		if answer := s.Do("GET /instances/a", nil); answer.Status != http.StatusNotFound {
			return fmt.Errorf("it is still there: %s", answer.Body)
		}
		return nil
	})
}

// wantVolumes compares each volume's name and state, once the garbage collector has had its turn.
func (s store) wantVolumes(want ...string) {
	s.t.Helper()
	s.awaitCollector()
	var listed db.List[instance.Volume]
	s.Do("GET /bindings/sandbox/volumes", nil).Want(http.StatusOK).Into(&listed)
	var got []string
	for _, volume := range listed.Items {
		if volume.State != instance.VolumeDeleting {
			got = append(got, volume.Name+" "+volume.State)
		}
	}
	same(s.t, want, got)
}

// awaitCollector has the garbage collector delete an orphan of its own, which queues behind any claim that it would delete.
func (s store) awaitCollector() {
	s.t.Helper()
	configs := s.platform.Cluster.Client.CoreV1().ConfigMaps(s.Name)
	orphan := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "orphan", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "none", UID: "none"}}}}
	if _, err := configs.Create(s.t.Context(), orphan, metav1.CreateOptions{}); err != nil {
		s.t.Fatal(err)
	}
	sandboxtest.Eventually(s.t, func() error {
		if _, err := configs.Get(s.t.Context(), "orphan", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the orphan is still there: %w", err)
		}
		return nil
	})
}

func (s store) claim(name string) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	claim, err := s.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(s.Name).Get(s.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	return claim
}

func (s store) boundClaim(name string) (claim *corev1.PersistentVolumeClaim) {
	s.t.Helper()
	sandboxtest.Eventually(s.t, func() error {
		if claim = s.claim(name); claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("claim %s is %s", name, claim.Status.Phase)
		}
		return nil
	})
	return claim
}

func (s store) createClaim(name string, owners ...metav1.OwnerReference) {
	s.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: owners}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	if _, err := s.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(s.Name).Create(s.t.Context(), claim, metav1.CreateOptions{}); err != nil {
		s.t.Fatal(err)
	}
	s.boundClaim(name)
}

// password is "" if there is no Secret.
func (s store) password() string {
	secret, _ := s.platform.Cluster.Client.CoreV1().Secrets(s.Name).Get(s.t.Context(), "a", metav1.GetOptions{})
	return string(secret.Data["password"])
}
