package apiserver

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// entry is a stored object, which never changes, so that forks can share it. It converts between its two forms only when asked, and once.
type entry struct {
	gvk            schema.GroupVersionKind
	key            key
	asTyped        runtime.Object
	asUnstructured *unstructured.Unstructured
	inSnapshot     bool
	// applied is the manifest with which appliedBy created the object. They stand in for managedFields, which are costly to compute.
	applied   *unstructured.Unstructured
	appliedBy string
	// defines holds the compiled kinds of a CustomResourceDefinition.
	defines map[schema.GroupVersionKind]*kind
}

func newEntry(object runtime.Object) *entry {
	e := &entry{gvk: kindOf(object)}
	if u, ok := object.(*unstructured.Unstructured); ok {
		e.asUnstructured = u
	} else {
		e.asTyped = object
	}
	e.key = key{e.meta().GetNamespace(), e.meta().GetName()}
	return e
}

func (e *entry) meta() metav1.Object {
	if e.asUnstructured != nil {
		return e.asUnstructured
	}
	return metaOf(e.asTyped)
}

func (e *entry) unstructured() *unstructured.Unstructured {
	if e.asUnstructured == nil {
		e.asUnstructured = ToUnstructured(e.asTyped)
	}
	return e.asUnstructured
}

// typed is the object as its Go type, or unstructured if it has none or does not fit it.
func (e *entry) typed() runtime.Object {
	if e.asTyped == nil {
		e.asTyped = e.asUnstructured
		if typed, err := scheme.New(e.gvk); err == nil &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(e.asUnstructured.Object, typed) == nil {
			e.asTyped = typed
		}
	}
	return e.asTyped
}

func kindOf(object runtime.Object) schema.GroupVersionKind {
	kinds, _, err := scheme.ObjectKinds(object)
	if err != nil {
		return object.GetObjectKind().GroupVersionKind()
	}
	return kinds[0]
}

func metaOf(object runtime.Object) metav1.Object {
	return object.(metav1.Object)
}

// ToUnstructured gives an object as a manifest, with its kind. One that is a manifest already is not copied.
func ToUnstructured(object runtime.Object) *unstructured.Unstructured {
	if u, ok := object.(*unstructured.Unstructured); ok {
		return u
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	// Every API type has a JSON form.
	utilruntime.Must(err)
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kindOf(object))
	return u
}
