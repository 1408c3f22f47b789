package lws

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

// live adds to a registration when a live object is ready, and how it stops.
func live(kind *workload.Kind) *workload.Kind {
	kind.Status, kind.Stop = workload.CustomStatus(liveStatus), []workload.Setting{{Path: "spec.replicas", Value: int64(0)}}
	return kind
}

type liveSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas"`
		Group    struct {
			Size *int32 `json:"size"`
		} `json:"leaderWorkerTemplate"`
		Strategy struct {
			Rolling struct {
				Partition int32 `json:"partition"`
			} `json:"rollingUpdateConfiguration"`
		} `json:"rolloutStrategy"`
	} `json:"spec"`
	// Status counts groups.
	Status struct {
		// Observed is missing in early versions of the operator.
		Observed *int64 `json:"observedGeneration"`
		Replicas int32  `json:"replicas"`
		Ready    int32  `json:"readyReplicas"`
		Updated  int32  `json:"updatedReplicas"`
	} `json:"status"`
}

// liveStatus counts pods. The workers' StatefulSets belong to their leader pods, so only the whole chain of owners finds them.
func liveStatus(set *liveSet, live workload.Live) workload.Status {
	groups, size, pods := ptr.Deref(set.Spec.Replicas, 1), ptr.Deref(set.Spec.Group.Size, 1), live.Descendants(set)
	if groups == 0 {
		return workload.Status{Done: true, OldPods: pods}
	}
	s, seen := workload.Status{Pods: pods, Wanted: groups * size, Ready: workload.ReadyPods(pods), Updated: set.Status.Updated * size}, set.Status
	rolled := ptr.Deref(seen.Observed, set.Generation) >= set.Generation && seen.Updated >= groups-set.Spec.Strategy.Rolling.Partition
	s.Done = rolled && seen.Replicas == groups && seen.Ready == groups && int(s.Ready) == len(pods)
	return s
}
