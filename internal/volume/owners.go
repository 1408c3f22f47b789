package volume

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxOwners bounds a walk up the owners, since tenants can write a loop of them.
const maxOwners = 16

// Lookup finds an owner in the namespace at hand, or gives nil.
type Lookup func(metav1.OwnerReference) *unstructured.Unstructured

// Owners are an object's owners and theirs, nearest first.
func (find Lookup) Owners(object *unstructured.Unstructured) []*unstructured.Unstructured {
	chain := []*unstructured.Unstructured{object}
	for i := 0; i < len(chain); i++ {
		for _, ref := range chain[i].GetOwnerReferences() {
			if len(chain) > maxOwners || IsPin(ref) {
				continue
			}
			if owner := find(ref); owner != nil {
				chain = append(chain, owner)
			}
		}
	}
	return chain[1:]
}

// ReleaseOf is the Helm release that applied an object or one of its owners, or "".
func (find Lookup) ReleaseOf(object *unstructured.Unstructured) string {
	if name := object.GetAnnotations()[helmRelease]; name != "" {
		return name
	}
	for _, owner := range find.Owners(object) {
		if name := owner.GetAnnotations()[helmRelease]; name != "" {
			return name
		}
	}
	return ""
}

// Stays is false of an object that is being deleted, or that the garbage collector may be about to delete.
func (find Lookup) Stays(object *unstructured.Unstructured) bool {
	return !slices.ContainsFunc(append(find.Owners(object), object), func(link *unstructured.Unstructured) bool {
		return link.GetDeletionTimestamp() != nil || slices.ContainsFunc(link.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return !IsPin(ref) && find(ref) == nil
		})
	})
}

// Holds reports whether an owner keeps a claim in use. A pod does not: it owns a StatefulSet's claim only on its way out.
func (find Lookup) Holds(ref metav1.OwnerReference) bool {
	return !IsPin(ref) && ref.Kind != "Pod" && find(ref) != nil && find.Stays(find(ref))
}

// Pin is an owner that outlives every release. The garbage collector spares an object that has one owner left,
// so a pinned claim survives a StatefulSet's retention policy and the end of an operator's resource.
func Pin(namespace metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.GetName(), UID: namespace.GetUID()}
}

// IsPin reports whether Pin made the reference.
func IsPin(ref metav1.OwnerReference) bool { return ref.APIVersion == "v1" && ref.Kind == "Namespace" }
