package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/cause"
)

func definition(group, version, kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s},
spec: {group: %[2]s, scope: %[5]s, names: {kind: %[4]s, plural: %[1]ss}, versions: [{name: %[3]s, served: true, storage: true, subresources: {status: {}},
schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, strings.ToLower(kind), group, version, kind, scope)
}

var operators = []string{
	definition("ray.io", "v1", "RayCluster", "Namespaced"),
	definition("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet", "Namespaced"),
	definition("jobset.x-k8s.io", "v1alpha2", "JobSet", "Namespaced"),
}

func template(cpu int) string {
	return fmt.Sprintf(`{spec: {containers: [{name: main, image: app, resources: {requests: {cpu: "%d"}}}]}}`, cpu)
}

// ray has a head of 1 CPU.
func ray(spec, workers string, cpu int) string {
	return fmt.Sprintf(`{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {headGroupSpec: {template: %s},
workerGroupSpecs: [{groupName: w, template: %s, %s}], %s}}`, template(1), template(cpu), workers, spec)
}

// lws has a leader of 1 CPU in each group.
func lws(spec string, groups, size, cpu int) string {
	return fmt.Sprintf(`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: a}, status: {readyReplicas: %[1]d},
spec: {replicas: %[1]d, leaderWorkerTemplate: {size: %d, leaderTemplate: %s, workerTemplate: %s}, %s}}`, groups, size, template(1), template(cpu), spec)
}

func jobSet(spec string, jobs, cpu int) string {
	return fmt.Sprintf(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: a}, status: {conditions: [{type: Completed, status: "True"}]},
spec: {replicatedJobs: [{name: j, replicas: %d, template: {spec: {parallelism: 2, completions: 2, template: %s}}}], %s}}`, jobs, template(cpu), spec)
}

func runningPod(name, labels string, cpu int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}},
spec: {nodeName: big, containers: [{name: main, image: app, resources: {requests: {cpu: "%d"}}}]}}`, name, labels, cpu)
}

// runningRay takes 5 CPUs.
func runningRay(spec string) []string {
	const labels = "ray.io/cluster: a, ray.io/node-type: %s, ray.io/group: %s"
	worker := fmt.Sprintf(labels, "worker", "w")
	return []string{ray(spec, "replicas: 2", 2), runningPod("head", fmt.Sprintf(labels, "head", "headgroup"), 1), runningPod("w1", worker, 2), runningPod("w2", worker, 2)}
}

// runningLWS takes 6 CPUs.
func runningLWS() []string {
	objects := []string{lws("", 2, 2, 2)}
	for pod := range 4 {
		labels := fmt.Sprintf(`%[1]s/name: a, %[1]s/group-index: "%d", %[1]s/worker-index: "%d"`, "leaderworkerset.sigs.k8s.io", pod/2, pod%2)
		objects = append(objects, runningPod(fmt.Sprint("a-", pod), labels, 1+pod%2))
	}
	return objects
}

func TestOperatorsPodsAreRehearsed(t *testing.T) {
	const exceeded, surge = "error quota/exceeded", "rolloutStrategy: {rollingUpdateConfiguration: {maxSurge: 1}}"
	for name, c := range map[string]struct {
		cpus           string
		before         []string
		manifest, want string
	}{
		"Ray fills the quota":                {"5", nil, ray("", "replicas: 2", 2), ""},
		"Ray has a worker too many":          {"5", nil, ray("", "replicas: 3", 2), exceeded},
		"Ray is raised to its minimum":       {"5", nil, ray("", "replicas: 1, minReplicas: 3", 2), exceeded},
		"Ray is held to its maximum":         {"5", nil, ray("", "replicas: 9, maxReplicas: 2", 2), ""},
		"Ray has several hosts":              {"5", nil, ray("", "replicas: 2, numOfHosts: 2", 2), exceeded},
		"Ray's autoscaler takes half a CPU":  {"5499m", nil, ray("enableInTreeAutoscaling: true", "replicas: 2", 2), exceeded},
		"Ray makes its autoscaler's account": {"5500m", nil, ray("enableInTreeAutoscaling: true", "replicas: 2", 2), ""},
		"Ray's worker fits no node":          {"99", nil, ray("", "replicas: 1", 20), "error schedule/resources"},
		"Ray is suspended":                   {"5", nil, ray("suspend: true", "replicas: 9", 2), "unchecked"},
		"Ray sets a field without a model":   {"5", nil, ray("authOptions: {mode: token}", "replicas: 9", 2), "unchecked"},
		"Ray leaves such a field empty":      {"5", nil, ray("authOptions: {}", "replicas: 2, scaleStrategy: {workersToDelete: []}", 2), ""},
		"Ray stays as it is":                 {"5", runningRay(""), ray("", "replicas: 2", 2), ""},
		"Ray changes nothing that counts":    {"5", runningRay(""), ray("rayVersion: next", "replicas: 2", 2), "unchecked"},
		"Ray's pods share a host's port":     {"9", nil, strings.ReplaceAll(ray("", "replicas: 1", 1), "{containers", "{hostNetwork: true, containers"), "error schedule/host-port"},
		"Ray's group has a bad name":         {"5", nil, strings.Replace(ray("", "replicas: 1", 1), "groupName: w", "groupName: w_1", 1), "unchecked"},
		"Ray grows":                          {"7", runningRay(""), ray("", "replicas: 3", 2), ""},
		"Ray keeps its old pods":             {"5", runningRay(""), ray("", "replicas: 2", 3), "unchecked, warning upgrade/not-rolled-out"},

		"a group includes its leader":          {"10", nil, lws("", 2, 3, 2), ""},
		"a group is over the quota":            {"9", nil, lws("", 2, 3, 2), exceeded},
		"groups stay as they are":              {"6", runningLWS(), lws("", 2, 2, 2), ""},
		"groups are replaced in place":         {"6", runningLWS(), lws("", 2, 3, 1), ""},
		"the last new group does not fit":      {"7", runningLWS(), lws("", 2, 2, 3), exceeded},
		"one larger group replaces two":        {"6", runningLWS(), lws("", 1, 2, 5), ""},
		"groups grow while they change":        {"6", runningLWS(), lws("", 3, 2, 1), "unchecked"},
		"groups surge":                         {"6", runningLWS(), lws(surge, 2, 2, 1), "unchecked"},
		"a first install has nothing to surge": {"6", nil, lws(surge, 2, 2, 2), ""},

		"Jobs fit":                     {"8", nil, jobSet("", 2, 2), ""},
		"Jobs take turns":              {"2", nil, jobSet("", 2, 2), ""},
		"no pod of a Job fits":         {"1", nil, jobSet("", 2, 2), exceeded},
		"Jobs have completed":          {"0", []string{jobSet("", 2, 2)}, jobSet("", 2, 2), ""},
		"Jobs cannot change":           {"8", []string{jobSet("", 2, 2)}, jobSet("", 2, 1), "error upgrade/immutable-field"},
		"suspended Jobs may change":    {"8", []string{jobSet("suspend: true", 2, 2)}, jobSet("", 2, 1), "unchecked"},
		"too many Jobs are counted":    {`8", count/jobs.batch: "2`, nil, jobSet("", 3, 1), "unchecked, warning quota/exceeded"},
		"a Job has a queue of its own": {"8", nil, strings.Replace(jobSet("", 1, 1), "template: {", "template: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}, ", 1), "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := cluster(t, slices.Concat(operators, c.before, []string{node("big", 16), quota(`requests.cpu: "` + c.cpus + `"`)})...)
			expect(t, run(t, snap, manifests(t, c.manifest)), c.want)
		})
	}
}

func TestEachPodSetHasASampleAndTheyShareAPlacement(t *testing.T) {
	result := run(t, cluster(t, append(slices.Clone(operators), node("big", 16))...), manifests(t, ray("", "replicas: 2", 2)))
	want := []cause.Placement{{Workload: cause.Ref{Kind: schema.GroupKind{Group: "ray.io", Kind: "RayCluster"}, Namespace: "team", Name: "a"}, Node: "big", Pods: 3}}
	if diff := cmp.Diff(want, result.Placements); diff != "" || len(result.Pods) != 2 {
		t.Errorf("%d samples, and placements differ: %s", len(result.Pods), diff)
	}
}

func TestPodsThatAreNotRehearsedMayMountAClaim(t *testing.T) {
	class := `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer}`
	claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	queues := []string{definition("kueue.x-k8s.io", "v1beta2", "LocalQueue", "Namespaced"), kueue("LocalQueue", "default", "spec: {}")}
	snap := cluster(t, slices.Concat(operators, queues, []string{class, node("big", 16)})...)
	expect(t, run(t, snap, named("app", manifests(t, claim, ray("", "replicas: 1", 1)))), "unchecked, warning reference/unused-claim")
}
