package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	inQueue, urgent        = "kueue.x-k8s.io/queue-name: q", "kueue.x-k8s.io/priority-class: urgent"
	waits, never, preempts = "warning queue/waits", "error queue/never-admitted", "warning queue/preempts"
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

func flavor(spec string) string { return kueue("ResourceFlavor", "any", "spec: {"+spec+"}") }

// labelled adds labels to a manifest whose name is a.
func labelled(manifest, labels string) string {
	return strings.Replace(manifest, "{name: a}", "{name: a, labels: {"+labels+"}}", 1)
}

// queueCase is a cluster with Kueue and a node of 16 CPUs, and what a release meets there.
type queueCase struct {
	objects        []string
	manifest, want string
}

func (c queueCase) cluster(t *testing.T) *snapshot.Snapshot {
	common := []string{
		definition("kueue.x-k8s.io", "v1beta2", "LocalQueue", "Namespaced"), kueue("LocalQueue", "q", "spec: {clusterQueue: own}"),
		kueue("WorkloadPriorityClass", "urgent", "value: 10"), flavor(""), node("big", 16),
	}
	return cluster(t, slices.Concat(operators, common, c.objects)...)
}

// checkQueues plays each case on the whole snapshot, and on the file that would be saved of it.
func checkQueues(t *testing.T, cases map[string]queueCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			snap, release := c.cluster(t), manifests(t, strings.Split(c.manifest, "\n---\n")...)
			expect(t, run(t, snap, release), c.want)
			expect(t, run(t, saved(t, snap), release), c.want)
		})
	}
}

func TestKueueAdmitsNowLaterOrNever(t *testing.T) {
	const (
		tainted         = `{apiVersion: v1, kind: Node, metadata: {name: big, labels: {pool: a}}, spec: {taints: [{key: k, effect: NoSchedule}]}, status: {allocatable: {cpu: "16"}}}`
		memoryByDefault = `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {memory: 1Gi}}]}}`
	)
	four, own, full := queuedJob(inQueue, 4, ""), clusterQueue("own", "4", 0), clusterQueue("own", "4", 4)
	gpu := strings.Replace(queuedJob(inQueue, 1, ""), "cpu: 1", "example.com/gpu: 1", 1)
	atLeast := func(pods string) string {
		return strings.Replace(queuedJob(inQueue, 6, ""), "name: a,", `name: a, annotations: {kueue.x-k8s.io/job-min-parallelism: "`+pods+`"},`, 1)
	}
	under := func(cohort, queue string) string {
		return strings.Replace(queue, "cohortName: all", "cohortName: "+cohort, 1)
	}
	tree := []string{own, kueue("Cohort", "all", "spec: {parentName: top}"), kueue("Cohort", "far", "spec: {parentName: top}"), under("far", clusterQueue("peer", "2", 0))}
	cohortWith := func(cpus string) string {
		return kueue("Cohort", "all", "spec: {parentName: top, resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: "+cpus+"}]}]}]}")
	}
	checkQueues(t, map[string]queueCase{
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
		"gets a toleration":          {[]string{own, tainted, flavor("tolerations: [{key: k, operator: Exists}]")}, four, ""},
		"lacks a toleration":         {[]string{own, tainted}, four, "error schedule/taint"},
		"waits without a toleration": {[]string{full, tainted}, four, "error schedule/taint, " + waits},
		"is sent to no node":         {[]string{own, flavor("nodeLabels: {pool: b}")}, four, "error schedule/node-selector"},
		"asks for another flavor":    {[]string{own, tainted, flavor("nodeLabels: {pool: b}")}, queuedJob(inQueue, 1, "nodeSelector: {pool: a}"), never},
		"shuns the flavor's taint":   {[]string{own, flavor("nodeTaints: [{key: k, effect: NoSchedule}]")}, four, never},
		"finds the nodes full":       {[]string{own, runningPod("other", inQueue, 16)}, four, "warning schedule/resources"},
		"finds them full of others":  {[]string{own, runningPod("other", "", 16)}, four, "warning schedule/resources"},
		"gets too large a default":   {[]string{own, strings.Replace(memoryByDefault, "memory: 1Gi", "cpu: 2", 1)}, queuedJob(inQueue, 1, ""), never},
		"waits for queue and nodes":  {[]string{full, runningPod("other", inQueue, 16)}, four, waits},
		"meets an admission check":   {[]string{clusterQueue("own", "4", 0, "admissionChecksStrategy: {admissionChecks: [{name: c}]}")}, four, "unchecked"},
		"meets a topology":           {[]string{own, flavor("topologyName: racks")}, four, "unchecked"},
		"is too large for a check":   {[]string{clusterQueue("own", "3", 0, "admissionChecksStrategy: {admissionChecks: [{name: c}]}")}, four, never},
		"avoids a check's flavor":    {[]string{clusterQueue("own", "4", 0, "admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [spot]}]}")}, four, ""},
		"borrows across a tree":      {tree, queuedJob(inQueue, 6, ""), ""},
		"is larger than the tree":    {tree, queuedJob(inQueue, 7, ""), never},
		"borrows from its cohort":    {[]string{own, cohortWith("2")}, queuedJob(inQueue, 6, ""), ""},
		"meets a cohort's limit":     {append(tree[:4:4], cohortWith("0, borrowingLimit: 1")), queuedJob(inQueue, 6, ""), never},
		"meets a cycle of cohorts":   {[]string{own, kueue("Cohort", "all", "spec: {parentName: top}"), kueue("Cohort", "top", "spec: {parentName: all}")}, four, "error queue/stopped"},
		"has the cohort of v1beta1":  {[]string{clusterQueue("own", "1", 0), strings.Replace(clusterQueue("peer", "3", 0), "cohortName", "cohort", 1)}, four, ""},
		"meets a stopped queue":      {[]string{clusterQueue("own", "4", 0, "stopPolicy: Hold")}, four, "error queue/stopped"},
		"meets a stopped LocalQueue": {[]string{own, kueue("LocalQueue", "q", "spec: {clusterQueue: own, stopPolicy: Hold}")}, four, "error queue/stopped"},
		"asks for an uncovered GPU":  {[]string{own, strings.Replace(node("big", 16), "memory:", "example.com/gpu: 1, memory:", 1)}, gpu, never},
		"is more pods than covered":  {[]string{strings.NewReplacer("[cpu]", "[cpu, pods]", "nominalQuota: 4}", "nominalQuota: 4}, {name: pods, nominalQuota: 3}").Replace(own)}, four, never},
		"pays a runtime's overhead":  {[]string{own, `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm, overhead: {podFixed: {cpu: 100m}}}`}, queuedJob(inQueue, 4, "runtimeClassName: vm"), never},
		"starts with fewer pods":     {[]string{own}, atLeast("4"), ""},
		"cannot start with fewer":    {[]string{own}, atLeast("5"), never},
		"states too high a minimum":  {[]string{own}, atLeast("6"), "error queue/refused"},
		"names a queue badly":        {[]string{own}, queuedJob("kueue.x-k8s.io/queue-name: Q_1", 1, ""), "error queue/refused"},
	})
}
