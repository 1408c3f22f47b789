package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/sandbox"
)

// scenario is one namespace with nodes of its own, and the revisions that are deployed there in turn.
type scenario struct {
	namespace  string
	security   string
	clientSide bool
	// stubborn says that the next revision is deployed even after a failure.
	stubborn   bool
	nodes      []*corev1.Node
	neighbours []neighbour
	quota      corev1.ResourceList
	limits     []corev1.LimitRangeItem
	revisions  [][]workload
}

// neighbour is a pod that is already there.
type neighbour struct {
	node           string
	milliCPU       int
	inside, lesser bool
}

// workload is the settings from which a chart's objects are made.
type workload struct {
	name, kind                       string
	replicas, image                  int
	milliCPU, mebibytes, gpus        int
	limitFactor, initMilliCPU        int
	strategy, placement              string
	hook, hookPolicy                 string
	account, class, pool             string
	gibibytes                        int
	tolerant, urgent                 bool
	privileged, hardened, misspelled bool
	// canonical writes quantities as the API server would. An operator that rewrites others comes to own them.
	canonical bool
}

type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// rarely returns the zero value, or with the given chance one of the choices.
func rarely[T any](d dice, percent int, choices ...T) (choice T) {
	if d.percent(percent) {
		return pick(d, choices...)
	}
	return choice
}

func generate(seed int) scenario {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	s := scenario{namespace: fmt.Sprint("seed-", seed), security: rarely(d, 20, "baseline", "restricted"), clientSide: d.percent(20), stubborn: d.percent(25)}
	for i := range pick(d, 1, 2, 2, 3, 3, 3) {
		s.addNode(d, i)
	}
	var revision []workload
	for i := range pick(d, 1, 1, 2, 2, 3) {
		revision = append(revision, s.newWorkload(d, i))
	}
	s.revisions = [][]workload{revision}
	for range pick(d, 1, 2, 2, 3) {
		revision = s.change(d, revision)
		s.revisions = append(s.revisions, revision)
	}
	s.addQuota(d)
	s.addLimits(d)
	return s
}

func (s *scenario) addNode(d dice, i int) {
	node := sandbox.NewNode(fmt.Sprint(s.namespace, "-", i), map[string]string{
		"cpu": pick(d, "2", "4", "4", "8", "8"), "memory": pick(d, "4Gi", "16Gi"), "pods": pick(d, "4", "110", "110", "110"), "nvidia.com/gpu": pick(d, "0", "2", "4"),
	})
	node.Labels[scenarioLabel], node.Labels["pool"], node.Labels[corev1.LabelTopologyZone] = s.namespace, pick(d, "blue", "blue", "green"), pick(d, "east", "west")
	node.Spec.Unschedulable = d.percent(4)
	if d.percent(12) {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: "batch", Effect: pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	}
	s.nodes = append(s.nodes, node)
	if d.percent(35) {
		s.neighbours = append(s.neighbours, neighbour{node.Name, pick(d, 500, 1000, 1500), d.percent(25), d.percent(40)})
	}
}

func (s *scenario) newWorkload(d dice, i int) workload {
	w := workload{
		name: fmt.Sprint("w", i), kind: pick(d, "Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "Job", "Job", "Pod"),
		replicas: pick(d, 1, 1, 2, 2, 3, 4), milliCPU: pick(d, 0, 250, 250, 500, 500, 500, 1000, 1000, 1500), mebibytes: pick(d, 256, 512, 1024),
		limitFactor: pick(d, 0, 1, 2), initMilliCPU: rarely(d, 12, 100, 2000), gpus: rarely(d, 10, 1, 2),
		strategy:  pick(d, "", "", "", "no-surge", "no-downtime", "recreate"),
		placement: rarely(d, 30, "apart", "zones-apart", "spread", "host-port", "together"),
		account:   rarely(d, 20, "own", "own", "own", "own", "own", "own", "missing"), pool: rarely(d, 10, "blue", "green"),
		class:     rarely(d, 25, sandbox.StorageClass, sandbox.StorageClass, sandbox.StorageClass, lateClass, lateClass, lateClass, "missing"),
		gibibytes: pick(d, 1, 2), tolerant: d.percent(40), urgent: d.percent(10),
		privileged: d.percent(8), hardened: s.security == "restricted" && d.percent(85), misspelled: d.percent(1),
	}
	if w.kind == "Job" && d.percent(70) {
		w.hook = pick(d, "pre-install,pre-upgrade", "post-install,post-upgrade", "pre-upgrade")
		w.hookPolicy = pick(d, "", "", "before-hook-creation,hook-succeeded", "hook-failed")
		// A hook rarely counts on what the chart creates after it.
		w.account, w.class = rarely(d, 30, w.account), rarely(d, 30, w.class)
	}
	return w
}

// change makes the next revision: a few edits, of which most replace pods and some undo a fault.
func (s *scenario) change(d dice, before []workload) []workload {
	after := slices.Clone(before)
	for range pick(d, 1, 2, 2, 3) {
		switch w := &after[d.IntN(len(after))]; d.IntN(12) {
		case 0, 1, 2, 3:
			w.image++
		case 4, 5:
			w.replicas = pick(d, 1, 2, 3, 5)
		case 6:
			w.milliCPU = pick(d, 250, 500, 1000, 2000)
		case 7:
			w.strategy, w.image = pick(d, "", "no-surge", "no-downtime", "recreate"), w.image+1
		case 8:
			w.placement, w.pool, w.gpus, w.account, w.privileged, w.misspelled, w.milliCPU = "", "", 0, "", false, false, 250
		case 9:
			w.gibibytes++
		case 10:
			w.name += "x"
		case 11:
			after = append(after, s.newWorkload(d, len(after)))
		}
	}
	return after
}

// addQuota sets each key near what the first revision needs, where the verdict turns.
func (s *scenario) addQuota(d dice) {
	var milliCPU, mebibytes, pods, gibibytes int
	for _, w := range s.revisions[0] {
		n := map[string]int{"Deployment": w.replicas, "StatefulSet": w.replicas, "DaemonSet": len(s.nodes), "Job": 1, "Pod": 1}[w.kind]
		milliCPU, mebibytes, pods, gibibytes = milliCPU+n*max(w.milliCPU, w.initMilliCPU, 250), mebibytes+n*w.mebibytes, pods+n, gibibytes+n*w.gibibytes
	}
	s.quota = corev1.ResourceList{}
	set := func(percent int, key corev1.ResourceName, need int, unit string) {
		if d.percent(percent) {
			s.quota[key] = resource.MustParse(fmt.Sprint(need*pick(d, 3, 4, 4, 5, 6, 8, 8, 12, 12)/4, unit))
		}
	}
	set(45, corev1.ResourceRequestsCPU, milliCPU, "m")
	set(20, corev1.ResourceRequestsMemory, mebibytes, "Mi")
	set(8, corev1.ResourceLimitsCPU, 2*milliCPU, "m")
	set(15, corev1.ResourcePods, pods, "")
	set(5, "count/pods", pods+1, "")
	set(15, corev1.ResourceRequestsStorage, gibibytes, "Gi")
	set(15, "requests.nvidia.com/gpu", 2, "")
	set(6, "count/replicasets.apps", 2, "")
	set(6, corev1.ResourceSecrets, 2, "")
}

func (s *scenario) addLimits(d dice) {
	cpu := func(choices ...string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(pick(d, choices...))}
	}
	if d.percent(35) {
		item := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer, DefaultRequest: cpu("250m"), Default: cpu("1", "2")}
		item.Max, item.Min, item.MaxLimitRequestRatio = rarely(d, 40, cpu("2", "4")), rarely(d, 20, cpu("200m")), rarely(d, 20, cpu("8"))
		s.limits = append(s.limits, item)
	}
	if d.percent(8) {
		s.limits = append(s.limits, corev1.LimitRangeItem{Type: corev1.LimitTypePod, Max: cpu("1500m", "4")})
	}
}

func (s scenario) describe(step int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "security %q, client-side %v, neighbours %+v\nquota %s\nlimits %s\n", s.security, s.clientSide, s.neighbours, asJSON(s.quota), asJSON(s.limits))
	for _, node := range s.nodes {
		fmt.Fprintf(&text, "node %s: %s %s, pool %s, zone %s\n", node.Name, asJSON(node.Status.Allocatable), asJSON(node.Spec), node.Labels["pool"], node.Labels[corev1.LabelTopologyZone])
	}
	for i, revision := range s.revisions[:step+1] {
		for _, w := range revision {
			fmt.Fprintf(&text, "revision %d: %+v\n", i+1, w)
		}
	}
	return text.String()
}
