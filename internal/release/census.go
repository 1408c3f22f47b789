package release

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/workload"
)

// census is the pods of a namespace that have not finished.
type census struct {
	occupants []occupant
	// deactivated are the objects whose pods Kueue takes away.
	deactivated sets.Set[types.UID]
}

// occupant is a pod, and the top of its chain of owners, which is the pod itself if it has no owner.
type occupant struct {
	*corev1.Pod
	top     types.UID
	topKind schema.GroupKind
	topName string
	// own says that it belongs to the attempt's release.
	own bool
	// leaving says that it or one of its owners is being deleted.
	leaving bool
	// orphaned says that its top is gone, or cannot be read.
	orphaned bool
	// stoppable says that a stop has a way to end it.
	stoppable bool
}

func (a *attempt) takeCensus() (_ *census, err error) {
	found, owners := &census{}, workload.Owners{}
	if found.deactivated, err = a.deactivated(); err != nil {
		return nil, err
	}
	list, err := a.clients.CoreV1().Pods(a.Namespace).List(a.claims.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		owners[list.Items[i].UID] = &list.Items[i]
	}
	if err := a.owners.Complete(a.claims.ctx, a.Namespace, owners); err != nil {
		return nil, err
	}
	for i := range list.Items {
		if pod := &list.Items[i]; !podutil.IsPodTerminal(pod) {
			found.occupants = append(found.occupants, a.occupantOf(pod, owners, found.deactivated))
		}
	}
	return found, nil
}

func (a *attempt) occupantOf(pod *corev1.Pod, owners workload.Owners, deactivated sets.Set[types.UID]) occupant {
	o, chain := occupant{Pod: pod, top: pod.UID, topKind: workload.PodKind, topName: pod.Name}, owners.Chain(pod)
	// Operators copy Helm's mark downwards, so what Helm applied is the furthest that has it.
	marked := false
	for _, ref := range owners.Above(pod) {
		owner := owners[ref.UID]
		if applied := owner != nil && workload.AppliedBy(owner) == a.Name; applied || !marked && workload.AppliedBy(pod) != a.Name {
			o.top, o.topKind, o.topName, marked = ref.UID, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name, applied
		}
	}
	if ref, known := a.Tops[pod.UID]; known {
		o.top, o.topKind, o.topName, marked = ref.UID, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), ref.Name, true
	}
	// Where the chain is broken, only the label is left to go by.
	o.orphaned = owners[o.top] == nil
	o.own = marked || workload.AppliedBy(pod) == a.Name || o.orphaned && owners.Release(pod) == a.Name
	o.leaving = slices.ContainsFunc(chain, func(link metav1.Object) bool { return link.GetDeletionTimestamp() != nil })
	kind := cmp.Or(a.kinds.Get(o.topKind), &workload.Kind{})
	bare := o.top == pod.UID && pod.Annotations[kube.ResourcePolicyAnno] != kube.KeepPolicy
	o.stoppable = o.own && (bare || deactivated.Has(o.top) || len(kind.Stop) > 0 && !kind.Deferred)
	return o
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

// needsClaim is true of a ResourceClaim that a pod names which a stop will not end.
func (c *census) needsClaim(name string) bool {
	return slices.ContainsFunc(c.occupants, func(o occupant) bool { return !o.stoppable && o.claims(name) })
}

func (o occupant) claims(name string) bool {
	return slices.ContainsFunc(o.Spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool {
		return claim.ResourceClaimName != nil && *claim.ResourceClaimName == name
	})
}
