// Package operator makes a kind of workload from a plan of what an operator does about a custom resource.
// A plan names the fields that it understands, and there is none for a resource that sets any other.
package operator

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
)

// MaxObjects bounds the Jobs or StatefulSets that one resource is rehearsed with.
const MaxObjects = 200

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
	// Immutable are the changed fields for which the operator's webhook refuses the update.
	Immutable []string
	// MayLag says that the operator may never report an update of the spec as seen, for which Helm waits.
	MayLag bool
}

// Object is something besides a pod that the operator creates.
type Object struct {
	runtime.Object
	// Path is where the resource holds its template, or "".
	Path string
}

// HeadlessService is what operators make to give their pods names.
func HeadlessService(name string) Object {
	return Object{Object: &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}}
}

// PodSet is the pods of one template, with what the operator adds to it.
type PodSet struct {
	workload.PodSet
	Template corev1.PodTemplateSpec
	// Selector finds the pods that exist already. It is nil if none can.
	Selector labels.Selector
	// Changed says that those were made from another template.
	Changed bool
	// KeepsSurplus says that pods beyond Count are not removed.
	KeepsSurplus bool
}

// Planner takes a resource, and the one that it replaces or nil. An error names what is beyond the model.
type Planner[T any] func(resource, before *T) (*Plan, error)

// Kind completes a registration with the pod sets and the model that follow from a plan. The prefix begins the
// labels and annotations with which a resource changes what its operator does.
func Kind[T any](kind workload.Kind, prefix string, fields Understood, planner Planner[T]) *workload.Kind {
	plan := func(object, before *unstructured.Unstructured) (*Plan, error) {
		if err := RejectPrefix(metav1.ObjectMeta{Labels: object.GetLabels(), Annotations: object.GetAnnotations()}, prefix); err != nil {
			return nil, err
		}
		resource, err := as[T](object)
		old, oldErr := as[T](before)
		if err := cmp.Or(err, oldErr, fields.covers("spec", object.Object["spec"])); err != nil {
			return nil, err
		}
		return planner(resource, old)
	}
	kind.PodSets = func(object *unstructured.Unstructured) (sets []workload.PodSet) {
		if planned, err := plan(object, nil); err == nil {
			for _, set := range planned.PodSets {
				sets = append(sets, set.PodSet)
			}
		}
		return sets
	}
	kind.Model = func(w *workload.Workload) {
		switch planned, err := plan(w.Object, w.Before); {
		case err != nil:
			w.AddGap(w.Gap(cause.Pods, cause.OperatorBeyondModel, err.Error()))
		case w.Hook:
			w.AddGap(w.Gap(cause.Pods, cause.OperatedHook, ""))
		case w.Queue != "" && !planned.Finishes:
			w.AddGap(w.Gap(cause.Pods, cause.QueuedBeyondModel, w.Queue))
		default:
			planned.play(w, kind.PodLabel)
		}
	}
	return &kind
}

func as[T any](object *unstructured.Unstructured) (*T, error) {
	if object == nil {
		return nil, nil
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("a resource that it cannot read: %w", err)
	}
	return typed, nil
}

func (p *Plan) play(w *workload.Workload, podLabel string) {
	for _, set := range p.PodSets {
		w.Add(set.PodSet, &set.Template, nil)
	}
	switch {
	case !p.createObjects(w):
		w.Suspend(nil)
	case p.Suspended && w.Queue == "":
		for _, pod := range workload.Matching(labels.SelectorFromValidatedSet(labels.Set{podLabel: w.Name}), w.List(workload.PodKind)) {
			w.Delete(workload.PodKind, pod.GetName())
		}
		w.Suspend(new(w.Gap(cause.Pods, cause.Suspended, "")))
	case p.Finishes:
		for _, set := range w.Sets {
			batch.RunOnce(set)
		}
		w.Queued = w.Queue != ""
	default:
		p.keepRunning(w)
	}
}

// createObjects makes what the operator makes before any pod. It reports false after a refusal that is certain.
func (p *Plan) createObjects(w *workload.Workload) bool {
	if len(p.Immutable) > 0 {
		w.Report(cause.Cause{Rule: cause.ImmutableField, Fields: p.Immutable})
		return false
	}
	for _, made := range p.Objects {
		_, refusal := w.Create(w.Sets[0], made.DeepCopyObject(), made.Path)
		if refusal == nil || refusal[0].Rule == cause.AlreadyExists {
			continue
		}
		if made.Path != "" && refusal[0].InStage("api") {
			w.Causes = refusal
			return false
		}
		// A policy has judged only an outline of the real object, and the upgrade may yet free the quota.
		for _, c := range refusal {
			c.Fields = nil
			w.Report(c.Doubted(cause.Doubt{Gap: w.Gap(cause.OperatorsObject, cause.RefusedInOutline, c.Made.Kind.Kind)}))
		}
		break
	}
	return true
}
