// Package operator says which pods KubeRay, LeaderWorkerSet and JobSet make of their custom resources.
// Each model names the fields that it understands, and gives no plan for a resource that sets any other.
package operator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
)

// maxObjects bounds the Jobs or StatefulSets that one resource is rehearsed with.
const maxObjects = 200

// Plan is what an operator does about one custom resource.
type Plan struct {
	// Objects are made before the pods, unless they exist.
	Objects []Object
	// PodSets has at least one entry.
	PodSets []PodSet
	// Rollout replaces the pods that exist. Without one, they stay as they are.
	Rollout *Rollout
	// Finishes says that the pods run to completion; Suspended, that none is made for now.
	Finishes, Suspended bool
	// Refusal is what the operator's webhook answers to the update, or nil.
	Refusal *report.Finding
	// MayLag says that the operator may never report the update as seen, for which Helm waits.
	MayLag bool
}

// Object is something besides a pod that the operator creates.
type Object struct {
	runtime.Object
	Kind string
	// Path is where the resource holds its template, or "".
	Path string
}

// PodSet is the pods of one template, with what the operator adds to it.
type PodSet struct {
	Template                corev1.PodTemplateSpec
	TemplatePath, CountPath string
	// Count is how many pods run at once.
	Count int
	// Selector finds the pods that exist already. It is nil if none can.
	Selector labels.Selector
	// Changed says that those were made from another template.
	Changed bool
	// KeepsSurplus says that pods beyond Count are not removed.
	KeepsSurplus bool
}

// Rollout replaces whole groups of pods, from the highest index down.
type Rollout struct {
	// IndexLabel holds the index of a pod's group.
	IndexLabel     string
	Groups, AtOnce int
}

type model struct {
	version string
	// nameLabel holds the resource's name on each of its pods.
	nameLabel string
	// prefix begins the labels and annotations with which a resource changes what its operator does.
	prefix string
	plan   func(object, before *unstructured.Unstructured) (*Plan, error)
}

var models = map[schema.GroupKind]model{
	{Group: "ray.io", Kind: "RayCluster"}:                        {"v1", rayClusterLabel, "ray.io/", planRayCluster},
	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"}: {"v1", lwsPrefix + "name", lwsPrefix, planLeaderWorkerSet},
	{Group: "jobset.x-k8s.io", Kind: "JobSet"}:                   {"v1alpha2", jobSetPrefix + "jobset-name", jobSetPrefix, planJobSet},
}

// Models reports whether PlanOf knows a kind.
func Models(kind schema.GroupVersionKind) bool {
	m, known := models[kind.GroupKind()]
	return known && m.version == kind.Version
}

// PlanOf takes a resource of a kind that Models knows, and the one that it replaces or nil.
// An error says, for a report, what is beyond the model.
func PlanOf(object, before *unstructured.Unstructured) (*Plan, error) {
	m := models[object.GroupVersionKind().GroupKind()]
	if err := unmarked(metav1.ObjectMeta{Labels: object.GetLabels(), Annotations: object.GetAnnotations()}, m.prefix); err != nil {
		return nil, err
	}
	return m.plan(object, before)
}

// PodsOf selects the pods that go when a resource is deleted. It is nil for a kind without a model.
func PodsOf(kind schema.GroupKind, name string) labels.Selector {
	m, known := models[kind]
	if !known {
		return nil
	}
	return labels.SelectorFromValidatedSet(labels.Set{m.nameLabel: name})
}

func noModelOf(format string, args ...any) error {
	return fmt.Errorf("its operator makes them, and Berth has no model of "+format, args...)
}

func unmarked(meta metav1.ObjectMeta, prefix string) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(meta.Labels)), slices.Sorted(maps.Keys(meta.Annotations))) {
		if strings.Contains(key, prefix) {
			return noModelOf("%s", key)
		}
	}
	return nil
}

// understood holds, for the path of a map or of a list of maps, the fields that a model takes into account.
type understood map[string][]string

// covers names the first field at or below a path that is set and not understood.
func (u understood) covers(path string, node any) error {
	fields, restricted := u[path]
	if !restricted {
		return nil
	}
	items, isList := node.([]any)
	if !isList {
		items = []any{node}
	}
	for _, item := range items {
		content, _ := item.(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(content)) {
			if !slices.Contains(fields, field) && isSet(content[field]) {
				return noModelOf("%s.%s", path, field)
			}
			if err := u.covers(path+"."+field, content[field]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isSet(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(node)), isSet)
	case []any:
		return len(node) > 0
	}
	return node != nil && node != "" && node != false && node != int64(0)
}

// placedWithout is for templates that are rehearsed without the labels that differ from pod to pod.
func placedWithout(template *corev1.PodTemplateSpec, labelParts ...string) error {
	rules := fmt.Sprint(template.Spec.Affinity, template.Spec.TopologySpreadConstraints)
	if slices.ContainsFunc(labelParts, func(part string) bool { return strings.Contains(rules, part) }) {
		return noModelOf("placement by the labels that it adds")
	}
	return nil
}

func headlessService(name string) Object {
	return Object{Kind: "Service", Object: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}}
}
