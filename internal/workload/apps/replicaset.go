// Package apps has the models of Kubernetes' controllers for pods that keep running.
package apps

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

// Neither of these replaces pods when its template changes.
var (
	ReplicaSet = &workload.Kind{
		GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), Resource: "replicasets",
		PodSets: replicated, Model: newReplicaSet, Status: workload.StatusOf(replicaSetStatus), Stop: []workload.Setting{noReplicas},
	}
	ReplicationController = &workload.Kind{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ReplicationController"), Resource: "replicationcontrollers",
		PodSets: replicated, Model: newReplicaSet, Stop: []workload.Setting{noReplicas},
	}
)

var (
	replicated = workload.Single(workload.PodSet{TemplatePath: "spec.template", CountPath: "spec.replicas"})
	noReplicas = workload.Setting{Path: "spec.replicas", Value: int64(0)}
)

type replicaSet struct{ *workload.Replicas }

func newReplicaSet(w *workload.Workload) {
	spec := workload.As[struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}](w, w.Object).Spec
	set := w.Add(replicated(w.Object)[0], &spec.Template, nil)
	set.Controller = replicaSet{set}
	for _, existing := range w.AdoptablePods(w.Controlled(w.Ref, workload.PodKind)) {
		set.Current.Adopt(existing)
	}
}

func (r replicaSet) Sync()      { r.Current.Scale(r.Count) }
func (r replicaSet) Done() bool { return r.Current.Count(workload.Ready) == r.Count }

func replicaSetStatus(set *appsv1.ReplicaSet, live workload.Live) workload.Status {
	s := workload.Status{Creator: set.UID, Pods: live.Pods(set), Wanted: ptr.Deref(set.Spec.Replicas, 1), Ready: set.Status.ReadyReplicas, Updated: set.Status.Replicas}
	s.Done = s.Ready >= s.Wanted
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Reason == "FailedCreate" {
			s.Refusal = condition.Message
		}
	}
	return s
}
