package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
)

// Cluster is all that a model can ask of the rehearsal. It acts in the workload's namespace.
// Placing pods, binding claims, queues and the verdict are no business of a model's.
type Cluster interface {
	// Controlled returns what an owner had before the release and still has. A zero owner asks for the orphans.
	Controlled(owner cause.Ref, kind schema.GroupKind) []*unstructured.Unstructured
	// List returns the objects of a kind that existed before the release, and still do.
	List(kind schema.GroupKind) []*unstructured.Unstructured
	// Get returns an object as it is now, or nil, and whether the snapshot knows its kind.
	Get(kind schema.GroupKind, name string) (object *unstructured.Unstructured, known bool)
	// Enabled reports whether a feature gate of Kubernetes is on by default in the cluster's version.
	Enabled(gate string) bool
	// Nodes returns the nodes by name, if they are known.
	Nodes() (nodes []*corev1.Node, known bool)

	// Create stores an object for a pod set, and returns it or else the refusal. The workload holds its template at a path.
	Create(set *Replicas, object runtime.Object, path string) (*unstructured.Unstructured, []cause.Cause)
	// Play stores another workload and starts its model. What befalls it is blamed on this one, which holds its spec at a path.
	// One that this workload made earlier is updated, unless it runs only once. It returns nil if the workload is refused.
	Play(object runtime.Object, specPath string) *Workload
	// Delete removes an object and all that it controls.
	Delete(kind schema.GroupKind, name string)
	// Discard deletes a claim as an operator's retention policy does, and has the loss of its data blamed on some fields.
	Discard(claim string, how cause.Loss, fields ...string)

	// Admit replaces a new pod's object by its admitted form, or returns the refusal, with paths in the pod.
	Admit(*Pod) []cause.Cause
	// Schedule hands a pending pod to the scheduler.
	Schedule(*Pod)
	// Remove frees what a pod holds.
	Remove(*Pod)

	// RetryEpoch changes whenever something that was refused is worth another try.
	RetryEpoch() int
	// Requeue asks for another Sync, after a step that changed no pod.
	Requeue()
	// AddGap records what the model cannot check.
	AddGap(cause.Gap)
	// Fail ends the rehearsal, if the error is not nil: Berth is at fault.
	Fail(error)
	// Err is not nil once the rehearsal has ended, and a model's loops should too.
	Err() error
}

// Controller is the model of a controller for one pod set.
type Controller interface {
	// Sync takes one step towards what the pod set wants.
	Sync()
	// Done reports whether it is as far as it is meant to get.
	Done() bool
}
