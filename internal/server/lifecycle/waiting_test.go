package lifecycle

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestAJobThatRunsOnIsNoFailure(t *testing.T) {
	p := newPlain(t)
	p.install("alone", "", plainJob("alone", "", ""), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}")
	p.install("awaited", "", plainJob("awaited", "", ""), plainDeployment("board", "running", ""))
	p.install("late", "15s", plainJob("train", "", ""), plainDeployment("late", "running", ""), plainJob("report", hookOf("post-install", 0, "hook-succeeded"), ""))
	p.install("hooked", "5s", plainJob("hook", hookOf("pre-install", 0, "hook-failed"), ""))

	same(t, "", p.Await("alone", instance.Deployed).Operation.Warning)
	p.awaitParked("awaited", "Job awaited is running")
	p.endJob("awaited", corev1.PodSucceeded)
	same(t, "", p.Await("awaited", instance.Deployed).Operation.Warning)
	same(t, true, strings.Contains(p.wantFailure("hooked", "not finished after 5 seconds: ").Cause, "Job hook"))

	p.awaitParked("late", "Job report")
	p.endJob("report", corev1.PodSucceeded)
	late := p.Await("late", instance.Deployed).Operation
	same(t, "still running at the timeout: Job train", late.Warning)
	contains(t, late.CommandLine, "berth status --wait")
	p.wantHistory("late", "deployed")
	p.jobs("alone", "awaited", "train")
}

func TestAModelLoadsPastItsProgressDeadline(t *testing.T) {
	p := newPlain(t)
	p.install("model", "", plainDeployment("model", "loading", "progressDeadlineSeconds: 1,"))
	p.awaitParked("model", "not ready yet")
	sandboxtest.Eventually(t, func() error {
		for _, condition := range p.deployment("model").Status.Conditions {
			if condition.Type == appsv1.DeploymentProgressing && condition.Reason == "ProgressDeadlineExceeded" {
				return nil
			}
		}
		return errors.New("the Deployment is within its deadline")
	})
	p.finishLoading("model")
	p.Await("model", instance.Deployed)
}

func TestAnInstallFailsOnceWhatItWaitsForIsRemoved(t *testing.T) {
	w := onSQLite(t)
	client := w.platform.Cluster.Client
	names := []string{"deleted", "purged", "kept", "homeless"}
	for _, name := range names {
		w.Install(name, object{"state": "loading", "cpu": "500m"}).Want(http.StatusAccepted)
	}
	for _, name := range names {
		w.awaitParked(name, "not ready yet")
	}
	if err := client.AppsV1().Deployments(w.Name).Delete(t.Context(), "deleted", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	w.helm("uninstall", "purged")
	w.helm("uninstall", "kept", "--keep-history")
	same(t, "run/removed", w.wantFailure("deleted", "Deployment deleted was removed outside Berth").Findings[0].Code)
	w.wantFailure("purged", "outside Berth")
	w.wantFailure("kept", "outside Berth")
	left, err := client.AppsV1().Deployments(w.Name).List(t.Context(), metav1.ListOptions{})
	if err != nil || len(left.Items) != 1 {
		t.Fatalf("got %d Deployments, %v", len(left.Items), err)
	}
	same(t, true, strings.Contains(string(w.helm("history", "kept")), "uninstalled"))
	sandboxtest.Eventually(t, func() error {
		if answer := w.Do("POST /checks", object{"name": "next", "chart": "charts/app", "values": object{"cpu": "1500m"}}); !strings.Contains(answer.Body, `"verdict":"runs"`) {
			return errors.New("the quota is still held: " + answer.Body)
		}
		return nil
	})

	if err := client.CoreV1().Namespaces().Delete(t.Context(), w.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	w.wantFailure("homeless", "namespace "+w.Name+" was deleted")
}

func TestAPodWithoutANodeWaitsForTheAutoscaler(t *testing.T) {
	w := onSQLite(t)
	w.Do("POST /instances", object{"name": "model", "chart": "charts/app", "override": true, "values": object{"nodeSelector": object{"pool": "none"}}}).Want(http.StatusAccepted)
	w.awaitParked("model", "no node takes a pod of Deployment model: ")
	core := w.platform.Cluster.Client.CoreV1()
	pods, err := core.Pods(w.Name).List(t.Context(), metav1.ListOptions{})
	if err == nil {
		_, err = core.Events(w.Name).Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: "word"}, Reason: "NotTriggerScaleUp", Message: "pod didn't trigger scale-up: 1 in backoff after failed scale-up",
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: w.Name, Name: pods.Items[0].Name, UID: pods.Items[0].UID},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	w.awaitParked("model", "the autoscaler may add a node")
	// The sandbox is shared, so the pod is made to fit a node that it has.
	patch := []byte(`{"spec": {"template": {"spec": {"nodeSelector": null}}}}`)
	if _, err := w.platform.Cluster.Client.AppsV1().Deployments(w.Name).Patch(t.Context(), "model", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
	w.Await("model", instance.Deployed)
}

func TestADeployInstallsAgainAfterHelmUninstall(t *testing.T) {
	for name, c := range map[string]struct {
		flag     string
		revision int
	}{"purged": {"--keep-history=false", 1}, "kept": {"--keep-history", 2}} {
		t.Run(name, func(t *testing.T) {
			w := onSQLite(t)
			w.deployed("web", nil)
			w.helm("uninstall", "web", c.flag)
			w.Do("PUT /instances/web", object{"values": object{"state": "loading"}}).Want(http.StatusAccepted)
			w.awaitParked("web", "not ready yet")
			w.finishLoading("web")
			same(t, c.revision, w.Await("web", instance.Deployed).Revision)
			history := string(w.helm("history", "web", "--max=1"))
			same(t, true, strings.Contains(history, "deployed") && strings.Contains(history, "Install complete"))
			same(t, false, strings.Contains(string(w.helm("history", "web")), "uninstalled"))

			w.helm("uninstall", "web", c.flag)
			w.Uninstall("web")
			same(t, "[]\n", string(w.helm("list", "--uninstalled", "--output=json")))
		})
	}
}

func TestHelmsOwnErrorsAdviseNoFlag(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	w.platform.Cluster.Apply(t, w.Name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: web-foreign}}`)
	if _, err := w.platform.Cluster.Client.AppsV1().Deployments(w.Name).Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`), metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
	for cause, values := range map[string]object{"conflict": {"replicas": 3}, "cannot be imported": {"configs": []string{"foreign"}}} {
		w.Do("PUT /instances/web", object{"values": values, "override": true}).Want(http.StatusAccepted)
		same(t, false, strings.Contains(w.wantFailure("web", cause).Cause, "--"))
	}
}

func TestAnUpgradeIsNotMadeOnTopOfARevisionThatWasNotChecked(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	exec := func(statement string) {
		if _, err := w.server.DB.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
	// No worker takes up an operation whose lease has not run out.
	exec(`CREATE TRIGGER hold_back AFTER INSERT ON operations WHEN NEW.kind = 'upgrade' BEGIN UPDATE operations SET lease_until = (SELECT max(deadline) FROM operations) WHERE id = NEW.id; END`)
	w.Do("PUT /instances/web", object{"values": object{"size": 2}}).Want(http.StatusAccepted)
	w.helm("upgrade", "web", "../servertest/app", "--set=size=7")
	exec(`UPDATE operations SET lease_until = created_at`)
	sandboxtest.Eventually(t, func() error {
		if !strings.Contains(w.server.Logged(), "operation failed") {
			return errors.New("the upgrade has not failed")
		}
		return nil
	})
	w.Until("web", func(i instance.Instance) bool { return i.Revision == 2 })
	w.wantHistory("web", "superseded", "deployed")
	same(t, true, strings.HasPrefix(w.running("web"), "7 "))
}
