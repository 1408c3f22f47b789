package clustercache

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// maxChain is far beyond any operator's chain, and bounds the work that a namespace's users can cause.
const maxChain = 32

// Object is a watched object, with the watch that tells its kind.
type Object struct {
	metav1.Object
	From *Watch
}

// Owners follows owner references among a cluster's watched objects.
type Owners struct{ *Workloads }

// Chain is an object, then its owners and theirs, nearest first. It starts the watch of any owner's kind that has none.
func (o Owners) Chain(object Object) []Object {
	chain := []Object{object}
	for i := 0; i < len(chain) && len(chain) < maxChain; i++ {
		for _, ref := range chain[i].GetOwnerReferences() {
			watch, _ := o.Watch(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
			if watch == nil {
				continue
			}
			owner := Object{watch.Get(object.GetNamespace(), ref.Name), watch}
			if owner.Object != nil && owner.GetUID() == ref.UID && !slices.Contains(chain, owner) {
				chain = append(chain, owner)
			}
		}
	}
	return chain
}

// ReleaseOf is the Helm release that the first object of a chain belongs to, or "".
func ReleaseOf(chain []Object) string {
	owners := make(workload.Owners, len(chain))
	for _, link := range chain {
		owners[link.GetUID()] = link.Object
	}
	return owners.Release(chain[0].Object)
}

// WatchAbove starts the watches that lead from a namespace's pods to their releases.
func (o Owners) WatchAbove(namespace string) {
	pods := o.Running(workload.PodKind)
	for _, pod := range pods.ByIndex(cache.NamespaceIndex, namespace) {
		o.Chain(Object{pod.(metav1.Object), pods})
	}
}

// Family returns all that belongs to a release: the declared objects, whatever names the release, and all that descends from those.
// Its cost follows the size of the release, and not of the namespace.
func (o Owners) Family(namespace, release string, declared []Object) (family []Object) {
	known := workload.Owners{}
	add := func(object Object) {
		if applied := workload.AppliedBy(object); known[object.GetUID()] == nil && object.GetNamespace() == namespace && (applied == "" || applied == release) {
			known[object.GetUID()], family = object.Object, append(family, object)
		}
	}
	for _, object := range declared {
		add(object)
	}
	for _, object := range o.indexed(snapshot.ReleaseIndex, namespace+"/"+release) {
		if workload.AppliedBy(object) != "" || ReleaseOf(o.Chain(object)) == release {
			add(object)
		}
	}
	for i := 0; i < len(family); i++ {
		for _, dependent := range o.indexed(snapshot.OwnerIndex, string(family[i].GetUID())) {
			add(dependent)
		}
	}
	return family
}

func (o Owners) indexed(index, key string) (found []Object) {
	for _, watch := range o.all() {
		for _, object := range watch.ByIndex(index, key) {
			found = append(found, Object{object.(metav1.Object), watch})
		}
	}
	return found
}

// Listing reports whether some kind's watch has neither listed nor failed yet, so that a chain may still be broken.
func (o Owners) Listing() bool {
	for _, watch := range o.all() {
		if isListing(watch.Informer) {
			return true
		}
	}
	return false
}

// MayScaleToZero reports whether an autoscaler may leave an object without pods. The first call starts the autoscalers' watches.
func (o Owners) MayScaleToZero(object Object) (may, known bool) {
	known = true
	for _, kind := range []schema.GroupKind{snapshot.HorizontalPodAutoscaler, snapshot.ScaledObject} {
		watch, answered := o.Watch(kind)
		if known = known && answered && (watch == nil || !isListing(watch.Informer)); watch == nil {
			continue
		}
		for _, scaler := range watch.ByIndex(targetIndex, targetKey(object.GetNamespace(), object.From.Kind.Kind, object.GetName())) {
			may = may || scaler.(*Scaler).ToZero
		}
	}
	return may, known
}

// Targets are the objects that an autoscaler scales: one, unless kinds share a name.
func (o Owners) Targets(scaler *Scaler) (targets []Object) {
	for kind, watch := range o.all() {
		if target := watch.Get(scaler.Namespace, scaler.TargetName); target != nil && kind.Kind == scaler.TargetKind {
			targets = append(targets, Object{target, watch})
		}
	}
	return targets
}

// Reassigned reports whether a change may have moved an object from one release to another, or an autoscaler to another target.
func Reassigned(change informer.Change) bool {
	sameOwner := func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }
	_, isScaler := change.Before.(*Scaler)
	return isScaler || workload.NamedRelease(change.Before) != workload.NamedRelease(change.After) ||
		!slices.EqualFunc(change.Before.GetOwnerReferences(), change.After.GetOwnerReferences(), sameOwner)
}
