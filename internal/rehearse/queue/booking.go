package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quotas "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Booking is a Workload object: the quota that a workload holds, or its place in line.
type Booking struct {
	Namespace string
	// name is the one that its pods know, and storedAs that of the object, which differs for an outline.
	name, storedAs string
	owners         []metav1.OwnerReference
	// queue is the ClusterQueue. It is "" for one that waits in a LocalQueue that Berth cannot see.
	queue    string
	priority int64
	// created orders those that wait, and admitted those that may be preempted.
	created, admitted time.Time
	// taken is nil while it waits. flavors are those of each pod set.
	taken   amounts
	flavors [][]string
	// wants is what one that waits asks for.
	wants corev1.ResourceList
	// lasting says that it is the release's own, and does not finish.
	lasting bool
	// inFlight says that it stands for a pod that an accepted operation has yet to make.
	inFlight bool
}

// Admitted is false while it waits.
func (b *Booking) Admitted() bool { return b.taken != nil }

// Runs reports whether a pod is one of the workload's.
func (b *Booking) Runs(pod *corev1.Pod) bool {
	if name := workloadName(pod); name != "" {
		return name == b.name
	}
	return slices.ContainsFunc(b.owners, func(owner metav1.OwnerReference) bool {
		ref := b.refTo(owner)
		return ref.Kind == snapshot.Pod && ref.Name == pod.Name || ref == cause.ControllerOf(pod)
	})
}

func workloadName(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[snapshot.WorkloadAnnotation], pod.Labels[Prefix+"pod-group-name"])
}

func (b *Booking) refTo(owner metav1.OwnerReference) cause.Ref {
	return cause.Ref{Kind: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), Namespace: b.Namespace, Name: owner.Name}
}

func (b *Booking) usesAny(resources []flavorResource) bool {
	return slices.ContainsFunc(resources, func(of flavorResource) bool { return b.taken[of] > 0 })
}

// workloadObject is what the model reads and writes of a Workload.
type workloadObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		QueueName string `json:"queueName"`
		Priority  int64  `json:"priority"`
		Active    *bool  `json:"active,omitempty"`
		// ClusterQueue is not Kueue's: a snapshot adds it to another namespace's Workload.
		ClusterQueue string `json:"clusterQueue,omitempty"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
		Admission  *admission         `json:"admission"`
		Requests   []struct {
			Resources corev1.ResourceList `json:"resources"`
		} `json:"resourceRequests,omitempty"`
		// Reclaimable are the pods that have ended, and whose quota is free again.
		Reclaimable []podSetAssignment `json:"reclaimablePods,omitempty"`
	} `json:"status"`
}

type admission struct {
	ClusterQueue string             `json:"clusterQueue"`
	PodSets      []podSetAssignment `json:"podSetAssignments"`
}

type podSetAssignment struct {
	Name    string                         `json:"name"`
	Count   int                            `json:"count"`
	Flavors map[corev1.ResourceName]string `json:"flavors"`
	Usage   corev1.ResourceList            `json:"resourceUsage"`
}

// booking is nil for a Workload that neither holds quota nor asks for any.
func (o *workloadObject) booking() *Booking {
	reserved := meta.FindStatusCondition(o.Status.Conditions, "QuotaReserved")
	idle := !ptr.Deref(o.Spec.Active, true) || reserved != nil && reserved.Reason == "OnHold"
	if meta.IsStatusConditionTrue(o.Status.Conditions, "Finished") || idle && o.Status.Admission == nil {
		return nil
	}
	b := &Booking{
		Namespace: o.Namespace, name: cmp.Or(o.Annotations[snapshot.WorkloadAnnotation], o.Name), storedAs: o.Name, owners: o.OwnerReferences,
		priority: o.Spec.Priority, created: o.CreationTimestamp.Time, admitted: o.CreationTimestamp.Time,
	}
	if o.Status.Admission == nil {
		b.queue = o.Spec.ClusterQueue
		for _, set := range o.Status.Requests {
			b.wants = quotas.Add(b.wants, set.Resources)
		}
		return b
	}
	if b.queue, b.taken = o.Status.Admission.ClusterQueue, (amounts{}); reserved != nil {
		b.admitted = reserved.LastTransitionTime.Time
	}
	for _, set := range o.Status.Admission.PodSets {
		count, left := float64(max(set.Count, 1)), max(set.Count, 1)
		for _, ended := range o.Status.Reclaimable {
			if ended.Name == set.Name {
				left = max(0, left-ended.Count)
			}
		}
		for name, flavor := range set.Flavors {
			b.taken[flavorResource{flavor, name}] += amountOf(name, set.Usage[name]) * float64(left) / count
		}
		b.flavors = append(b.flavors, slices.Compact(slices.Sorted(maps.Values(set.Flavors))))
	}
	return b
}

// objectOf is the Workload that Kueue would write, from which a later release learns what this one holds.
func objectOf(b *Booking, r *request, a *assignment) (*unstructured.Unstructured, error) {
	o := &workloadObject{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.storedAs, OwnerReferences: b.owners, CreationTimestamp: metav1.NewTime(b.created)}}
	o.Spec.QueueName, o.Spec.Priority, o.Status.Admission = r.Queue(), b.priority, &admission{ClusterQueue: b.queue}
	for _, count := range a.counts {
		o.Status.Admission.PodSets = append(o.Status.Admission.PodSets, podSetAssignment{Count: count, Flavors: map[corev1.ResourceName]string{}, Usage: corev1.ResourceList{}})
	}
	for i, d := range r.demands {
		set := o.Status.Admission.PodSets[d.set]
		for name, each := range d.each {
			set.Flavors[name], set.Usage[name] = a.flavors[i], quantityOf(name, each*float64(set.Count))
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(snapshot.Workload.WithVersion("v1beta2"))
	return object, nil
}
