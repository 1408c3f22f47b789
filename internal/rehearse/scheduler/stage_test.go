package scheduler

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// start forks a scheduler for a complete snapshot with the namespaces team and other.
func start(t testing.TB, documents ...string) *Scheduler {
	t.Helper()
	documents = append(documents, `{apiVersion: v1, kind: Namespace, metadata: {name: team}}`, `{apiVersion: v1, kind: Namespace, metadata: {name: other, labels: {tier: batch}}}`)
	snap, err := snapshot.Parse("team", strings.NewReader("---\n"+strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return New(snap).Fork(t.Context(), apiserver.New(snap), LeastAllocated)
}

func fork(s *Scheduler) *Scheduler { return s.Fork(s.ctx, s.api, s.strategy) }

func decode[T any](document string) *T {
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(document), object); err != nil {
		panic(fmt.Sprint(err, " in ", document))
	}
	return object
}

// node has 4 CPUs.
func node(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {host: %[1]s}}, spec: {%s}, status: {allocatable: {cpu: "4", memory: 8Gi, pods: "10"}}}`, name, spec)
}

func cpus(n int) string {
	return fmt.Sprintf(`containers: [{name: main, resources: {requests: {cpu: "%d"}}}]`, n)
}

// theirs is a pod of another namespace.
func theirs(name, node, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: other, labels: {app: theirs}}, spec: {nodeName: %s, %s}}`, name, node, spec)
}

func pod(name, spec string) *corev1.Pod {
	p := decode[corev1.Pod](fmt.Sprintf(`{metadata: {name: %s, namespace: team, labels: {app: web}}, spec: {%s}}`, name, spec))
	p.UID = types.UID(name)
	return p
}

func antiAffinity(app, more string) string {
	return fmt.Sprintf(`affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, labelSelector: {matchLabels: {app: %s}}, %s}]}}`, app, more)
}

// place fails the test unless the pod goes to the given node, where "" is none.
func place(t *testing.T, s *Scheduler, request Request, want string) *Placement {
	t.Helper()
	placement, err := s.Place(request)
	got := ""
	if placement != nil {
		got = placement.Pod.Spec.NodeName
	}
	if err != nil || got != want {
		t.Fatalf("pod %s went to %q, want %q; error: %v", request.Pod.Name, got, want, err)
	}
	return placement
}

// refusal explains a pod that must find no node.
func refusal(t *testing.T, s *Scheduler, request Request, placed ...*corev1.Pod) (cause.Cause, cause.Unschedulable) {
	t.Helper()
	place(t, s, request, "")
	c, err := s.Explain(request, Shortage{Placed: placed, Missing: 1})
	if err != nil {
		t.Fatal(err)
	}
	return c, c.Rule.(cause.Unschedulable)
}

func namesOf(pods []*corev1.Pod) (all []string) {
	for _, pod := range pods {
		all = append(all, pod.Name)
	}
	return all
}
