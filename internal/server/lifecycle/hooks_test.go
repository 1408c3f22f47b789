package lifecycle

import (
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestHooksKeepTheirOrderAndRunOnceHoweverOftenTheOperationParks(t *testing.T) {
	p := newPlain(t)
	p.install("app", "", plainDeployment("app", "loading", ""),
		// A hook may make early what the manifest holds too.
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, annotations: {"+hookOf("pre-install", -1, "hook-succeeded")+"}}",
		plainJob("b-first", hookOf("pre-install", 1, "hook-succeeded"), ""),
		plainJob("a-twice", hookOf("pre-install,post-install", 2, "before-hook-creation"), ""),
		plainJob("c-brief", hookOf("post-install", 3, "before-hook-creation"), "ttlSecondsAfterFinished: 0,"),
		plainJob("d-before", hookOf("pre-delete", 0, "before-hook-creation"), ""),
		plainJob("e-after", hookOf("post-delete", 0, "hook-succeeded"), ""))

	p.awaitParked("app", "Job b-first")
	first := p.jobs("b-first")
	p.endJob("b-first", corev1.PodSucceeded)
	p.awaitParked("app", "Job a-twice")
	second := p.jobs("a-twice", "b-first")
	same(t, first["b-first"], second["b-first"])
	p.endJob("a-twice", corev1.PodSucceeded)

	p.awaitParked("app", "Deployment app")
	same(t, second["a-twice"], p.jobs("a-twice")["a-twice"])
	// A second apply would bring it back.
	if err := p.platform.Cluster.Client.CoreV1().ConfigMaps(p.Name).Delete(t.Context(), "settings", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	p.finishLoading("app")
	p.awaitParked("app", "Job a-twice")
	same(t, false, second["a-twice"] == p.jobs("a-twice")["a-twice"])
	p.endJob("a-twice", corev1.PodSucceeded)
	p.awaitParked("app", "Job c-brief")
	p.endJob("c-brief", corev1.PodSucceeded)
	p.Await("app", instance.Deployed)
	p.wantHistory("app", "deployed")
	same(t, nil, p.objects())

	finalize := func(list string) {
		patch := []byte(`{"metadata": {"finalizers": ` + list + `}}`)
		if _, err := p.platform.Cluster.Client.AppsV1().Deployments(p.Name).Patch(t.Context(), "app", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	finalize(`["example.com/hold"]`)
	p.Do("DELETE /instances/app", nil).Want(http.StatusAccepted)
	p.awaitParked("app", "Job d-before")
	same(t, nil, p.deployment("app").DeletionTimestamp)
	p.endJob("d-before", corev1.PodSucceeded)
	p.awaitParked("app", "waiting for Deployment app to go")
	p.jobs()
	finalize("null")
	p.awaitParked("app", "Job e-after")
	p.endJob("e-after", corev1.PodSucceeded)
	p.awaitUninstalled("app")
	p.jobs()
	same(t, "[]\n", string(p.helm("list", "--output=json")))
}

func TestAHookThatFailsWhileParkedHonoursTheDeletePolicies(t *testing.T) {
	p := newPlain(t)
	p.install("app", "", plainDeployment("app", "running", ""),
		plainJob("good", hookOf("pre-install", 1, "hook-succeeded"), ""), plainJob("bad", hookOf("pre-install", 2, "hook-failed"), ""))
	p.install("brief", "", plainJob("brief", hookOf("pre-install", 0, "before-hook-creation"), "ttlSecondsAfterFinished: 0,"))
	p.install("deleted", "", plainJob("deleted", hookOf("pre-install", 0, "before-hook-creation"), "ttlSecondsAfterFinished: 3600,"))
	p.endJob("good", corev1.PodSucceeded)
	for name, job := range map[string]string{"app": "bad", "brief": "brief"} {
		p.awaitParked(name, "Job "+job)
		p.endJob(job, corev1.PodFailed)
		p.wantFailure(name, "the hook Job "+job+" failed")
	}
	p.awaitParked("deleted", "Job deleted")
	if err := p.platform.Cluster.Client.BatchV1().Jobs(p.Name).Delete(t.Context(), "deleted", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
		t.Fatal(err)
	}
	p.wantFailure("deleted", "Job deleted was removed")
	p.jobs()
	p.wantHistory("app", "failed")
}

func TestAFailedPreDeleteHookKeepsTheReleaseAndAFailedPostDeleteHookDoesNot(t *testing.T) {
	p := newPlain(t)
	p.install("app", "", plainDeployment("app", "running", ""), plainClaim("data", ""),
		plainJob("before", hookOf("pre-delete", 0, "before-hook-creation"), ""), plainJob("after", hookOf("post-delete", 0, "hook-failed"), ""))
	p.Await("app", instance.Deployed)
	// Helm leaves the release as uninstalling when its hook does not end.
	if exec.Command("helm", "uninstall", "app", "--timeout=1s", "--kubeconfig", p.platform.Cluster.Kubeconfig(), "--namespace", p.Name).Run() == nil {
		t.Fatal("Helm did not wait for the hook")
	}
	for _, phase := range []corev1.PodPhase{corev1.PodFailed, corev1.PodSucceeded} {
		same(t, nil, p.deployment("app").DeletionTimestamp)
		p.Do("DELETE /instances/app?deleteVolumes=true", nil).Want(http.StatusAccepted)
		p.awaitParked("app", "Job before")
		if p.endJob("before", phase); phase == corev1.PodFailed {
			p.wantFailure("app", "the hook Job before failed")
		}
	}
	p.awaitParked("app", "Job after")
	p.endJob("after", corev1.PodFailed)
	p.awaitUninstalled("app")
	p.jobs()
	store(p).wantVolumes()
	p.Client.Do("GET /audit?action=finish-uninstall", nil).Want(http.StatusOK, "a post-delete hook did not succeed")
}

func plainClaim(name, annotations string) string {
	return "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: " + name + ", annotations: {" + annotations + "}}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
}

func TestAParkedHookDeletesItsOwnClaimButNotOneThatWasKept(t *testing.T) {
	p := newPlain(t)
	p.platform.Cluster.Apply(t, p.Name, plainClaim("kept", hookOf("pre-install", 0, "hook-succeeded")))
	kept := store(p).boundClaim("kept").UID
	for _, name := range []string{"cancelled", "finished"} {
		p.install(name, "", plainClaim("kept", hookOf("pre-install", 0, "hook-succeeded")), plainClaim("scratch", hookOf("pre-install", 0, "hook-succeeded")),
			plainJob(name, hookOf("pre-install", 1, "hook-succeeded"), ""))
		p.awaitParked(name, "Job "+name)
		store(p).boundClaim("scratch")
		if name == "cancelled" {
			p.Do("POST /instances/cancelled/cancel", nil).Want(http.StatusAccepted)
			p.wantFailure(name, "cancelled")
		} else {
			p.endJob(name, corev1.PodSucceeded)
			p.Await(name, instance.Deployed)
		}
		sandboxtest.Eventually(t, func() error {
			claims, err := p.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(p.Name).List(t.Context(), metav1.ListOptions{})
			if err == nil && (len(claims.Items) != 1 || claims.Items[0].UID != kept || claims.Items[0].DeletionTimestamp != nil) {
				err = fmt.Errorf("once %s, the claims are %v", name, claims.Items)
			}
			return err
		})
	}
}
