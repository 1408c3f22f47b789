package ray

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

var suspendSetting = workload.Setting{Path: "spec.suspend", Value: true}

// liveCluster adds to a registration when a live object is ready, and how it stops.
func liveCluster(kind *workload.Kind) *workload.Kind {
	kind.Status, kind.Stop = workload.CustomStatus(clusterStatus), []workload.Setting{suspendSetting}
	return kind
}

type runningCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend     bool `json:"suspend"`
		IdleSuspend bool `json:"idleSuspend"`
		Workers     []struct {
			Name     string `json:"groupName"`
			Replicas int32  `json:"replicas"`
			Min      int32  `json:"minReplicas"`
			Max      *int32 `json:"maxReplicas"`
			Hosts    *int32 `json:"numOfHosts"`
			Suspend  bool   `json:"suspend"`
		} `json:"workerGroupSpecs"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// clusterStatus goes by the pods. KubeRay leaves its state at ready when pods go, and its observedGeneration behind.
func clusterStatus(c *runningCluster, live workload.Live) workload.Status {
	pods := live.Pods(c)
	if c.Spec.Suspend || c.Spec.IdleSuspend {
		return workload.SuspendedWith(pods)
	}
	s := workload.Status{Creator: c.UID, Pods: pods, Done: true}
	count := func(nodeType, group string, wanted int32) {
		members := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
			return pod.Labels["ray.io/node-type"] != nodeType || group != "" && pod.Labels["ray.io/group"] != group
		})
		ready := min(wanted, workload.ReadyPods(members))
		s.Wanted, s.Ready, s.Updated, s.Done = s.Wanted+wanted, s.Ready+ready, s.Updated+min(wanted, int32(len(members))), s.Done && ready == wanted
	}
	count("head", "", 1)
	for _, group := range c.Spec.Workers {
		if !group.Suspend {
			count("worker", group.Name, min(max(group.Replicas, group.Min), ptr.Deref(group.Max, math.MaxInt32))*ptr.Deref(group.Hosts, 1))
		}
	}
	if failure := meta.FindStatusCondition(c.Status.Conditions, "ReplicaFailure"); failure != nil && failure.Status == metav1.ConditionTrue && s.Updated < s.Wanted {
		s.Refusal = failure.Message
	}
	return s
}

// newestCluster is the status of the RayCluster that an owner made last. All other pods of the owner are on their way out.
func newestCluster(owner metav1.Object, live workload.Live) (s workload.Status) {
	clusters := workload.Owned[*unstructured.Unstructured](live, schema.GroupKind{Group: "ray.io", Kind: "RayCluster"}, owner)
	if len(clusters) == 0 {
		return workload.Status{Wanted: 1}
	}
	newest := slices.MaxFunc(clusters, func(a, b *unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	if s = workload.CustomStatus(clusterStatus)(newest, live); s.Suspended {
		// Its owner is not, so it is about to start.
		s.Wanted, s.Done, s.Suspended = 1, false, false
	}
	for _, cluster := range clusters {
		if cluster != newest {
			s.OldPods = append(s.OldPods, live.Pods(cluster)...)
		}
	}
	return s
}
