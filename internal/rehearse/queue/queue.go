// Package queue says whether Kueue admits a workload now, later or never. It follows Kueue 0.17 with its default settings.
package queue

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	// Prefix begins Kueue's labels, annotations and scheduling gates.
	Prefix = snapshot.KueueGroup + "/"
	// Label hands a workload to Kueue, whose webhook then suspends it or gates its pods.
	Label = snapshot.QueueLabel
	// Default is the LocalQueue of the workloads that name none.
	Default = snapshot.DefaultQueue

	priorityLabel  = Prefix + "priority-class"
	minParallelism = Prefix + "job-min-parallelism"
	maxPodSets     = 8
)

// NameOf is the LocalQueue of a new workload, or "". Without Kueue in the cluster, its label does nothing.
func NameOf(api *apiserver.Server, object metav1.Object) string {
	name := object.GetLabels()[Label]
	switch {
	case name == "" && hasDefault(api, object.GetNamespace()):
		name = Default
	case name == "" || !installed(api, object.GetNamespace()):
		return ""
	}
	if object.GetNamespace() == metav1.NamespaceSystem || object.GetNamespace() == "kueue-system" {
		return ""
	}
	return name
}

func hasDefault(api *apiserver.Server, namespace string) bool {
	return api.Get(snapshot.LocalQueue, namespace, Default) != nil
}

// installed also goes by LocalQueues, since a file may hold them without their definition.
func installed(api *apiserver.Server, namespace string) bool {
	return slices.ContainsFunc([]string{"v1beta2", "v1beta1", "v1"}, func(version string) bool {
		_, served := api.Mapping(snapshot.LocalQueue.WithVersion(version))
		return served
	}) || len(api.List(snapshot.LocalQueue, namespace)) > 0
}

// IsGate is true of the scheduling gates that Kueue's webhook adds to a pod.
func IsGate(gate corev1.PodSchedulingGate) bool {
	return gate.Name == Prefix+"admission" || gate.Name == Prefix+"topology"
}

func labelPath(label string) string { return fmt.Sprintf("metadata.labels[%s]", label) }

// Horizon is the moment at which a workload asks for quota.
type Horizon int

const (
	// Now counts every admitted workload.
	Now Horizon = iota
	// Later counts only those of the release that keep running.
	Later
)

// Decision is Kueue's answer. It has a booking, a cause or a gap, and a booking may come with a gap.
type Decision struct {
	// Booking is set if the workload is admitted.
	Booking *Booking
	// Counts are how many pods of each set are admitted, and Victims who was preempted for them.
	Counts  []int
	Victims []*Booking
	// Reclaims says that the victims had borrowed the quota of the workload's queue.
	Reclaims bool
	// Cause is Transient if the workload would be admitted to an empty queue.
	Cause *cause.Cause
	// Gap has only the reason why Berth cannot tell.
	Gap *cause.Gap
}

// Error lets a decision other than admission end the steps that lead to one.
func (d *Decision) Error() string { return "not admitted" }

// never is a cause that no wait ends.
func never(c cause.Cause) error { return &Decision{Cause: &c} }

func unknown(reason cause.Reason, related cause.Ref, detail string) error {
	return &Decision{Gap: &cause.Gap{Reason: reason, Related: related, Detail: detail}}
}

func noModelOf(feature string) error { return unknown(cause.QueueNotModelled, cause.Ref{}, feature) }
