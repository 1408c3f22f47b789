package grant_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func scaler(kind, triggers string) string {
	return `{apiVersion: keda.sh/v1, kind: ` + kind + `, spec: {triggers: [` + triggers + `]}}`
}

func rayService(options string) string {
	return `{apiVersion: ray.io/v1, kind: RayService, spec: {upgradeStrategy: {clusterUpgradeOptions: {` + options + `}}}}`
}

func prioritised(manifest, class string) string {
	return strings.Replace(manifest, "spec:", "metadata: {labels: {"+grant.QueuePriorityLabel+": "+class+"}}, spec:", 1)
}

func operatorsStayWithin(t *testing.T, c *sandboxtest.Cluster) {
	p := newPlace(t, c, grant.Terms{PriorityClasses: []string{"batch", "system-cluster-critical"}, Accelerators: []string{grant.ClassResource("granted.example.com")}})
	granted := newPlace(t, c, grant.Terms{PriorityClasses: []string{grant.Any}, Kinds: []string{"*.keda.sh", "rayservices.ray.io"}})
	const job = `{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`
	for manifest, want := range map[string]string{
		scaler("ScaledObject", ""): "",
		scaler("ScaledObject", "{type: cron}, {type: cpu, authenticationRef: {name: own}}"):                        "",
		scaler("ScaledObject", "{type: prometheus}"):                                                               "scaledobjects.keda.sh",
		scaler("ScaledObject", "{type: cpu}, {type: metrics-api}"):                                                 "scaledobjects.keda.sh",
		scaler("ScaledObject", "{type: cron, authenticationRef: {name: all, kind: ClusterTriggerAuthentication}}"): "scaledobjects.keda.sh",
		scaler("ScaledJob", "{type: redis}"):                                                                       "scaledjobs.keda.sh",

		`{apiVersion: ray.io/v1, kind: RayService}`: "",
		rayService("gatewayRef: {name: shared}"):    "",
		rayService("gatewayClassName: istio"):       "rayservices.ray.io",

		prioritised(job, "batch"):             "",
		prioritised(job, "urgent"):            "urgent",
		prioritised(pod("", ""), "urgent"):    "urgent",
		prioritised(rayService(""), "urgent"): "urgent",

		`{apiVersion: ray.io/v1, kind: RayService, metadata: {labels: {ray.io/priority-class-name: batch}}}`:  "",
		`{apiVersion: ray.io/v1, kind: RayService, metadata: {labels: {ray.io/priority-class-name: urgent}}}`: "urgent",
	} {
		p.agree(want, p.parse(manifest), nil, nil, nil)
		granted.agree("", granted.parse(manifest), nil, nil, nil)
	}

	// These have no rule in Go.
	for manifest, want := range map[string]string{
		`{apiVersion: kueue.x-k8s.io/v1, kind: Workload, spec: {}}`:                                                  "",
		`{apiVersion: kueue.x-k8s.io/v1, kind: Workload, spec: {priorityClassRef: {name: system-cluster-critical}}}`: "",
		`{apiVersion: kueue.x-k8s.io/v1, kind: Workload, spec: {priorityClassRef: {name: system-node-critical}}}`:    "--priority-class 'system-node-critical'",
		`{apiVersion: kueue.x-k8s.io/v1, kind: Workload, spec: {priorityClassName: system-node-critical}}`:           "--priority-class 'system-node-critical'",
		claim("exactly: {deviceClassName: granted.example.com, adminAccess: true}"):                                  "admin access",
	} {
		object := p.parse(manifest)
		if _, err := p.as(p.Dynamic, object).Create(t.Context(), object, dryRun); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: want %q refused, got %v", manifest, want, err)
		}
	}

	// What was made under a grant can still be stopped without it.
	stored := granted.parse(prioritised(scaler("ScaledObject", "{type: redis}"), "urgent"))
	stored = must(granted.as(c.Dynamic, stored).Create(t.Context(), stored, metav1.CreateOptions{}))
	granted.terms = grant.Terms{Workspace: "lab"}
	granted.govern()
	sandboxtest.Eventually(t, func() error {
		object := granted.parse(scaler("ScaledJob", "{type: redis}"))
		if _, err := granted.as(c.Dynamic, object).Create(t.Context(), object, dryRun); err == nil {
			return fmt.Errorf("the grant of %s still holds", object.GetKind())
		}
		return nil
	})
	paused := stored.DeepCopy()
	paused.SetAnnotations(map[string]string{"autoscaling.keda.sh/paused-replicas": "0"})
	granted.agree("", paused, stored, nil, nil)
	paused.SetLabels(map[string]string{grant.QueuePriorityLabel: "higher"})
	granted.agree("higher", paused, stored, nil, nil)
}
