package scheduler

import (
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
)

// ScoringStrategy is how a scheduler chooses among nodes that fit. Playing a release with
// several strategies shows whether that choice decides its outcome.
type ScoringStrategy int

const (
	// LeastAllocated approximates the default scheduler: preferred nodes, away from siblings, emptiest first.
	LeastAllocated ScoringStrategy = iota
	// MostAllocated takes the fullest node.
	MostAllocated
	// Arbitrary and any larger value choose arbitrarily, and each in its own way.
	Arbitrary
)

func (c *cycle) prefer(fitting []int) int {
	if len(fitting) == 1 {
		return fitting[0]
	}
	scores := make([]float64, len(fitting))
	for n, i := range fitting {
		scores[n] = c.score(c.nodes.all[i])
	}
	return fitting[slices.Index(scores, slices.Max(scores))]
}

// score uses the weights of the default scheduler's profile.
func (c *cycle) score(node fwk.NodeInfo) float64 {
	switch c.strategy {
	case LeastAllocated:
		return 2*c.preferredAffinityScore(node.Node()) - 3*c.softTaints(node.Node()) + 2/(1+c.siblings(node)) + room(node)
	case MostAllocated:
		return -float64(node.GetAllocatable().GetMilliCPU()) * room(node)
	}
	hash := fnv.New32a()
	_, _ = hash.Write(append([]byte(node.Node().Name+c.Pod.Name), byte(c.strategy)))
	return float64(hash.Sum32() % 1009)
}

// room is the mean free fraction of a node's CPU and memory.
func room(node fwk.NodeInfo) float64 {
	has, used := node.GetAllocatable(), node.GetNonZeroRequested()
	free := func(used, has int64) float64 { return max(0, 1-float64(used)/float64(max(1, has))) }
	return (free(used.GetMilliCPU(), has.GetMilliCPU()) + free(used.GetMemory(), has.GetMemory())) / 2
}

func (c *cycle) siblings(node fwk.NodeInfo) (count float64) {
	owner := metav1.GetControllerOfNoCopy(c.Pod)
	for _, other := range node.GetPods() {
		if theirs := other.GetPod().OwnerReferences; owner != nil && len(theirs) > 0 && theirs[0].UID == owner.UID {
			count++
		}
	}
	return count
}

func (c *cycle) preferredAffinityScore(node *corev1.Node) float64 {
	affinity := c.Pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return 0
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return 0
	}
	return min(1, float64(terms.Score(node)))
}

func (c *cycle) softTaints(node *corev1.Node) float64 {
	if _, found := untolerated(node, c.Pod.Spec.Tolerations, corev1.TaintEffectPreferNoSchedule); found {
		return 1
	}
	return 0
}
