package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func kueue(kind, name, content string) string {
	return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s}, %s}`, kind, name, content)
}

// clusterQueue is in one cohort with all others, and has CPUs of the flavor any.
func clusterQueue(name, cpus string, used int, spec ...string) string {
	return kueue("ClusterQueue", name, fmt.Sprintf(`spec: {cohortName: all, namespaceSelector: {},
resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: %s}]}]}], %s},
status: {pendingWorkloads: 1, flavorsReservation: [{name: any, resources: [{name: cpu, total: %d}]}]}`, cpus, strings.Join(spec, ", "), used))
}

func queuedJob(labels string, pods int, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: a, labels: {%s}}, spec: {parallelism: %d,
template: {spec: {restartPolicy: Never, containers: [{name: main, image: app, resources: {limits: {cpu: 1}}}], %s}}}}`, labels, pods, spec)
}

func TestKueueAdmitsNowLaterOrNever(t *testing.T) {
	const (
		inQueue, waits, never = "kueue.x-k8s.io/queue-name: q", "warning queue/waits", "error queue/never-admitted"
		tainted               = `{apiVersion: v1, kind: Node, metadata: {name: big, labels: {pool: a}}, spec: {taints: [{key: k, effect: NoSchedule}]}, status: {allocatable: {cpu: "16"}}}`
		memoryByDefault       = `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {memory: 1Gi}}]}}`
	)
	four, own, full := queuedJob(inQueue, 4, ""), clusterQueue("own", "4", 0), clusterQueue("own", "4", 4)
	flavor := func(spec string) string { return kueue("ResourceFlavor", "any", "spec: {"+spec+"}") }
	for name, c := range map[string]struct {
		objects        []string
		manifest, want string
	}{
		"fills the queue":            {[]string{own}, four, ""},
		"is larger than the queue":   {[]string{own}, queuedJob(inQueue, 5, ""), never},
		"waits for the queue":        {[]string{clusterQueue("own", "4", 1)}, four, waits},
		"waits its turn":             {[]string{clusterQueue("own", "4", 0, "queueingStrategy: StrictFIFO")}, four, waits},
		"borrows":                    {[]string{clusterQueue("own", "1", 0), clusterQueue("peer", "4", 1)}, four, ""},
		"waits for a lender":         {[]string{clusterQueue("own", "1", 0), clusterQueue("peer", "4", 2)}, four, waits},
		"waits for a borrower":       {[]string{own, clusterQueue("peer", "1", 2)}, four, waits},
		"may not borrow that much":   {[]string{clusterQueue("own", "1, borrowingLimit: 2", 0), clusterQueue("peer", "9", 0)}, four, never},
		"is not lent that much":      {[]string{clusterQueue("own", "1", 0), clusterQueue("peer", "9, lendingLimit: 2", 0)}, four, never},
		"has no ClusterQueue":        {nil, four, "error queue/missing"},
		"has no such priority":       {[]string{own}, queuedJob(inQueue+", kueue.x-k8s.io/priority-class: top", 1, ""), "error queue/missing"},
		"is in another namespace":    {[]string{strings.Replace(own, "Selector: {}", "Selector: {matchLabels: {a: b}}", 1)}, four, never},
		"gets an uncovered default":  {[]string{own, memoryByDefault}, four, never},
		"has the default queue":      {[]string{own, kueue("LocalQueue", "default", "spec: {clusterQueue: own}")}, queuedJob("", 5, ""), never},
		"is a JobSet that fits":      {[]string{own}, strings.Replace(jobSet("", 2, 1), "name: a", "name: a, labels: {"+inQueue+"}", 1), ""},
		"is a JobSet that does not":  {[]string{own}, strings.Replace(jobSet("", 3, 1), "name: a", "name: a, labels: {"+inQueue+"}", 1), never},
		"is a RayCluster":            {[]string{own}, strings.Replace(ray("", "replicas: 1", 1), "name: a", "name: a, labels: {"+inQueue+"}", 1), "unchecked"},
		"gets a toleration":          {[]string{own, tainted, flavor("tolerations: [{key: k, operator: Exists}]")}, four, ""},
		"lacks a toleration":         {[]string{own, tainted}, four, "error schedule/taint"},
		"waits without a toleration": {[]string{full, tainted}, four, "unchecked, " + waits},
		"is sent to no node":         {[]string{own, flavor("nodeLabels: {pool: b}")}, four, "error schedule/node-selector"},
		"asks for another flavor":    {[]string{own, tainted, flavor("nodeLabels: {pool: b}")}, queuedJob(inQueue, 1, "nodeSelector: {pool: a}"), never},
		"shuns the flavor's taint":   {[]string{own, flavor("nodeTaints: [{key: k, effect: NoSchedule}]")}, four, never},
		"finds the nodes full":       {[]string{own, runningPod("other", inQueue, 16)}, four, "warning schedule/resources"},
		"finds them full for good":   {[]string{own, runningPod("other", "", 16)}, four, "unchecked, warning schedule/resources"},
		"gets too large a default":   {[]string{own, strings.Replace(memoryByDefault, "memory: 1Gi", "cpu: 2", 1)}, queuedJob(inQueue, 1, ""), never},
		"waits for queue and nodes":  {[]string{full, runningPod("other", inQueue, 16)}, four, waits},
		"meets an admission check":   {[]string{clusterQueue("own", "4", 0, "admissionChecksStrategy: {admissionChecks: [{name: c}]}")}, four, "unchecked"},
		"meets a topology":           {[]string{own, flavor("topologyName: racks")}, four, "unchecked"},
		"meets a tree of cohorts":    {[]string{own, kueue("Cohort", "all", "spec: {parentName: top}")}, queuedJob(inQueue, 5, ""), "unchecked"},
		"meets a stopped queue":      {[]string{clusterQueue("own", "4", 0, "stopPolicy: Hold")}, four, "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			common := []string{definition("kueue.x-k8s.io", "v1beta2", "LocalQueue", "Namespaced"), kueue("LocalQueue", "q", "spec: {clusterQueue: own}"), flavor(""), node("big", 16)}
			snap := cluster(t, slices.Concat(operators, common, c.objects)...)
			expect(t, run(t, snap, manifests(t, c.manifest)), c.want)
			expect(t, run(t, saved(t, snap), manifests(t, c.manifest)), c.want)
		})
	}
}
