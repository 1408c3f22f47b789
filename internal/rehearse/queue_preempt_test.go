package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/cause"
)

// booked is the admitted Workload of a pod.
func booked(namespace, pod, queue string, priority, cpu int) string {
	return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {namespace: %s, name: pod-%s, ownerReferences: [{apiVersion: v1, kind: Pod, name: %[2]s}]},
spec: {queueName: q, priority: %[4]d}, status: {admission: {clusterQueue: %[3]s, podSetAssignments: [{name: main, count: 1, flavors: {cpu: any}, resourceUsage: {cpu: %[5]d}}]}}}`,
		namespace, pod, queue, priority, cpu)
}

// holder is a running pod with its Workload.
func holder(namespace, name, queue string, priority, cpu int) []string {
	return []string{strings.Replace(runningPod(name, inQueue, cpu), "metadata: {", "metadata: {namespace: "+namespace+", ", 1), booked(namespace, name, queue, priority, cpu)}
}

func TestKueuePreempts(t *testing.T) {
	const within, reclaim = "preemption: {withinClusterQueue: LowerPriority}", "preemption: {reclaimWithinCohort: %s, borrowWithinCohort: {%s}}"
	plain, high := queuedJob(inQueue, 4, ""), queuedJob(inQueue+", "+urgent, 4, "")
	full := func(namespace string, priority int, more ...string) []string {
		return slices.Concat([]string{node("big", 4), clusterQueue("own", "4", 4, within)}, holder(namespace, "x", "own", priority, 4), more)
	}
	lent := func(own, policy, borrow string, priority int) []string {
		return append(holder("other", "x", "peer", priority, 5), node("big", 5), clusterQueue("own", own, 0, fmt.Sprintf(reclaim, policy, borrow)), clusterQueue("peer", "1", 5))
	}
	replaced := strings.Replace(runningPod("x", inQueue, 4), "metadata: {", "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: x, controller: true}], ", 1)
	const spare = "policy: LowerPriority"
	idle := clusterQueue("idle", "3", 0)
	class := `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 5, preemptionPolicy: Never}`
	checkQueues(t, map[string]queueCase{
		"a lower priority, and takes its node": {full("other", 0), high, preempts},
		"and takes its ResourceQuota":          {full("team", 0, quota("requests.cpu: 4")), high, preempts},
		"but may lose it to a replacement":     {append(full("team", 0, quota("requests.cpu: 4")), replaced), high, "unchecked, " + preempts + ", warning quota/exceeded"},
		"by a PriorityClass":                   {full("other", 0, class), queuedJob(inQueue, 4, "priorityClassName: high"), preempts},
		"no equal priority":                    {full("other", 10), high, waits},
		"and else waits for a ResourceQuota":   {full("team", 10, quota("requests.cpu: 4")), high, waits + ", warning quota/exceeded"},
		"nobody that it cannot see":            {[]string{clusterQueue("own", "4", 4, within)}, high, waits},
		"only by a policy":                     {full("other", 0, clusterQueue("own", "4", 4)), high, waits},
		"any borrower of its quota":            {lent("4", "Any", "", 99), plain, preempts},
		"a borrower of lower priority":         {lent("4", "LowerPriority", "", 0), high, preempts},
		"no borrower of higher priority":       {lent("4", "LowerPriority", "", 99), high, waits},
		"nobody in order to borrow":            {append(lent("1", "Any", "", 0), idle), high, waits},
		"in order to borrow, by a policy":      {append(lent("1", "Any", spare, 0), idle), high, preempts},
		"nobody above that policy's threshold": {append(lent("1", "Any", spare+", maxPriorityThreshold: 2", 3), idle), high, waits},
	})
}

// inLine is a Workload that waits for some CPUs in a LocalQueue named q.
func inLine(namespace string, cpu int) string {
	return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {namespace: %s, name: first}, spec: {queueName: q},
status: {resourceRequests: [{name: main, resources: {cpu: %d}}]}}`, namespace, cpu)
}

func TestKueueKeepsItsOrder(t *testing.T) {
	strict := clusterQueue("own", "4", 0, "queueingStrategy: StrictFIFO")
	plain, high := queuedJob(inQueue, 1, ""), queuedJob(inQueue+", "+urgent, 1, "")
	checkQueues(t, map[string]queueCase{
		"strictly":                        {[]string{strict, inLine("team", 5)}, plain, waits},
		"by priority":                     {[]string{strict, inLine("team", 5)}, high, ""},
		"by priority, across namespaces":  {[]string{strict, inLine("other", 5)}, high, ""},
		"but lets a smaller one overtake": {[]string{clusterQueue("own", "4", 0), inLine("team", 5)}, plain, ""},
	})
	web := served("Deployment", 2)
	next := web
	next.image, next.spec = 2, "strategy: {type: Recreate},"
	for cpu, want := range map[int]string{1: waits, 3: ""} {
		snap := queueCase{objects: append(web.admitted(), clusterQueue("own", "2", 2), inLine("team", cpu))}.cluster(t)
		expect(t, run(t, snap, manifests(t, next.queued())), want)
	}
}

func TestKueueNamesOnlyWorkloadsOfTheOwnNamespace(t *testing.T) {
	objects := slices.Concat(holder("team", "ours", "own", 0, 1), holder("other", "secret", "own", 0, 2), holder("other", "spared", "own", 5, 1))
	for manifest, topic := range map[string]cause.Topic{queuedJob(inQueue, 3, ""): cause.QueueHeldBy, queuedJob(inQueue+", "+urgent, 3, ""): cause.QueueVictim} {
		snap := queueCase{objects: append(objects, clusterQueue("own", "4", 4, "preemption: {withinClusterQueue: LowerPriority}"))}.cluster(t)
		var got []string
		for _, note := range run(t, snap, manifests(t, manifest)).Causes[0].Notes {
			if note.Topic == topic {
				got = append(got, fmt.Sprintf("%s:%d", note.Object.Name, note.Amount.Value()))
			}
		}
		want := map[cause.Topic][]string{cause.QueueHeldBy: {"ours:0", ":2"}, cause.QueueVictim: {"ours:0", ":1"}}[topic]
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", topic, diff)
		}
	}
}

func TestKueueChoosesAFlavor(t *testing.T) {
	for name, c := range map[string]struct{ spec, firstQuota, want string }{
		"the first with room":           {"", "4", "first"},
		"the next if that is too small": {"", "1, borrowingLimit: 0", "second"},
		"the first, by borrowing":       {"", "1", "first"},
		"the next rather than borrow":   {"flavorFungibility: {whenCanBorrow: TryNextFlavor}", "1", "second"},
	} {
		t.Run(name, func(t *testing.T) {
			own := strings.Replace(clusterQueue("own", c.firstQuota, 0, c.spec), "}]}]}]", "}]}, {name: spot, resources: [{name: cpu, nominalQuota: 4}]}]}]", 1)
			pool := func(name string) string {
				return strings.Replace(node(name, 8), "metadata: {", "metadata: {labels: {pool: "+name+"}, ", 1)
			}
			snap := queueCase{objects: []string{
				own, clusterQueue("peer", "9", 0), pool("first"), pool("second"),
				flavor("nodeLabels: {pool: first}"), kueue("ResourceFlavor", "spot", "spec: {nodeLabels: {pool: second}}"),
			}}.cluster(t)
			result := run(t, snap, manifests(t, labelled(app{kind: "Deployment", name: "a", replicas: 1, milliCPU: 2000}.manifest(), inQueue)))
			if expect(t, result, ""); len(result.Placements) != 1 || result.Placements[0].Node != c.want {
				t.Errorf("placed on %v, want %s", result.Placements, c.want)
			}
		})
	}
}
