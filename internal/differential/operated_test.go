package differential

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/sandbox"
)

const gpu = "nvidia.com/gpu"

// gpuScenario is a scenario whose release is one workload that an operator, a queue, a device claim or an autoscaler has a say in.
type gpuScenario struct {
	scenario
	versions []operated
	queues   *queues
	devices  *devices
}

// operated is a workload whose replicas are groups, and whose embedded settings are those of a worker.
type operated struct {
	workload
	// size is the pods of a group: an LWS's size, Ray's hosts, a Job's parallelism in a JobSet.
	size int
	// leader is Ray's head, an LWS's leader if it has a template of its own, or a JobSet's driver.
	leader *leader
	// minimum and maximum bound a Ray group. For a Deployment or a StatefulSet, a minimum makes an autoscaler.
	minimum, maximum                  int
	suspended, autoscaling, exclusive bool
	// ordered has the workers wait for the leader.
	ordered         bool
	queue, priority string
	claims          claims
}

type leader struct{ milliCPU, gpus int }

func generateGPU(seed int) gpuScenario {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
	s := gpuScenario{scenario: scenario{namespace: fmt.Sprint("gpu-", seed), security: rarely(d, 12, "baseline", "restricted"), clientSide: d.percent(25)}}
	// The sorts take turns, so that a short run has them all.
	sort := []string{"queue", "operator", "queue", "devices", "queue", "operator", "queue", "devices", "queue", "operator", "queue", "autoscaler"}[seed%12]
	w := s.newOperated(d, sort)
	s.addGPUNodes(d, sort == "queue")
	s.versions = []operated{w}
	for range pick(d, 0, 1, 1, 2) {
		// Nearly every change of these is refused, which a few seeds show well enough.
		if (w.kind == "Job" || w.kind == "JobSet") && d.percent(50) {
			break
		}
		w = w.change(d)
		s.versions = append(s.versions, w)
	}
	s.quota = corev1.ResourceList{}
	if sort != "queue" || d.percent(15) {
		s.addGPUQuota(d)
	}
	if d.percent(30) {
		s.addLimits(d)
	}
	switch sort {
	case "queue":
		s.queues = s.newQueues(d)
	case "devices":
		s.devices = s.newDevices(d)
	}
	return s
}

var kindsOfSort = map[string][]string{
	"operator":   {"RayCluster", "RayCluster", "RayCluster", "RayJob", "RayService", "LeaderWorkerSet", "LeaderWorkerSet", "LeaderWorkerSet", "LeaderWorkerSet", "JobSet", "JobSet"},
	"queue":      {"Job", "Job", "Job", "Deployment", "Deployment", "StatefulSet", "JobSet", "JobSet", "RayCluster", "RayCluster", "RayJob", "RayService", "LeaderWorkerSet", "LeaderWorkerSet"},
	"devices":    {"Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "Job", "RayCluster", "LeaderWorkerSet"},
	"autoscaler": {"Deployment", "Deployment", "StatefulSet"},
}

func (s *gpuScenario) newOperated(d dice, sort string) operated {
	w := operated{size: 1, workload: workload{
		name: "model", kind: pick(d, kindsOfSort[sort]...), replicas: pick(d, 1, 1, 2, 2, 3),
		milliCPU: pick(d, 250, 500, 500, 1000), mebibytes: pick(d, 256, 512), gpus: pick(d, 1, 1, 1, 2), limitFactor: pick(d, 0, 1, 2),
		strategy: pick(d, "", "", "no-surge", "no-downtime", "recreate"), pool: rarely(d, 15, "blue", "green"), tolerant: d.percent(40),
		privileged: d.percent(15), hardened: s.security == "restricted" && d.percent(85), canonical: d.percent(80),
	}}
	w.addGroups(d)
	switch sort {
	case "queue":
		w.queue, w.priority = pick(d, "main", "main", "main", "default"), rarely(d, 50, "urgent", "urgent", "urgent", "idle")
		if d.percent(3) {
			w.queue = "missing"
		}
		// Kueue's webhook refuses Ray's autoscaler.
		w.autoscaling = w.autoscaling && d.percent(20)
	case "devices":
		w.gpus, w.claims = 0, newClaims(d)
	case "autoscaler":
		w.minimum = pick(d, 2, 3, 4)
	}
	return w
}

func (w *operated) addGroups(d dice) {
	own := &leader{pick(d, 250, 500, 1000), rarely(d, 25, 1)}
	switch w.kind {
	case "RayCluster", "RayJob", "RayService":
		w.size, w.leader, w.autoscaling = pick(d, 1, 1, 1, 2), own, d.percent(25)
		w.minimum, w.maximum = rarely(d, 35, 1, 2, 3), pick(d, 2, 3, 5, 5, 5)
		w.suspended = w.kind != "RayService" && d.percent(10)
	case "LeaderWorkerSet":
		w.replicas, w.size, w.leader = pick(d, 1, 1, 2), pick(d, 1, 2, 2, 3), rarely(d, 45, own)
		w.exclusive, w.ordered = d.percent(25), d.percent(20)
	case "JobSet":
		w.replicas, w.size, w.leader = pick(d, 1, 2), pick(d, 1, 2, 2), rarely(d, 40, own)
		w.suspended, w.ordered = d.percent(8), d.percent(30)
	}
}

func (w operated) change(d dice) operated {
	for range pick(d, 1, 1, 2) {
		switch d.IntN(10) {
		case 0, 1, 2, 3:
			w.image++
		case 4, 5:
			w.replicas = pick(d, 1, 2, 3, 4)
		case 6:
			w.milliCPU = pick(d, 250, 1000, 2000)
		case 7:
			w.strategy, w.image = pick(d, "", "no-surge", "no-downtime", "recreate"), w.image+1
		case 8:
			w.size, w.claims.count = pick(d, 1, 2, 3), w.claims.count*pick(d, 1, 2)
		case 9:
			w.suspended = !w.suspended
		}
	}
	return w
}

// addGPUNodes gives a queue both pools and more room, so that the queue is mostly what decides.
func (s *gpuScenario) addGPUNodes(d dice, roomy bool) {
	for i := range pick(d, 2, 2, 3, 4) {
		has := map[string]string{"cpu": pick(d, "2", "4", "8", "8"), "memory": "16Gi", gpu: pick(d, "1", "2", "4", "4")}
		if roomy {
			has["cpu"], has[gpu] = "16", pick(d, "4", "8", "16", "16")
		}
		node := sandbox.NewNode(fmt.Sprint(s.namespace, "-", i), has)
		node.Labels[scenarioLabel], node.Labels["pool"], node.Labels[rackLabel] = s.namespace, pools[i%2], pick(d, "a", "b", "c")
		if d.percent(12) {
			node.Spec.Taints = []corev1.Taint{dedicated}
		}
		s.nodes = append(s.nodes, node)
		if !roomy && d.percent(20) {
			s.neighbours = append(s.neighbours, neighbour{node: node.Name, milliCPU: pick(d, 500, 1500)})
		}
	}
}

var (
	pools     = []string{"blue", "green"}
	dedicated = corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule}
)

// need is roughly what a workload takes. It only aims quotas at where the verdict turns.
func (w operated) need() (pods, milliCPU, gpus int) {
	groups, leaders := max(w.replicas, w.minimum), 0
	if w.maximum > 0 {
		groups = min(groups, w.maximum)
	}
	workers := groups * w.size
	if w.leader != nil {
		if leaders = 1; w.kind == "LeaderWorkerSet" {
			leaders, workers = groups, workers-groups
		}
		milliCPU, gpus = leaders*w.leader.milliCPU, leaders*w.leader.gpus
	}
	return workers + leaders, milliCPU + workers*w.milliCPU, gpus + workers*w.gpus
}

func (s *gpuScenario) addGPUQuota(d dice) {
	pods, milliCPU, gpus := s.versions[0].need()
	set := func(percent int, key corev1.ResourceName, unit string, choices ...int) {
		if d.percent(percent) {
			s.quota[key] = resource.MustParse(fmt.Sprint(max(pick(d, choices...), 0), unit))
		}
	}
	set(50, "requests."+gpu, "", gpus-1, gpus, gpus, gpus, gpus+1, 2*gpus)
	set(35, corev1.ResourceRequestsCPU, "m", milliCPU-250, milliCPU, milliCPU, milliCPU+500, milliCPU+1000, 2*milliCPU)
	set(15, corev1.ResourcePods, "", pods-1, pods, pods, pods+1, 2*pods)
	set(4, corev1.ResourceServices, "", 0, 1, 3)
}
