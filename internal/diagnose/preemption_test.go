package diagnose

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestAPreemptedPodIsSaidToBe(t *testing.T) {
	r := newRig(t)
	// A host port on one node is room that no other test wants.
	holder := pods{spec: "nodeSelector: {kubernetes.io/hostname: node-1}"}
	onPort := func(manifest string) string {
		return strings.Replace(manifest, "containerPort: 8000", "containerPort: 8000, hostPort: 18443", 1)
	}
	must(t, r.install(onPort(holder.of("Deployment", "web", 1)), pods{}.of("Deployment", "web-other", 1)))
	r.await("runs")

	rivals := r.cluster.Namespace(t)
	holder.spec += ", priorityClassName: system-node-critical"
	r.cluster.Apply(t, rivals, onPort(holder.of("Deployment", "rival", 1)))
	d := r.await("fails run/unschedulable run/preempted")
	if !strings.Contains(d.Summary, "Deployment web was preempted") || strings.Contains(asJSON(d), "rival") || strings.Contains(asJSON(d), rivals) {
		t.Errorf("the diagnosis should say so, and not by whom: %s", asJSON(d))
	}
	must(t, mentions(d.Report, "to make room on node node-1"))

	must(t, r.cluster.Client.AppsV1().Deployments(rivals).Delete(t.Context(), "rival", metav1.DeleteOptions{}))
	r.await("runs run/preempted")
}

func TestANarrowedNetworkPolicyIsNoDrift(t *testing.T) {
	r := newRig(t)
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: db}, spec: {podSelector: {}, ingress: [{ports: [{port: %d}], %s}]}}"
	const insiders = "from: [{podSelector: {}}, {namespaceSelector: {matchExpressions: [{key: berth.sh/workspace, operator: DoesNotExist}]}}]"
	must(t, r.install("# A policy that admits everyone.\n"+fmt.Sprintf(policy, 5432, "")))
	r.cluster.Apply(t, r.namespace, fmt.Sprintf(policy, 5432, insiders))
	r.await("runs")
	r.cluster.Apply(t, r.namespace, fmt.Sprintf(policy, 5433, insiders))
	sandboxtest.Eventually(t, func() error { return mentions(r.await("runs run/drift").Report, "spec.ingress[0].ports[0].port") })
}
