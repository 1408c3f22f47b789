package ray

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// replicaLabel names the replica of a pod, in a group whose replicas have several hosts.
const replicaLabel = "ray.io/worker-group-replica-name"

// adopt keeps the pods that exist as they are, whatever the template now says.
func (g *group) adopt(pods []*corev1.Pod, before *clusterSpec) {
	earlier := g.spec
	if before.known() {
		if i := slices.IndexFunc(before.groups(), func(other groupSpec) bool { return other.Name == g.spec.Name }); i >= 0 {
			earlier = before.groups()[i]
		}
	}
	if g.spec.hosts() > 1 && g.spec.hosts() != earlier.hosts() && !g.spec.Suspend {
		pods = g.wholeReplicas(pods)
	}
	changed := !equality.Semantic.DeepEqual(earlier.startsWith(), g.spec.startsWith())
	for _, pod := range pods {
		if changed && pod.Spec.NodeName == "" {
			g.stale.Adopt(pod)
		} else {
			g.Current.Adopt(pod)
		}
	}
	if len(g.stale.Pods) > 0 {
		g.Old, g.AwaitsOld = []*workload.Revision{g.stale}, true
	}
	// Only the autoscaler removes workers from a cluster that has one.
	if g.cluster.spec.autoscaled() {
		g.Count = max(g.Count, len(g.Current.Pods))
	}
	if changed && len(pods) > 0 && g.Count > 0 {
		g.Warn(cause.OperatorKeepsPods)
	}
}

// startsWith is all of a group that goes into its pods.
func (g groupSpec) startsWith() []any { return []any{g.Template, g.Params, g.Resources, g.Labels} }

// wholeReplicas follows a change in the number of hosts. KubeRay deletes the replicas that are now too small,
// and overlooks the pods that are in no replica and those that a replica has too many.
func (g *group) wholeReplicas(pods []*corev1.Pod) (counted []*corev1.Pod) {
	sizes, seen := map[string]int{}, map[string]int{}
	for _, pod := range pods {
		sizes[pod.Labels[replicaLabel]]++
	}
	for _, pod := range pods {
		replica := pod.Labels[replicaLabel]
		switch seen[replica]++; {
		case replica == "" || seen[replica] > g.spec.hosts():
			g.Report(cause.Cause{Rule: cause.OperatorLeavesPods, Effect: cause.Degrades, Detail: g.spec.Name, Fields: []string{g.GroupPath}})
		case sizes[replica] < g.spec.hosts():
			g.stale.Adopt(pod).Delete()
		default:
			counted = append(counted, pod)
		}
	}
	return counted
}
