package apiserver_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

func replica(cpus int64) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI)}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "app-", Namespace: "team"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

// Use is always the sum over the unfinished pods, and a pod is admitted exactly when it fits.
func TestQuotaUseIsConserved(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	snap := holding(t, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 10}}}")
	rapid.Check(t, func(t *rapid.T) {
		server, held := apiserver.New(snap, "team"), map[string]int64{}
		var used, peak int64
		anyPod := func(t *rapid.T) *corev1.Pod {
			pods := apiserver.List[corev1.Pod](server, "team")
			if len(pods) == 0 {
				t.Skip("no pod yet")
			}
			pod := pods[rapid.IntRange(0, len(pods)-1).Draw(t, "pod")].DeepCopy()
			used, held[pod.Name] = used-held[pod.Name], 0
			return pod
		}
		t.Repeat(map[string]func(*rapid.T){
			"create": func(t *rapid.T) {
				cpus := rapid.Int64Range(1, 5).Draw(t, "cpus")
				pod, result := server.CreatePod(replica(cpus))
				if fits := used+cpus <= 10; fits != (pod != nil) || fits == (len(result.Exceeded) == 1) {
					t.Fatalf("%d CPUs with %d used: %+v", cpus, used, result)
				} else if fits {
					used, held[pod.Name] = used+cpus, cpus
				}
			},
			"delete": func(t *rapid.T) { server.Delete(snapshot.Pod, "team", anyPod(t).Name) },
			"finish": func(t *rapid.T) {
				pod := anyPod(t)
				pod.Status.Phase = corev1.PodSucceeded
				server.Put(pod)
			},
			"": func(t *rapid.T) {
				peak = max(peak, used)
				want := []report.QuotaUse{{Quota: "app", Resource: "requests.cpu", Hard: "10", Before: "0", Peak: fmt.Sprint(peak), After: fmt.Sprint(used)}}
				if diff := cmp.Diff(want, server.Quota()); diff != "" {
					t.Fatal(diff)
				}
			},
		})
	})
}

func TestStaleUseNeverGoesNegative(t *testing.T) {
	server := apiserver.New(holding(t, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}, status: {used: {requests.cpu: 1}}}",
		"{kind: Pod, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]}}"), "team")
	server.Delete(snapshot.Pod, "team", "app")
	if use := server.Quota()[0]; use.Before != "1" || use.After != "0" {
		t.Errorf("use is %+v", use)
	}
}

func TestReplicasMeetNewRules(t *testing.T) {
	server := apiserver.New(holding(t, team), "team")
	first, _ := server.CreatePod(replica(2))
	second, _ := server.CreatePod(replica(2))
	if first.Name == second.Name || first.UID == second.UID || !cmp.Equal(first.Spec, second.Spec) {
		t.Errorf("replicas are %v and %v", first, second)
	}
	expect(t, server.Apply(manifest(t, "{kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 1}}]}}"), helm).Findings, nil)
	_, result := server.CreatePod(replica(2))
	findings := apiserver.Attribute(result.Findings, report.Object{Kind: "Deployment", Name: "web"}, "spec.template")
	expect(t, findings, []string{"limits/invalid-default"}, `"the pod of Deployment web requests 2 of cpu`, "spec.template.spec.containers[0].resources.limits[cpu]")
}

func BenchmarkReplica(b *testing.B) {
	server := apiserver.New(holding(b, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 1T}}}"), "team")
	for pod := replica(1); b.Loop(); {
		server.CreatePod(pod)
	}
}

func BenchmarkInstall(b *testing.B) {
	snap := holding(b, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}}")
	deployment, service := manifest(b, "{kind: Deployment}"), manifest(b, "{kind: Service}")
	for b.Loop() {
		server := apiserver.New(snap, "team")
		server.Apply(service, helm)
		server.Apply(deployment, helm)
		server.CreatePod(replica(1))
	}
}
