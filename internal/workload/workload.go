package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/cause"
)

// Workload is an object while it is played. The rehearsal fills in the first part, and its kind's model the rest.
type Workload struct {
	Cluster
	cause.Ref
	// Object is what was stored, and Before what that replaced, or nil. Both are shared: change neither.
	Object, Before *unstructured.Unstructured
	Hook           bool
	// Queue is its LocalQueue, or "".
	Queue string
	Order Order

	Sets []*Replicas
	// Queued says that Kueue decides, for all the sets together, whether they start.
	Queued bool
	// IfAdmittedAtOnce, if set, is what stays unchecked if Kueue admits it without a wait.
	IfAdmittedAtOnce *cause.Gap
	// PicksDomains says that the scheduler's choice for one pod confines others to that pod's domain of nodes.
	PicksDomains bool
	// aliases holds, for paths that only an operator's pods have, the paths that those come from.
	aliases map[string]string
	// Causes hold however the workload ends.
	Causes []cause.Cause
	// Review, if set, has the last word on each cause about the workload.
	Review func(cause.Cause) cause.Cause
}

// Order settles the races that a real controller leaves to chance. The zero value is the likeliest course.
type Order struct {
	// Reverse retires the oldest pods first, and lets the last workload go first.
	Reverse bool
	// Sequential scales the newest revision first, and lets each workload come to rest before the next starts.
	Sequential bool
	// AnyNodeFirst lets a DaemonSet roll on whichever nodes have room. The real one takes its nodes in no fixed order.
	AnyNodeFirst bool
	Domains      DomainChoice
}

// DomainChoice is which domain of nodes a group's leader gets, of those that take it.
type DomainChoice int

const (
	// AnyDomain is left to the scheduler.
	AnyDomain DomainChoice = iota
	// LuckyDomain has room for the whole group if any has, and UnluckyDomain lacks it if any does.
	LuckyDomain
	UnluckyDomain
)

// Add starts a pod set, whose pods the workload itself controls. The caller sets its Controller.
func (w *Workload) Add(set PodSet, template *corev1.PodTemplateSpec, labels map[string]string) *Replicas {
	r := &Replicas{Workload: w, PodSet: set}
	r.Current = r.NewRevision(template, ControlledBy(w.Object), labels)
	w.Sets = append(w.Sets, r)
	return r
}

// Alias says that what an operator adds to a template at one path comes from another.
func (w *Workload) Alias(added, stated string) {
	if w.aliases == nil {
		w.aliases = map[string]string{}
	}
	w.aliases[added] = stated
}

// StatedPaths turns paths in what an operator has completed into paths in the workload.
func (w *Workload) StatedPaths(fields []string) (stated []string) {
	if w.aliases == nil {
		return fields
	}
	for _, field := range fields {
		for added, source := range w.aliases {
			if rest, found := strings.CutPrefix(field, added); found {
				field = source + rest
				break
			}
		}
		if !slices.Contains(stated, field) {
			stated = append(stated, field)
		}
	}
	return stated
}

// AllOldPods are those of earlier templates, in all its sets.
func (w *Workload) AllOldPods() (pods []*Pod) {
	for _, set := range w.Sets {
		pods = append(pods, set.OldPods()...)
	}
	return pods
}

// Report records a cause about the workload, once.
func (w *Workload) Report(c cause.Cause) {
	c.Object = w.Ref
	if !slices.ContainsFunc(w.Causes, func(other cause.Cause) bool {
		return other.Code() == c.Code() && other.Container == c.Container && slices.Equal(other.Fields, c.Fields)
	}) {
		w.Causes = append(w.Causes, c)
	}
}

// Warn reports that the workload runs, but probably not as meant.
func (w *Workload) Warn(rule cause.Rule, fields ...string) {
	w.Report(cause.Cause{Rule: rule, Effect: cause.Degrades, Fields: fields})
}

// Gap leaves a part of the workload unchecked.
func (w *Workload) Gap(part cause.Part, reason cause.Reason, detail string) cause.Gap {
	return cause.Gap{Part: part, Object: w.Ref, Reason: reason, Detail: detail}
}

// ControlledOrOrphaned returns what the workload controls, and the orphans that its selector takes over, such as those that a delete with --cascade=orphan leaves.
func (w *Workload) ControlledOrOrphaned(selector *metav1.LabelSelector, kind schema.GroupKind) []*unstructured.Unstructured {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if w.Fail(err); err != nil {
		return nil
	}
	return append(w.Controlled(w.Ref, kind), Matching(matcher, w.Controlled(cause.Ref{}, kind))...)
}

// Matching keeps the objects that a selector picks.
func Matching(selector labels.Selector, objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return !selector.Matches(labels.Set(object.GetLabels())) })
}

// AdoptablePods leaves out the pods that have ended, deletes those that are terminating, and returns the rest, oldest first.
func (w *Workload) AdoptablePods(objects []*unstructured.Unstructured) (pods []*corev1.Pod) {
	for _, object := range objects {
		switch pod := As[corev1.Pod](w, object); {
		case pod.DeletionTimestamp != nil:
			w.Delete(PodKind, pod.Name)
		case !podutil.IsPodTerminal(pod):
			pods = append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods
}

// As converts an object that the API server has accepted, which cannot fail unless Berth is at fault.
func As[T any](w *Workload, object *unstructured.Unstructured) *T {
	typed := new(T)
	w.Fail(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
	return typed
}

// ControlledBy is the owner reference that an object's controller gives to what it makes.
func ControlledBy(object *unstructured.Unstructured) *metav1.OwnerReference {
	return metav1.NewControllerRef(object, object.GroupVersionKind())
}

// SameTemplate applies today's defaults to both, since an older API server may have stored one of them.
func SameTemplate(a, b *corev1.PodTemplateSpec, ignoredLabels ...string) bool {
	normal := func(template *corev1.PodTemplateSpec) *corev1.PodTemplate {
		holder := &corev1.PodTemplate{Template: *template.DeepCopy()}
		for _, label := range ignoredLabels {
			delete(holder.Template.Labels, label)
		}
		legacyscheme.Scheme.Default(holder)
		return holder
	}
	return equality.Semantic.DeepEqual(normal(a), normal(b))
}
