package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// Workload is the pods that Kueue admits together.
type Workload struct {
	// Owner is the object whose end gives the quota back.
	Owner   cause.Ref
	PodSets []PodSet
	// Finishes says that it ends by itself.
	Finishes bool
	// Place is its Workload object, if that waits already.
	Place *Booking

	owner        metav1.Object
	queue, class named
	// prepared is what does not change between its tries.
	prepared *request
}

// named is a name that a label holds, and the path of that label.
type named struct{ name, path string }

func labelled(object metav1.Object, templatePath, label string) named {
	return named{object.GetLabels()[label], cause.Paths(templatePath, labelPath(label))[0]}
}

// PodSet is a number of like pods.
type PodSet struct {
	workload.PodSet
	Template *corev1.PodTemplateSpec
	// minCount, if set, is the fewest pods with which it may start.
	minCount int
}

// Whole is an object that Kueue suspends until all its pods are admitted.
func Whole(w *workload.Workload) *Workload {
	counts := map[*workload.Replicas]int{}
	for _, set := range w.Sets {
		if counts[set] = set.Count; set.Stated != nil {
			counts[set] = set.Stated.Count
		}
	}
	whole := Group(w, counts)
	if w.Kind == jobKind {
		whole.PodSets[0].minCount, _ = strconv.Atoi(w.Object.GetAnnotations()[minParallelism]) // The webhook has checked it.
	}
	return whole
}

// Group is some of an object's pods. Those of one template are one pod set.
func Group(w *workload.Workload, counts map[*workload.Replicas]int) *Workload {
	group := &Workload{Owner: w.Ref, owner: w.Object, queue: named{w.Queue, labelPath(Label)}, class: labelled(w.Object, "", priorityLabel)}
	for _, set := range w.Sets {
		count, member := counts[set]
		if i := group.IndexOf(set); i >= 0 && set.TemplatePath != "" {
			group.PodSets[i].Count += count
			group.PodSets[i].CountPath = cmp.Or(set.CountPath, group.PodSets[i].CountPath)
		} else if member {
			stated := cmp.Or(set.Stated, &workload.StatedPods{Template: set.Current.Template})
			counted := PodSet{PodSet: set.PodSet, Template: stated.Template.DeepCopy()}
			counted.Count = count
			group.PodSets = append(group.PodSets, counted)
		}
	}
	return group
}

// Single is a pod that is admitted by itself, as it left the API server.
func Single(p *workload.Pod, queue string) *Workload {
	set := p.Revision.Set
	source := func(label string) named {
		if set.Kind == deploymentKind && set.Object.GetLabels()[label] != "" {
			return named{p.Labels[label], labelPath(label)}
		}
		return labelled(p, set.TemplatePath, label)
	}
	one := PodSet{PodSet: set.PodSet, Template: &corev1.PodTemplateSpec{ObjectMeta: p.ObjectMeta, Spec: p.Spec}}
	one.Count = 1
	return &Workload{
		Owner: cause.Ref{Kind: snapshot.Pod, Namespace: p.Namespace, Name: p.Name}, PodSets: []PodSet{one}, Finishes: set.Finishes,
		owner: p.Pod, queue: named{queue, source(Label).path}, class: source(priorityLabel),
	}
}

// Earlier is an object as it was before the release.
func Earlier(kind *workload.Kind, w *workload.Workload) *Workload {
	earlier := Group(w, nil)
	for _, set := range kind.PodSets(w.Before) {
		if template := templateAt(w.Before, set.TemplatePath); template != nil {
			earlier.PodSets = append(earlier.PodSets, PodSet{PodSet: set, Template: template})
		}
	}
	return earlier
}

// Queue is the name of its LocalQueue.
func (w *Workload) Queue() string { return w.queue.name }

// IndexOf finds the pod set that stands for some replicas, or returns -1.
func (w *Workload) IndexOf(set *workload.Replicas) int {
	return slices.IndexFunc(w.PodSets, func(other PodSet) bool { return other.TemplatePath == set.TemplatePath })
}

// valueAt follows a path such as spec.workerGroupSpecs[0].template.
func valueAt(object *unstructured.Unstructured, path string) any {
	var value any = object.Object
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		items, isList := value.([]any)
		if i, err := strconv.Atoi(step); isList && err == nil && i < len(items) {
			value = items[i]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step]
		}
	}
	return value
}

// templateAt is nil where an object states no pod template. It applies the defaults, which an object lacks if its definition is unknown.
func templateAt(object *unstructured.Unstructured, path string) *corev1.PodTemplateSpec {
	content, _ := valueAt(object, path).(map[string]any)
	holder := &corev1.PodTemplate{}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &holder.Template) != nil || len(holder.Template.Spec.Containers) == 0 {
		return nil
	}
	legacyscheme.Scheme.Default(holder)
	return &holder.Template
}

// fields are where the containers state a resource.
func (s PodSet) fields(name corev1.ResourceName) (fields []string) {
	for i, c := range s.Template.Spec.Containers {
		for part, stated := range map[string]corev1.ResourceList{"requests": c.Resources.Requests, "limits": c.Resources.Limits} {
			if _, has := stated[name]; has {
				fields = append(fields, fmt.Sprintf("spec.containers[%d].resources.%s[%s]", i, part, name))
			}
		}
	}
	slices.Sort(fields)
	return cause.Paths(s.TemplatePath, fields...)
}
