package apiserver_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

const cpuQuota = "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}}"

func count(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func cpuUse(hard, before, peak, after int64) []cause.QuotaUse {
	return []cause.QuotaUse{{Quota: "app", Resource: "requests.cpu", Hard: count(hard), Before: count(before), Peak: count(peak), After: count(after)}}
}

func replica(cpus int64) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: count(cpus)}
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
		server, held := serve(snap, "team"), map[string]int64{}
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
				if fits := used+cpus <= 10; fits != (pod != nil) || fits == (len(result.Causes) == 1) {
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
				want := cpuUse(10, 0, peak, used)
				if diff := cmp.Diff(want, server.Quota("team")); diff != "" {
					t.Fatal(diff)
				}
			},
		})
	})
}

func TestStaleUseNeverGoesNegative(t *testing.T) {
	server := serve(holding(t, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}, status: {used: {requests.cpu: 1}}}",
		"{kind: Pod, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: 3}}}]}}"), "team")
	server.Delete(snapshot.Pod, "team", "app")
	equal(t, cpuUse(4, 1, 1, 0), server.Quota("team"))
}

func TestReplicasMeetNewRules(t *testing.T) {
	server := serve(holding(t, team), "team")
	first, _ := server.CreatePod(replica(2))
	second, _ := server.CreatePod(replica(2))
	if first.Name == second.Name || first.UID == second.UID || !cmp.Equal(first.Spec, second.Spec) {
		t.Errorf("replicas are %v and %v", first, second)
	}
	expect(t, server.Apply(manifest(t, "{kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 1}}]}}"), helm).Causes, nil)
	_, result := server.CreatePod(replica(2))
	expect(t, result.Causes, []string{"limits/invalid-default"})
}

func TestQuotaRefusalIsTransientIfThePodCouldEverFit(t *testing.T) {
	server := serve(holding(t, team, cpuQuota), "team")
	server.CreatePod(replica(3))
	for cpus, transient := range map[int64]bool{2: true, 5: false} {
		_, result := server.CreatePod(replica(cpus))
		quota, web := inTeam("ResourceQuota", "app"), inTeam("Deployment.apps", "web")
		equal(t, []cause.Cause{{
			Rule: cause.QuotaExceeded, Object: web, Made: inTeam("Pod", ""), Related: quota, Transient: transient,
			Fields:     []string{"spec.template.spec.containers[0].resources.requests[cpu]"},
			Shortfalls: []cause.Shortfall{{Holder: quota, Resource: "requests.cpu", Needed: count(cpus), Free: count(1), Hard: count(4)}},
		}}, apiserver.Attribute(result.Causes, web, "spec.template"))
	}
}

func TestLongLabelIsBlamedOnTheOwnersName(t *testing.T) {
	owner, pod := inTeam("StatefulSet.apps", strings.Repeat("a", 60)), replica(1)
	pod.Labels = map[string]string{"controller-revision-hash": owner.Name + "-0123456789"}
	_, result := serve(holding(t, team), "team").CreatePod(pod)
	c := apiserver.Attribute(result.Causes, owner, "spec.template")[0]
	equal(t, []any{cause.OwnerNameTooLong, []string{"metadata.name"}}, []any{c.Rule.(cause.Invalid).Mistake, c.Fields})
}

func TestPodUsageFollowsScopes(t *testing.T) {
	server := serve(holding(t, team, cpuQuota, "{kind: ResourceQuota, metadata: {name: jobs}, spec: {hard: {requests.cpu: 4}, scopes: [Terminating]}}"), "team")
	equal(t, corev1.ResourceList{"requests.cpu": count(2)}, server.PodUsage(replica(2), "app"))
	equal(t, corev1.ResourceList(nil), server.PodUsage(replica(2), "jobs"))
}

func TestBindKeepsQuotaUse(t *testing.T) {
	server := serve(holding(t, team, cpuQuota), "team")
	pod, _ := server.CreatePod(replica(3))
	pod.Spec.NodeName = "a"
	server.Bind(pod)
	equal(t, "a", apiserver.Get[corev1.Pod](server, "team", pod.Name).Spec.NodeName)
	equal(t, cpuUse(4, 0, 3, 3), server.Quota("team"))
}

func BenchmarkReplica(b *testing.B) {
	server := serve(holding(b, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 1T}}}"), "team")
	for pod := replica(1); b.Loop(); {
		server.CreatePod(pod)
	}
}

func BenchmarkInstall(b *testing.B) {
	snap := holding(b, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}}")
	deployment, service := manifest(b, "{kind: Deployment}"), manifest(b, "{kind: Service}")
	for b.Loop() {
		server := serve(snap, "team")
		server.Apply(service, helm)
		server.Apply(deployment, helm)
		server.CreatePod(replica(1))
	}
}
