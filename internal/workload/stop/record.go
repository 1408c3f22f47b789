// Package stop switches a live object's pods off and on again, and remembers on the object itself what that takes.
// It does no I/O. The check and the release worker share it, so that what is predicted is what is done.
package stop

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// Annotation holds a Record. On Kueue's Workloads, and on ScaledObjects made beside a release, it holds the release's name.
const Annotation = "berth.sh/stopped"

// Record is what Berth has changed of an object since Helm applied it. Its JSON is a stored format.
type Record struct {
	Fields []Field `json:"fields,omitempty"`
	// Failed says that no stop has set the fields, but the end of an install, an upgrade or a rollback that failed.
	Failed bool `json:"failed,omitempty"`
	// Undone says that such a failure has given the object its earlier pod template or spec again.
	Undone bool `json:"undone,omitempty"`
}

// Field is one replaced value. Nil stands for a field that is absent.
type Field struct {
	Path []string `json:"path"`
	Was  any      `json:"was,omitempty"`
	Set  any      `json:"set,omitempty"`
	// Lowered is the value at which a failure had left the field when a stop came. A resume goes back to that.
	Lowered any `json:"lowered,omitempty"`
	// Helm says that the field was Helm's before, and not an autoscaler's or a default.
	Helm bool `json:"helm,omitempty"`
}

// Of reads an object's record. Anyone who may change the object can write it, so one that makes no sense is empty.
func Of(object metav1.Object) (r Record) {
	text, found := object.GetAnnotations()[Annotation]
	if !found || json.Unmarshal([]byte(text), &r) != nil {
		return Record{}
	}
	r.Fields = slices.DeleteFunc(r.Fields, func(f Field) bool { return len(f.Path) < 2 })
	return r
}

// Empty is true of an object that is as Helm applied it.
func (r Record) Empty() bool { return len(r.Fields) == 0 && !r.Undone }

// Stopped is true of an object that a stop has switched off.
func (r Record) Stopped() bool { return !r.Failed && len(r.Fields) > 0 }

// Lowered is true of an object that a failed operation has left with fewer pods than it asked for.
func (r Record) Lowered() bool { return r.Failed && len(r.Fields) > 0 }

// InForce are the fields that still have the value that Berth gave them.
func (r Record) InForce(object *unstructured.Unstructured) []Field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool { return !reflect.DeepEqual(get(object, f.Path), f.Set) })
}

// Store writes the record on an object, or removes the annotation if there is nothing to remember.
func (r Record) Store(object *unstructured.Unstructured) {
	if r.Empty() {
		put(object, nil, "metadata", "annotations", Annotation)
		return
	}
	text, _ := json.Marshal(r) // Its values have all come from JSON.
	put(object, string(text), "metadata", "annotations", Annotation)
}

func (r Record) index(path []string) int {
	return slices.IndexFunc(r.Fields, func(f Field) bool { return slices.Equal(f.Path, path) })
}

func get(object *unstructured.Unstructured, path []string) any {
	value, _, _ := unstructured.NestedFieldCopy(object.Object, path...)
	return value
}

// put takes the field away for nil, and with it a map that is then empty. It also copes with the null that a template leaves for a map.
func put(object *unstructured.Unstructured, value any, path ...string) {
	parent := path[:len(path)-1]
	if value == nil {
		unstructured.RemoveNestedField(object.Object, path...)
	}
	held, _, _ := unstructured.NestedFieldNoCopy(object.Object, parent...)
	if entries, isMap := held.(map[string]any); (held == nil || isMap && len(entries) == 0) && len(parent) > 1 {
		unstructured.RemoveNestedField(object.Object, parent...)
	}
	if value != nil {
		_ = unstructured.SetNestedField(object.Object, value, path...) // Holds tells of a path that leads through no map.
	}
}
