package lifecycle

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestAStopSaysWhatItCouldNotFree(t *testing.T) {
	pod := object{
		"metadata": object{"annotations": object{"sandbox.berth.sh/state": "running"}},
		"spec":     object{"restartPolicy": "Never", "containers": []object{{"name": "main", "image": "example.com/app:1"}}},
	}
	s := newStore(t, object{"extra": []object{
		{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "lab", "annotations": object{"helm.sh/resource-policy": "keep", "sandbox.berth.sh/state": "running"}}, "spec": pod["spec"]},
		{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "plain", "annotations": object{"sandbox.berth.sh/state": "running"}}, "spec": pod["spec"]},
		{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": object{"name": "nightly"}, "spec": object{"schedule": "0 0 29 2 *", "jobTemplate": object{"spec": object{"template": pod}}}},
	}})
	client := s.platform.Cluster.Client
	cron, err := client.BatchV1().CronJobs(s.Name).Get(t.Context(), "nightly", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	owner := metav1.NewControllerRef(cron, batchv1.SchemeGroupVersion.WithKind("CronJob"))
	run := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "nightly-1", OwnerReferences: []metav1.OwnerReference{*owner}}, Spec: cron.Spec.JobTemplate.Spec}
	if _, err := client.BatchV1().Jobs(s.Name).Create(t.Context(), run, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, func() error {
		if run, err = client.BatchV1().Jobs(s.Name).Get(t.Context(), run.Name, metav1.GetOptions{}); err == nil && run.Status.Active == 0 {
			return errors.New("the Job has no pod yet")
		}
		return err
	})

	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	warning := s.Await("a", instance.Stopped).Operation.Warning
	same(t, "the stop could not free everything: CronJob nightly still has 1 pod; Pod lab still runs", warning[:strings.Index(warning, ". ")])
	s.Client.Do("GET /audit?action=finish-stop", nil).Want(http.StatusOK, "some of its pods may still run")
}

func TestAStopNamesTheResourcesOfOperators(t *testing.T) {
	s, group := newStore(t, nil), sandboxtest.Name("stop")+".example.com"
	s.platform.Cluster.Define(t, "Trainer."+group, "Dashboard."+group)
	s.Do("PUT /bindings/sandbox", object{"grants": object{"kinds": []string{"*." + group}}}).Want(http.StatusOK)
	s.upgradeTo(instance.Deployed, object{"extra": []object{
		{"apiVersion": group + "/v1", "kind": "Trainer", "metadata": object{"name": "big"}, "spec": object{"image": "example.com/app:1"}},
		{"apiVersion": group + "/v1", "kind": "Dashboard", "metadata": object{"name": "plots"}, "spec": object{"title": "Loss"}},
	}})
	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	warning := s.Await("a", instance.Stopped).Operation.Warning
	same(t, "the stop could not free everything: Trainer big may have pods, or start some", warning[:strings.Index(warning, ". ")])
}
