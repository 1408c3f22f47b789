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
	definition("ray.io", "v1", "RayJob", "Namespaced"),
	definition("ray.io", "v1", "RayService", "Namespaced"),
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
	return fmt.Sprintf(`{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: a}, 
spec: {replicas: %[1]d, leaderWorkerTemplate: {size: %d, leaderTemplate: %s, workerTemplate: %s}, %s}}`, groups, size, template(1), template(cpu), spec)
}

func jobSet(spec string, jobs, cpu int) string {
	return fmt.Sprintf(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: a}, status: {terminalState: Completed},
spec: {replicatedJobs: [{name: j, replicas: %d, template: {spec: {parallelism: 2, completions: 2, template: %s}}}], %s}}`, jobs, template(cpu), spec)
}

func runningPod(name, labels string, cpu int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {%s}},
spec: {nodeName: big, containers: [{name: main, image: app, resources: {requests: {cpu: "%d"}}}]}}`, name, labels, cpu)
}

// operatorCase is a manifest in a quota of CPUs, on a node of 16 and beside what was there before.
type operatorCase struct {
	cpus           string
	before         []string
	manifest, want string
}

const (
	exceeded  = "error quota/exceeded"
	refused   = "error api/operator-refuses"
	immutable = "error upgrade/immutable-field"
	kept      = "warning upgrade/not-rolled-out"
)

func runOperatorCases(t *testing.T, cases map[string]operatorCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			snap := cluster(t, slices.Concat(operators, c.before, []string{node("big", 16), quota(`requests.cpu: "` + c.cpus + `"`)})...)
			expect(t, run(t, snap, manifests(t, c.manifest)), c.want)
		})
	}
}

// with replaces the first occurrence of each old text by the new one after it.
func with(manifest string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(manifest, pair[0]) {
			panic("no " + pair[0] + " in " + manifest)
		}
		manifest = strings.Replace(manifest, pair[0], pair[1], 1)
	}
	return manifest
}

func withLongName(manifest string, length int) string {
	return with(manifest, "{name: a", "{name: "+strings.Repeat("a", length))
}

func controlledBy(manifest, apiVersion, kind, name string) string {
	return with(manifest, "metadata: {", fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: u, controller: true}], ", apiVersion, kind, name))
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
	snap := cluster(t, slices.Concat(operators, []string{class, node("big", 16)})...)
	expect(t, run(t, snap, named("app", manifests(t, claim, ray("tlsOptions: {enabled: true}", "replicas: 1", 1)))), "unchecked, warning reference/unused-claim")
}

// A tenant cannot read the definitions, and the test's own have no defaults either.
func TestDefaultsOfTheLiveObjectAreNoChange(t *testing.T) {
	ports := func(manifest, port string) string {
		return strings.ReplaceAll(manifest, "image: app", fmt.Sprintf("image: app, ports: [{name: dashboard, containerPort: 1, %[1]s}, {name: serve, containerPort: 2, %[1]s}]", port))
	}
	live := func(objects ...string) (defaulted []string) {
		for _, object := range objects {
			object = strings.ReplaceAll(object, "groupName: w,", "groupName: w, numOfHosts: 1, minReplicas: 0, maxReplicas: 2147483647,")
			defaulted = append(defaulted, ports(object, "protocol: TCP"))
		}
		return defaulted
	}
	service, job, groups := rayService("", 2, 2), rayJob("", 2), lws(rolling("maxSurge: 1, maxUnavailable: 0"), 1, 2, 2)
	subgroups := func(more string) string {
		return with(groups, "{size", "{subGroupPolicy: {subGroupSize: 2"+more+"}, size")
	}
	headService := func(more string) string {
		return with(service, "headGroupSpec: {", "headGroupSpec: {headService: {spec: {ports: [{name: own, port: 9"+more+"}]}}, ")
	}
	disk := func(more string) string {
		return with(jobSet("", 2, 2), "{containers", "{volumes: [{name: d, iscsi: {targetPortal: p, iqn: q, lun: 0"+more+"}}], containers")
	}
	runOperatorCases(t, map[string]operatorCase{
		"subgroups":        {"3", append(runningLWS(1)[1:], subgroups(", subGroupPolicyType: LeaderWorker")), subgroups(""), ""},
		"a head's Service": {"5", runningIn("RayService", headService(", protocol: TCP"), ""), headService(""), ""},
		"a volume":         {"0", []string{disk(", iscsiInterface: default")}, disk(""), ""},
		"RayCluster":       {"5", live(runningRay("")...), ports(ray("", "replicas: 2", 2), ""), ""},
		"RayService":       {"5", live(runningIn("RayService", service, "")...), ports(service, ""), ""},
		"RayJob":           {"5", live(runningIn("RayJob", job, "jobDeploymentStatus: Complete")...), ports(job, ""), ""},
		"LeaderWorkerSet":  {"3", live(runningLWS(1)...), ports(groups, ""), ""},
		"JobSet":           {"0", live(jobSet("", 2, 2)), ports(jobSet("", 2, 2), ""), ""},
	})
}
