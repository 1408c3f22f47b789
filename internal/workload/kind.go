// Package workload says what Berth knows of a kind that leads to pods, and what the model of its controller works with.
// Each family of kinds has a package below this one, and package kinds lists them all.
package workload

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
)

// Kind is the one registration of a kind. The check, fixes, snapshots, diagnosis, shares and stops all go by it.
type Kind struct {
	schema.GroupVersionKind
	// Resource is its plural in the API.
	Resource string
	// Description is the document that it was made from, or "" for a kind with a model in Go.
	Description string
	// PodSets reads a manifest, which may be invalid. It gives nothing for one that is beyond the model.
	PodSets func(*unstructured.Unstructured) []PodSet
	// Makes are the kinds of workload that its controller creates, pods aside.
	Makes []schema.GroupKind
	// Reads are the other kinds that a snapshot must hold for its model.
	Reads []schema.GroupKind
	// Progress are the texts in its status that its model reads, and that a snapshot file therefore keeps.
	Progress []string
	// Content, if set, is the Go type that its model reads a custom resource into. A snapshot file then keeps the structure of its spec.
	Content reflect.Type
	// Names are the paths below its spec, without indexes, that hold only names, constants and quantities. A snapshot file keeps those too.
	Names []string
	// PodLabel, if set, holds an object's name on its pods. They are then found by it, and not by their owner.
	PodLabel string
	// OwnPods, if set, finds more of an object's pods than its owner references lead to. list gives the objects of its namespace.
	OwnPods func(owner cause.Ref, list func(schema.GroupKind) []*unstructured.Unstructured) []*unstructured.Unstructured
	// Default, if set, fills into a manifest what its definition requires, and what its operator's webhook would fill in first.
	Default func(manifest map[string]any, update bool)
	// Model adds the pod sets of an object that the API server has stored, each with its controller.
	Model func(*Workload)
	// Finishes says that the pods that it controls run to completion.
	Finishes bool
	// RunsOnce says that Helm waits for a hook of this kind to end.
	RunsOnce bool
	// Deferred says that it makes its pods at some later time, for which nothing waits.
	Deferred bool
	// Status tells when a live object is ready. Without it, the kind is not diagnosed.
	Status StatusFunc
	// Stop are the fields that leave an object without pods. Without them, it cannot be stopped.
	Stop []Setting
	// IgnoresStop, if set, is true of a live object that would keep its pods all the same. A stop deletes it instead.
	// Set it only for a kind that loses no more by that than by a suspension.
	IgnoresStop func(*unstructured.Unstructured) bool
	// Spent, if set, is true of a live object that will start no more pods, and that Stop would harm. A stop leaves it as it is.
	Spent func(*unstructured.Unstructured) bool
}

// Custom is true of a kind that an operator serves, and that a cluster may lack.
func (k *Kind) Custom() bool { return strings.Contains(k.Group, ".") }

// GroupVersionResource is where a client finds the kind's objects.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// Setting is a value for a field, whose path has dots between its keys. Key, if set, is one more, which may hold dots.
// A nil Value takes the field away.
type Setting struct {
	Path, Key string
	Value     any
}

// Fields are the keys that lead to the setting.
func (s Setting) Fields() []string {
	if s.Key == "" {
		return strings.Split(s.Path, ".")
	}
	return append(strings.Split(s.Path, "."), s.Key)
}

// PodSet is the pods that an object makes from one template.
type PodSet struct {
	// These are the paths in the object of the template, of its count of pods, and of its way to replace them.
	// A bare pod is its own template, and has none of them.
	TemplatePath, CountPath, StrategyPath string
	// Count is how many pods run at once. It is 0 where the manifest does not tell.
	Count int
	// PerNode says that there is one pod for each node that suits it.
	PerNode bool
	// GroupPath, if set, holds the size of a group of pods that run one model or one job between them. It may be CountPath.
	GroupPath string
	// Parts is nil if the object holds a whole template. If not, TemplatePath only tells the set from the others.
	Parts *Parts
}

// Single is Kind.PodSets for a kind with one pod set, whose count is 1 unless the manifest states another.
func Single(set PodSet) func(*unstructured.Unstructured) []PodSet {
	return func(object *unstructured.Unstructured) []PodSet {
		counted := set
		if set.CountPath != "" {
			counted.Count = 1
			if count, found, _ := unstructured.NestedInt64(object.Object, strings.Split(set.CountPath, ".")...); found {
				counted.Count = int(count)
			}
		}
		return []PodSet{counted}
	}
}

// SpecPath is the path of the pods' spec, or "" if the object holds none.
func (s PodSet) SpecPath() string {
	if s.Parts != nil {
		return s.Parts.SpecPath
	}
	return strings.TrimPrefix(s.TemplatePath+".spec", ".")
}

// Registry holds the kinds that Berth has a model of.
type Registry []*Kind

// Get returns the registration of a kind, whatever its version, or nil.
func (r Registry) Get(kind schema.GroupKind) *Kind {
	for _, k := range r {
		if k.GroupKind() == kind {
			return k
		}
	}
	return nil
}

// Of returns the registration of an object, or nil. That of a custom resource is for only one version of it.
func (r Registry) Of(object *unstructured.Unstructured) *Kind {
	gvk := object.GroupVersionKind()
	for _, k := range r {
		if k.GroupKind() == gvk.GroupKind() && (k.Version == gvk.Version || !k.Custom()) {
			return k
		}
	}
	return nil
}

// PodSets are those of an object, or none if it is no workload.
func (r Registry) PodSets(object *unstructured.Unstructured) []PodSet {
	if k := r.Of(object); k != nil {
		return k.PodSets(object)
	}
	return nil
}

// The kinds that every model may meet.
var (
	PodKind     = corev1.SchemeGroupVersion.WithKind("Pod").GroupKind()
	ServiceKind = corev1.SchemeGroupVersion.WithKind("Service").GroupKind()
	ClaimKind   = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim").GroupKind()
)
