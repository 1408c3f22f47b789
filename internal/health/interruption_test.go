package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube/kueue"
)

// cardRequest is a Workload for some GPUs, whose conditions are of a minute after noon.
func cardRequest(uid, owner string, cards, minute int, conditions ...string) string {
	for i, condition := range conditions {
		conditions[i] = fmt.Sprintf(`{type: %s, status: "True", lastTransitionTime: %q, message: "Preempted to accommodate a workload due to reclamation within the cohort; preemptee path: /berth/ours"}`,
			condition, noon.Add(time.Duration(minute)*time.Minute).Format(time.RFC3339))
	}
	return fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: %s, uid: %[1]s, ownerReferences: [{%s}]},
spec: {podSets: [{count: 1, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: %d}}}]}}}]},
status: {conditions: [%s], admission: {clusterQueue: ours, podSetAssignments: [{count: 1, flavors: {nvidia.com/gpu: any}, resourceUsage: {nvidia.com/gpu: %[3]d}}]}}}`,
		uid, owner, cards, strings.Join(conditions, ", "))
}

func TestAnInterruptionIsFollowedToItsEnd(t *testing.T) {
	set := func(replicas, generation int, status string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a, uid: a, generation: %d}, spec: {replicas: %d}, status: {observedGeneration: %[1]d, %[3]s}}`, generation, replicas, status)
	}
	pod := func(name, metadata, rest string, minute int, conditions ...string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: %[1]s, ownerReferences: [{uid: a, controller: true}], %s}, %s}`, name, metadata, rest) +
			"\n---\n" + cardRequest("of-"+name, "kind: Pod, uid: "+name, 1, minute, conditions...)
	}
	const up, refused = `status: {conditions: [{type: Ready, status: "True"}]}`, `conditions: [{type: ReplicaFailure, status: "True", message: "exceeded quota: workspace"}]`
	var (
		two      = set(2, 1, "readyReplicas: 2, availableReplicas: 2")
		kept     = pod("a-bbbbb", "", up, -9, "QuotaReserved", "Admitted")
		lent     = pod("a-ccccc", "", up, -9, "QuotaReserved", "Admitted")
		evicted  = pod("a-ccccc", "", up, 0, "QuotaReserved", "Admitted", "Evicted", "Preempted")
		ending   = pod("a-ccccc", `deletionTimestamp: "2026-03-02T12:00:30Z"`, up, 0, "Evicted", "Preempted")
		gated    = pod("a-ddddd", "", "spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}", 0)
		again    = pod("a-ddddd", "", up, 5, "QuotaReserved", "Admitted")
		event    = []*kueue.Reclaim{{Pod: "a-ccccc", At: noon}}
		stranger = []*kueue.Reclaim{{Pod: "a-b-ccccc", At: noon}}
	)
	for name, c := range map[string]struct {
		events []*kueue.Reclaim
		course [][]string
		want   string
	}{
		"seen from the start": {nil, [][]string{{two, kept, evicted}, {set(2, 1, refused), kept, ending}, {two, kept, gated}, {two, kept, again}},
			"queued for 1, instance.interrupted, queued for 1, queued for 1, healthy, instance.restarted"},
		"told only by an event":   {event, [][]string{{two, kept, gated}}, "queued for 1, instance.interrupted"},
		"another's event":         {stranger, [][]string{{two, kept, gated}}, "queued"},
		"watches that lag":        {event, [][]string{{two, kept, lent}, {two, kept, gated}, {two, kept, lent}}, "healthy, queued for 1, instance.interrupted, healthy"},
		"over before it was seen": {event, [][]string{{two, kept, again}, {two, kept, again}, {two, kept, gated}}, "healthy, instance.interrupted, healthy, instance.restarted, queued"},
		"scaled to what it has":   {event, [][]string{{two, kept, gated}, {set(1, 2, "readyReplicas: 1, availableReplicas: 1"), kept}}, "queued for 1, instance.interrupted, healthy, instance.restarted"},
		"stopped, and then queued": {event, [][]string{{two, kept, gated}, {set(0, 2, "")}, {set(2, 3, ""), kept, gated}},
			"queued for 1, instance.interrupted, degraded, queued"},
	} {
		var seen []string
		known := &tracked{}
		for _, documents := range c.course {
			objects := watched(t, documents)
			g, family := &gathering{facts: new(release()), tracked: known, reclaims: c.events}, familyOf(objects, true)
			g.workloads = []workloadFacts{g.followInterruption(family.observe(declared{Pods: 2}, objects[0]), objects[0], family)}
			line, event := string(decide(g.facts, situation{status: instance.Deployed, now: noon}).state), ""
			if g.interruptions.waits {
				line += fmt.Sprint(" for ", g.interruptions.lacking["nvidia.com/gpu"])
			}
			seen = append(seen, line)
			if known.notes.toldInterruptions, event = known.notes.toldInterruptions.next(g.interruptions); event != "" {
				seen = append(seen, event)
			}
		}
		if got := strings.Join(seen, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheNewestWorkloadsHaveTheBorrowedCards(t *testing.T) {
	var holders []*kueue.Workload
	for _, object := range watched(t, []string{cardRequest("old", "", 2, 1, "QuotaReserved"), cardRequest("new", "", 2, 2, "QuotaReserved")}) {
		holders = append(holders, object.Object.(*kueue.Workload))
	}
	queue := &kueue.ClusterQueue{}
	if err := yaml.Unmarshal([]byte(`spec: {resourceGroups: [{flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 3}]}]}]}`), queue); err != nil {
		t.Fatal(err)
	}
	for uid, want := range map[types.UID]int64{"old": 0, "new": 1} {
		sum := map[corev1.ResourceName]int64{}
		if addLoans(sum, queue, holders, []types.UID{uid}); sum["nvidia.com/gpu"] != want {
			t.Errorf("%s borrows %v, want %d", uid, sum, want)
		}
	}
	if got := wordTaken(map[corev1.ResourceName]int64{"nvidia.com/gpu": 3}, queue, holders[:1]); got != "its 2 borrowed GPUs were taken back by their owner" {
		t.Errorf("of three GPUs, one is within the guarantee: %s", got)
	}
}

func TestAnInterruptionOutlastsAStartBeforeKueueIsFound(t *testing.T) {
	objects := watched(t, []string{`{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, uid: a}, spec: {}}`})
	w, g := workloadFacts{ref: refTo(objects[0])}, &gathering{facts: &facts{}, tracked: &tracked{}}
	g.tracked.notes.Interruptions = map[string]interruption{w.key(): {At: noon}}
	g.followInterruption(w, objects[0], familyOf(objects, false))
	told := toldInterruptions{InterruptedAt: noon, Interrupted: true}
	if next, event := told.next(g.interruptions); next != told || event != "" {
		t.Errorf("the webhook hears %q, and has then been told %+v", event, next)
	}
}
