package running

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload"
)

// census is the pods of a namespace that have not finished.
type census struct {
	occupants []occupant
	owners    workload.Owners
	// requests are Kueue's unfinished Workloads, by the job that each stands for. Kueue would undo any other suspension of that job.
	requests map[types.UID]*kueue.Workload
}

// occupant is a pod, and the top of its chain of owners, which is the pod itself if it has no owner.
type occupant struct {
	*corev1.Pod
	top     types.UID
	topKind schema.GroupKind
	topName string
	// own says that it belongs to the release.
	own bool
	// leaving says that it or one of its owners is being deleted.
	leaving bool
	// orphaned says that its top is gone, or cannot be read.
	orphaned bool
}

func (r *Release) takeCensus(ctx context.Context, found *inventory) (_ *census, err error) {
	c := &census{owners: workload.Owners{}}
	if c.requests, err = r.listRequests(ctx); err != nil {
		return nil, err
	}
	list, err := r.Clients.CoreV1().Pods(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		c.owners[list.Items[i].UID] = &list.Items[i]
	}
	if err := r.Owners.Complete(ctx, r.Namespace, c.owners); err != nil {
		return nil, err
	}
	for i := range list.Items {
		if pod := &list.Items[i]; !podutil.IsPodTerminal(pod) {
			o := r.occupantOf(pod, c.owners)
			o.own = o.own || slices.ContainsFunc(found.own, o.descendsFrom) || o.topsHook(found, c.owners, r.Name)
			c.occupants = append(c.occupants, o)
		}
	}
	return c, nil
}

func (r *Release) listRequests(ctx context.Context) (map[types.UID]*kueue.Workload, error) {
	if _, err := r.Mapper.RESTMapping(schema.GroupKind{Group: kueue.Group, Kind: "Workload"}); meta.IsNoMatchError(err) {
		return nil, nil
	}
	all, err := kueue.List(ctx, r.Clients.Dynamic, r.Namespace)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	requests := map[types.UID]*kueue.Workload{}
	for _, request := range all {
		if job := metav1.GetControllerOf(request); job != nil && job.Kind != workload.PodKind.Kind && !request.Is("Finished") {
			requests[job.UID] = request
		}
	}
	return requests, err
}

// Dequeued are the jobs of the namespace that Kueue keeps suspended.
func (r *Release) Dequeued(ctx context.Context) (sets.Set[types.UID], error) {
	requests, err := r.listRequests(ctx)
	maps.DeleteFunc(requests, func(_ types.UID, request *kueue.Workload) bool { return request.Active() })
	return sets.KeySet(requests), err
}

func (r *Release) occupantOf(pod *corev1.Pod, owners workload.Owners) occupant {
	o := occupant{Pod: pod, top: pod.UID, topKind: workload.PodKind, topName: pod.Name}
	reach := func(ref metav1.OwnerReference) {
		o.top, o.topKind, o.topName = ref.UID, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name
	}
	// Operators copy Helm's mark downwards, so what Helm applied is the furthest that has it.
	marked := workload.AppliedBy(pod) == r.Name
	for _, ref := range owners.Above(pod) {
		owner := owners[ref.UID]
		if applied := owner != nil && workload.AppliedBy(owner) == r.Name; applied || !marked {
			reach(ref)
			marked = applied
		}
	}
	if ref, known := r.Tops[pod.UID]; known {
		reach(ref)
		marked = true
	}
	// Where the chain is broken, only the label is left to go by.
	o.orphaned = owners[o.top] == nil
	o.own = marked || o.orphaned && owners.Release(pod) == r.Name
	o.leaving = slices.ContainsFunc(owners.Chain(pod), func(link metav1.Object) bool { return link.GetDeletionTimestamp() != nil })
	return o
}

func (o occupant) descendsFrom(object *unstructured.Unstructured) bool {
	return o.top == object.GetUID()
}

// topsHook finds the pods of a hook whose kind Berth does not know.
func (o occupant) topsHook(found *inventory, owners workload.Owners, release string) bool {
	return !o.orphaned && isHook(owners[o.top]) && found.ranAsHook(o.topKind, owners[o.top]) && slices.Contains([]string{"", release}, owners.Release(owners[o.top]))
}

// leftBy is true of a pod on its way out whose owner was a part of the named object, and has gone before it.
// Only the name is left to tell: operators give a part their object's name, with a number or a random word after it.
func (o occupant) leftBy(kind *workload.Kind, name string) bool {
	if !o.leaving || !o.orphaned || kind == nil || !kind.Custom() || !slices.Contains(kind.Makes, o.topKind) {
		return false
	}
	suffix, derived := strings.CutPrefix(o.topName, name+"-")
	return o.topName == name || derived && !strings.Contains(suffix, "-")
}

func (o occupant) claims(name string) bool {
	return slices.ContainsFunc(o.Spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool {
		return claim.ResourceClaimName != nil && *claim.ResourceClaimName == name
	})
}

// podsOf are the pods of one of the release's objects, but for those on their way out.
func (c *census) podsOf(object *unstructured.Unstructured) (pods []*corev1.Pod) {
	for _, o := range c.occupants {
		if o.descendsFrom(object) && !o.leaving {
			pods = append(pods, o.Pod)
		}
	}
	return pods
}

// dequeued is true of a job that Kueue keeps suspended.
func (c *census) dequeued(object *unstructured.Unstructured) bool {
	request := c.requests[object.GetUID()]
	return request != nil && !request.Active()
}

// isQueuedWhole is also true of a job for which Kueue has yet to make a Workload.
func (c *census) isQueuedWhole(object *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(object.Object, "spec", "suspend")
	return c.requests[object.GetUID()] != nil || c.requests != nil && suspended && object.GetLabels()[kueue.QueueLabel] != ""
}

// survey is a release's objects and pods.
type survey struct {
	*Release
	*inventory
	*census
}

func (r *Release) survey(ctx context.Context) (s survey, err error) {
	s.Release = r
	if s.inventory, err = r.takeInventory(ctx); err != nil {
		return s, err
	}
	s.census, err = r.takeCensus(ctx, s.inventory)
	return s, err
}
