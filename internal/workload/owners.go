package workload

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// ReleaseAnnotation is Helm's mark on what it applies, and InstanceLabel the label in which charts usually name their release.
	ReleaseAnnotation = "meta.helm.sh/release-name"
	InstanceLabel     = "app.kubernetes.io/instance"
	// maxChain is far beyond any operator's chain, and bounds the work that a namespace's users can cause.
	maxChain = 32
)

// Owners are live objects of any kinds, among which an object's owners are looked up.
type Owners map[types.UID]metav1.Object

// Chain is an object, then its owners and theirs, nearest first. It ends at an owner that is not known.
func (o Owners) Chain(object metav1.Object) []metav1.Object {
	chain := []metav1.Object{object}
	for i := 0; i < len(chain) && len(chain) < maxChain; i++ {
		for _, ref := range chain[i].GetOwnerReferences() {
			if owner := o[ref.UID]; owner != nil && !slices.Contains(chain, owner) {
				chain = append(chain, owner)
			}
		}
	}
	return chain
}

// Above are the references to an object's owners and to theirs, nearest first. The last may be to one that is not known.
func (o Owners) Above(object metav1.Object) (refs []metav1.OwnerReference) {
	for _, link := range o.Chain(object) {
		refs = append(refs, link.GetOwnerReferences()...)
	}
	return refs
}

// Descends reports whether an object has an owner, at any remove.
func (o Owners) Descends(object metav1.Object, owner types.UID) bool {
	return slices.ContainsFunc(o.Above(object), func(ref metav1.OwnerReference) bool { return ref.UID == owner })
}

// Release is the Helm release that an object belongs to, or "". Helm marks what it applies, but no hook. So the usual
// label decides for those, and where the chain is broken.
func (o Owners) Release(object metav1.Object) (labelled string) {
	for _, link := range o.Chain(object) {
		if name := AppliedBy(link); name != "" {
			return name
		}
		if name := link.GetLabels()[InstanceLabel]; name != "" {
			labelled = name
		}
	}
	return labelled
}

// AppliedBy is the Helm release that has marked an object as its own, or "". Some operators copy the mark to what they make.
func AppliedBy(object metav1.Object) string { return object.GetAnnotations()[ReleaseAnnotation] }

// NamedRelease is the release that an object names itself, by Helm's mark or else by the usual label, or "".
func NamedRelease(object metav1.Object) string {
	return cmp.Or(AppliedBy(object), object.GetLabels()[InstanceLabel])
}
