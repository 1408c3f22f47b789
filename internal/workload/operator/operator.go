// Package operator holds what the models of operators have in common: reading a custom resource, refusing one,
// and making the objects that its pods need.
package operator

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Resource is the Go type of a custom resource, with the fields that its model reads.
type Resource[T any] interface {
	*T
	// SetDefaults comes first, and follows the definition and the operator's webhook.
	SetDefaults()
	// PodSets is also asked of a resource that is invalid.
	PodSets() []workload.PodSet
	// Play is the model. The resource before is nil at first, and has no spec where a snapshot withholds that.
	Play(w *workload.Workload, before *T)
}

// Kind completes a registration with a resource's pod sets and model. One that sets a field which is not understood is left unchecked.
func Kind[T any, R Resource[T]](kind workload.Kind, fields Understood) *workload.Kind {
	kind.Content = reflect.TypeFor[T]()
	kind.PodSets = func(object *unstructured.Unstructured) []workload.PodSet {
		resource, err := Read[T, R](object)
		if err != nil {
			return nil
		}
		return R(resource).PodSets()
	}
	kind.Model = func(w *workload.Workload) {
		resource, err := Read[T, R](w.Object)
		before, beforeErr := Read[T, R](w.Before)
		switch err := cmp.Or(err, beforeErr, fields.covers("spec", w.Object.Object["spec"])); {
		case err != nil:
			BeyondModel(w, err.Error())
		case w.Hook && strings.Contains(w.Object.GetAnnotations()["helm.sh/hook-delete-policy"], "hook-succeeded"):
			w.AddGap(w.Gap(cause.Pods, cause.OperatedHook, ""))
		default:
			R(resource).Play(w, before)
		}
	}
	return &kind
}

// Read gives a copy of its own, with defaults, or nil for nil.
func Read[T any, R Resource[T]](object *unstructured.Unstructured) (*T, error) {
	if object == nil {
		return nil, nil
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("a resource that it cannot read: %w", err)
	}
	R(typed).SetDefaults()
	return typed, nil
}

// BeyondModel leaves a workload's pods unchecked because of a field or a feature.
func BeyondModel(w *workload.Workload, feature string) {
	w.AddGap(w.Gap(cause.Pods, cause.OperatorBeyondModel, feature))
}

// HandedOver reports whether spec.managedBy names a controller other than the operator, and then leaves the pods unchecked.
func HandedOver(w *workload.Workload, managedBy, operator string) bool {
	if managedBy == "" || managedBy == operator {
		return false
	}
	w.AddGap(w.Gap(cause.Pods, cause.OtherController, managedBy))
	return true
}

// Pods are those with some labels that were there before the release, and have not ended.
func Pods(w *workload.Workload, with labels.Set) []*corev1.Pod {
	return w.AdoptablePods(workload.Matching(labels.SelectorFromValidatedSet(with), w.List(workload.PodKind)))
}

// Owner refers to an object that a workload's operator makes.
func Owner(w *workload.Workload, kind schema.GroupVersionKind, name string) *metav1.OwnerReference {
	return metav1.NewControllerRef(&metav1.ObjectMeta{Name: name, UID: w.Object.GetUID() + "-" + types.UID(name)}, kind)
}

// PodsDiffer is true of a template whose placement may depend on the labels that differ from pod to pod.
func PodsDiffer(template *corev1.PodTemplateSpec) bool {
	affinity := cmp.Or(template.Spec.Affinity, &corev1.Affinity{})
	return affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil || len(template.Spec.TopologySpreadConstraints) > 0
}
