package rehearse_test

import (
	"fmt"
	"strings"
	"testing"
)

// rayPods are those of a cluster with two workers, and take 5 CPUs.
func rayPods(cluster string) []string {
	labels := "ray.io/cluster: " + cluster + ", ray.io/group: "
	return []string{runningPod("head", labels+"headgroup", 1), runningPod("w1", labels+"w", 2), runningPod("w2", labels+"w", 2)}
}

func runningRay(spec string) []string { return append(rayPods("a"), ray(spec, "replicas: 2", 2)) }

// holding puts the spec of a RayCluster into a RayJob or a RayService.
func holding(kind, field, cluster, spec string) string {
	return with(strings.TrimSuffix(cluster, "}"), "RayCluster", kind, "spec: {", "spec: {"+field+": {") + ", " + spec + "}}"
}

func rayJob(spec string, workers int) string {
	return holding("RayJob", "rayClusterSpec", ray("", fmt.Sprint("replicas: ", workers), 2), spec)
}

func rayService(spec string, workers, cpu int) string {
	return holding("RayService", "rayClusterConfig", ray("", fmt.Sprint("replicas: ", workers), cpu), spec)
}

// runningIn is a RayJob or a RayService with its cluster of two workers.
func runningIn(kind, manifest, status string) []string {
	made := controlledBy(with(ray("", "replicas: 2", 2), "{name: a", "{name: a-old"), "ray.io/v1", kind, "a")
	return append(rayPods("a-old"), made, with(manifest, "spec: {", "status: {"+status+"}, spec: {"))
}

func TestARayCluster(t *testing.T) {
	const autoscaled, suspended = "enableInTreeAutoscaling: true", "warning schedule/gated"
	two := ray("", "replicas: 2", 2)
	pending := []string{ray("", "replicas: 1", 20), rayPods("a")[0], with(runningPod("w1", "ray.io/cluster: a, ray.io/group: w", 20), "nodeName: big, ", "")}
	runOperatorCases(t, map[string]operatorCase{
		"fills the quota":                {"5", nil, two, ""},
		"has a worker too many":          {"5", nil, ray("", "replicas: 3", 2), exceeded},
		"is raised to its minimum":       {"5", nil, ray("", "replicas: 1, minReplicas: 3", 2), exceeded},
		"is held to its maximum":         {"5", nil, ray("", "replicas: 9, maxReplicas: 2", 2), ""},
		"has several hosts":              {"5", nil, ray("", "replicas: 2, numOfHosts: 2", 2), exceeded},
		"gets an autoscaler":             {"5499m", nil, ray(autoscaled, "replicas: 2", 2), exceeded},
		"gets its autoscaler's account":  {"5500m", nil, ray(autoscaled, "replicas: 2", 2), ""},
		"has a worker that fits no node": {"99", nil, ray("", "replicas: 1", 20), "error schedule/resources"},
		"waits for its head":             {"0", nil, two, exceeded},
		"shares a host's port":           {"9", nil, strings.ReplaceAll(ray("", "replicas: 1", 1), "{containers", "{hostNetwork: true, containers"), "error schedule/host-port"},
		"needs a LoadBalancer":           {`5", services.loadbalancers: "0`, nil, with(two, "headGroupSpec: {", "headGroupSpec: {serviceType: LoadBalancer, "), exceeded},
		"lacks the Secret of its token":  {"5", nil, ray("rayVersion: 2.52.0, authOptions: {mode: token, secretName: s}", "replicas: 2", 2), "error start/missing-object"},
		"is suspended":                   {"5", nil, ray("suspend: true", "replicas: 9", 2), suspended},
		"has a suspended group":          {"1", nil, ray("", "replicas: 9, suspend: true", 2), ""},
		"needs a feature gate":           {"5", nil, ray("tlsOptions: {enabled: true}", "replicas: 9", 2), "unchecked"},
		"is left to another controller":  {"5", nil, ray("managedBy: kueue.x-k8s.io/multikueue", "replicas: 9", 2), "unchecked"},

		"has its bounds the wrong way":   {"5", nil, ray("", "minReplicas: 2, maxReplicas: 1", 2), refused},
		"has a group without containers": {"5", nil, with(two, "w, template: "+template(2), "w, template: {}"), refused},
		"has too long a name":            {"5", nil, withLongName(two, 54), refused},
		"has the longest name":           {"5", nil, withLongName(two, 53), ""},
		"has too old a Ray for tokens":   {"5", nil, ray("rayVersion: 2.51.0, authOptions: {mode: token}", "replicas: 2", 2), refused},
		"has no address for Redis":       {"5", nil, ray("gcsFaultToleranceOptions: {backend: redis}", "replicas: 2", 2), refused},
		"suspends an autoscaled group":   {"9", nil, ray(autoscaled, "suspend: true", 2), refused},
		"has a group without a pod name": {"5", nil, with(two, "groupName: w", "groupName: w_1"), refused},

		"stays as it is":               {"5", runningRay(""), two, ""},
		"changes nothing that counts":  {"5", runningRay(""), ray("rayVersion: next", "replicas: 2", 2), "unchecked"},
		"changes its maximum":          {"5", runningRay(""), ray("", "replicas: 2, maxReplicas: 4", 2), ""},
		"grows":                        {"7", runningRay(""), ray("", "replicas: 3", 2), ""},
		"grows too far":                {"6", runningRay(""), ray("", "replicas: 3", 2), exceeded},
		"keeps its old pods":           {"5", runningRay(""), ray("", "replicas: 2", 3), "unchecked, " + kept},
		"keeps a pod without a node":   {"99", pending, ray("", "replicas: 2", 2), "error schedule/stuck-pod, " + kept},
		"keeps a renamed group's pods": {"5", runningRay(""), with(ray("", "replicas: 1", 2), "groupName: w", "groupName: v"), exceeded + ", " + kept},
		"keeps pods without a replica": {"5", runningRay(""), ray("", "replicas: 2, numOfHosts: 2", 2), exceeded + ", " + kept},
		"is made again":                {"7", runningRay(""), ray("upgradeStrategy: {type: Recreate}", "replicas: 2", 3), ""},
		"is made again too large":      {"6", runningRay(""), ray("upgradeStrategy: {type: Recreate}", "replicas: 2", 3), exceeded},
	})
}

func TestARayJob(t *testing.T) {
	const selects = `{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: j}, spec: {clusterSelector: {ray.io/cluster: a}}}`
	one := rayJob("", 2)
	in := func(state string) []string { return runningIn("RayJob", one, "jobDeploymentStatus: "+state) }
	runOperatorCases(t, map[string]operatorCase{
		"fits with its submitter":       {"5500m", nil, one, ""},
		"has no room for its submitter": {"5", nil, one, exceeded},
		"is submitted by HTTP":          {"5", nil, rayJob("submissionMode: HTTPMode", 2), ""},
		"is submitted by a sidecar":     {"5", nil, rayJob("submissionMode: SidecarMode", 2), exceeded},
		"has a submitter that restarts": {"9", nil, rayJob("submitterPodTemplate: "+template(1), 2), "error api/invalid"},
		"has no dashboard":              {"9", nil, with(one, "image: app", "image: app, ports: [{name: gcs, containerPort: 6379}]"), refused},
		"has a time to live in vain":    {"9", nil, rayJob("ttlSecondsAfterFinished: 5", 2), refused},
		"is suspended":                  {"9", nil, rayJob("suspend: true, shutdownAfterJobFinishes: true", 9), "unchecked, warning schedule/gated"},
		"selects a cluster":             {"5500m", runningRay(""), selects, ""},
		"selects none that exists":      {"9", nil, selects, "error reference/missing-cluster"},
		"keeps the cluster that it has": {"5500m", in("Running"), rayJob("", 9), kept},
		"has completed":                 {"5", in("Complete"), one, ""},
		"does not run again":            {"5", in("Complete"), rayJob("", 9), kept},
		"was refused before":            {"9", in("ValidationFailed"), one, "error upgrade/job-failed"},
	})
}

func TestARayJobGivesItsClusterBackOnlyIfItShutsDown(t *testing.T) {
	for spec, want := range map[string]string{
		"": "5", "shutdownAfterJobFinishes: true": "0", "shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 3600": "5",
		"deletionStrategy: {deletionRules: [{policy: DeleteWorkers, condition: {jobStatus: SUCCEEDED}}]}": "1",
	} {
		snap := cluster(t, append([]string{node("big", 16), quota(`requests.cpu: "9"`)}, operators...)...)
		if use := run(t, snap, manifests(t, rayJob(spec, 2))).Quota[0]; use.Peak.String() != "5500m" || use.After.String() != want {
			t.Errorf("%q: a peak of %s, then %s", spec, &use.Peak, &use.After)
		}
	}
}

func TestARayService(t *testing.T) {
	one := rayService("", 2, 2)
	serving := runningIn("RayService", one, "activeServiceStatus: {rayClusterName: a-old}")
	added := with(one, "replicas: 2}]", "replicas: 2}, {groupName: v, replicas: 1, template: "+template(1)+"}]")
	runOperatorCases(t, map[string]operatorCase{
		"fits":                           {"5", nil, one, ""},
		"does not":                       {"4", nil, one, exceeded},
		"has no port to serve on":        {"5", nil, with(one, "image: app", "image: app, ports: [{name: dashboard, containerPort: 8265}]"), refused},
		"has three Services":             {`5", services: "2`, nil, one, exceeded},
		"is suspended":                   {"5", serving, rayService("suspend: true", 9, 2), "unchecked, warning schedule/gated"},
		"stays as it is":                 {"5", serving, one, ""},
		"serves something else":          {"5", serving, rayService("serveConfigV2: other", 2, 2), ""},
		"has room for two clusters":      {"8", serving, rayService("", 2, 1), ""},
		"has room for only one":          {"7", serving, rayService("", 2, 1), "error quota/rollout-blocked"},
		"has nodes for only one":         {"99", serving, rayService("", 2, 6), "error schedule/rollout-blocked"},
		"would not fit alone either":     {"6", serving, rayService("", 2, 3), exceeded},
		"gets a group in place":          {"6", serving, added, ""},
		"ignores a new count":            {"5", serving, rayService("", 9, 2), kept},
		"is told to keep its cluster":    {"5", serving, rayService("upgradeStrategy: {type: None}", 2, 1), kept},
		"replaces one that never served": {"5", runningIn("RayService", one, "pendingServiceStatus: {rayClusterName: a-old}"), rayService("", 2, 1), ""},
	})
}
