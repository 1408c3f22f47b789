// Package cohort writes and repairs the objects with which Kueue keeps guarantees: a flavor, a Cohort, and for each
// binding a ClusterQueue and a default LocalQueue. It keeps no state, and any number of replicas may run it at once.
package cohort

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	// Name is that of the Cohort and of the flavor.
	Name = "berth"
	// Mark holds a Cohort's ID: as a label on Kueue's objects, and as an annotation on each namespace that may have workloads in them.
	Mark = "berth.sh/cohort"

	// These tell checks what pods outside the queues hold, and what a nominal quota is once those have ended.
	outsideAnnotation    = "berth.sh/outside"
	guaranteedAnnotation = "berth.sh/guaranteed"

	localQueueName = "default"
)

var (
	version = schema.GroupVersion{Group: kueue.Group, Version: "v1beta2"}

	flavors       = version.WithResource("resourceflavors")
	cohorts       = version.WithResource("cohorts")
	clusterQueues = version.WithResource("clusterqueues")
	localQueues   = version.WithResource("localqueues")
	workloads     = version.WithResource("workloads")
)

// Kinds are those that a Cohort writes.
func Kinds() []schema.GroupVersionResource {
	return []schema.GroupVersionResource{flavors, cohorts, clusterQueues, localQueues}
}

// Cohort is one server's queues on one cluster.
type Cohort struct {
	*kube.Clients
	// ID tells its objects from an admin's, and from another server's.
	ID string
}

// Counts are whole amounts, in the units in which pods ask for them.
type Counts map[corev1.ResourceName]int64

// Member is a binding.
type Member struct {
	Workspace, Namespace, NamespaceUID string
	Guaranteed                         Counts
	// Ceiling has the accelerators that the member may ask for. Those without a limit have Unlimited.
	Ceiling Counts
	// Standing is what the last sync found, or nil.
	Standing *QueueStanding
}

// Unlimited is a ceiling that bounds nothing.
const Unlimited = -1

func (m Member) queueName() string { return kueue.CohortQueue(m.Namespace) }

// QueueStanding is how a binding stands in its cluster's cohort. Its JSON is a stored format, and names no other workspace.
type QueueStanding struct {
	InCohort     bool     `json:"inCohort" doc:"Kueue admits the workspace's pods, and keeps its guarantee"`
	ClusterQueue string   `json:"clusterQueue,omitempty"`
	Outside      Counts   `json:"outside,omitempty" doc:"By resource: the accelerators of its pods that Kueue did not admit, and cannot take back"`
	Problems     []string `json:"problems,omitempty"`
}

// InWords is a count with its noun, as in "4 GPUs".
func InWords(name corev1.ResourceName, count int64) string {
	return wording.Amount(name, *resource.NewQuantity(count, resource.DecimalSI))
}
