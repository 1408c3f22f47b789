package apps

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Deployment plays its ReplicaSets as revisions of its one pod set.
var Deployment = &workload.Kind{
	GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Resource: "deployments", Makes: []schema.GroupKind{ReplicaSet.GroupKind()},
	PodSets: deployed, Model: newDeployment, Status: workload.StatusOf(deploymentStatus), Stop: []workload.Setting{noReplicas},
}

var deployed = workload.Single(workload.PodSet{TemplatePath: "spec.template", CountPath: "spec.replicas", StrategyPath: "spec.strategy"})

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

type deployment struct {
	*workload.Replicas
	object *appsv1.Deployment
	// size is each ReplicaSet's spec.replicas. The current one has no entry until it exists.
	size map[*workload.Revision]int
	// sizedFor is the count of replicas for which the ReplicaSets were last sized.
	sizedFor  int
	blockedAt int
}

func newDeployment(w *workload.Workload) {
	d := &deployment{object: workload.As[appsv1.Deployment](w, w.Object), size: map[*workload.Revision]int{}}
	children := w.ControlledOrOrphaned(d.object.Spec.Selector, ReplicaSet.GroupKind())
	slices.SortStableFunc(children, func(a, b *unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	name, hash := d.nextReplicaSet(children)
	d.Replicas = w.Add(deployed(w.Object)[0], &d.object.Spec.Template, map[string]string{hashLabel: hash})
	d.Controller, d.sizedFor = d, d.Count
	d.Current.Owner = &metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, Controller: ptr.To(true)}
	for _, child := range children {
		d.adopt(child)
	}
	if d.object.Spec.Paused {
		w.Warn(cause.Paused, "spec.paused")
		if len(d.Pods()) == 0 && d.Count > 0 {
			w.AddGap(w.Gap(cause.Pods, cause.PausedAtStart, ""))
		}
	}
}

// nextReplicaSet counts collisions as the controller does. One arises where a snapshot withholds a part of the running template.
func (d *deployment) nextReplicaSet(existing []*unstructured.Unstructured) (name, hash string) {
	for collisions := d.object.Status.CollisionCount; ; collisions = new(ptr.Deref(collisions, 0) + 1) {
		hash = controller.ComputeHash(&d.object.Spec.Template, collisions)
		name = fmt.Sprintf("%.242s-%s", d.object.Name, hash)
		if !slices.ContainsFunc(existing, func(set *unstructured.Unstructured) bool { return set.GetName() == name }) {
			return name, hash
		}
	}
}

func (d *deployment) adopt(child *unstructured.Unstructured) {
	rs := workload.As[appsv1.ReplicaSet](d.Workload, child)
	revision := d.NewRevision(&rs.Spec.Template, workload.ControlledBy(child), nil)
	if !d.started() && workload.SameTemplate(revision.Template, d.Current.Template, hashLabel) {
		d.Current = revision
	} else {
		d.Old = append(d.Old, revision)
	}
	d.size[revision] = int(ptr.Deref(rs.Spec.Replicas, 1))
	if desired, err := strconv.Atoi(rs.Annotations[deploymentutil.DesiredReplicasAnnotation]); err == nil && d.size[revision] > 0 {
		d.sizedFor = desired
	}
	for _, existing := range d.AdoptablePods(d.Controlled(cause.RefTo(child), workload.PodKind)) {
		revision.Adopt(existing)
	}
}

func (d *deployment) started() bool {
	_, exists := d.size[d.Current]
	return exists
}

func (d *deployment) Sync() {
	before := maps.Clone(d.size)
	switch {
	case d.object.Spec.Paused || d.sizedFor != d.Count:
		d.rescale()
	case d.object.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		d.recreate()
	default:
		d.roll()
	}
	if !maps.Equal(before, d.size) {
		d.Requeue()
	}
	revisions := d.Revisions()
	if d.Order.Sequential {
		slices.Reverse(revisions)
	}
	for _, revision := range revisions {
		revision.Scale(d.size[revision])
	}
	if d.Done() {
		d.trimHistory()
	}
}

func (d *deployment) Done() bool {
	if !d.started() {
		return d.object.Spec.Paused
	}
	return d.Current.Count(workload.Ready) == d.Count && (len(d.OldPods()) == 0 || d.object.Spec.Paused)
}

func (d *deployment) recreate() {
	for _, revision := range d.Old {
		d.size[revision] = 0
	}
	if len(d.OldPods()) == 0 && d.start() {
		d.size[d.Current] = d.Count
	}
}

// start creates the ReplicaSet of the applied template, and reports whether it exists.
func (d *deployment) start() bool {
	if d.started() || d.blockedAt == d.RetryEpoch() {
		return d.started()
	}
	selector := d.object.Spec.Selector.DeepCopy()
	metav1.AddLabelToSelector(selector, hashLabel, d.Current.Template.Labels[hashLabel])
	created, refusal := d.Create(d.Replicas, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: d.Current.Owner.Name, Labels: d.Current.Template.Labels, OwnerReferences: []metav1.OwnerReference{*workload.ControlledBy(d.Object)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: ptr.To(int32(d.Count)), Selector: selector, Template: *d.Current.Template},
	}, "")
	if d.Blocked = refusal; refusal != nil {
		d.blockedAt = d.RetryEpoch()
		return false
	}
	d.size[d.Current], d.Current.Owner = 0, workload.ControlledBy(created)
	return true
}

// trimHistory deletes the oldest empty ReplicaSets, which the controller does only after a whole rollout.
func (d *deployment) trimHistory() {
	for len(d.Old) > int(ptr.Deref(d.object.Spec.RevisionHistoryLimit, 10)) && d.size[d.Old[0]] == 0 {
		d.Delete(ReplicaSet.GroupKind(), d.Old[0].Owner.Name)
		delete(d.size, d.Old[0])
		d.Old = d.Old[1:]
		d.Requeue()
	}
}

func deploymentStatus(d *appsv1.Deployment, live workload.Live) (s workload.Status) {
	observed := d.Status.ObservedGeneration >= d.Generation
	var old []*corev1.Pod
	for _, set := range workload.Owned[*appsv1.ReplicaSet](live, ReplicaSet.GroupKind(), d) {
		if observed && set.Annotations[deploymentutil.RevisionAnnotation] == d.Annotations[deploymentutil.RevisionAnnotation] {
			s = replicaSetStatus(set, live)
		} else {
			old = append(old, live.Pods(set)...)
		}
	}
	s.OldPods, s.Wanted, s.Ready, s.Updated = old, ptr.Deref(d.Spec.Replicas, 1), d.Status.ReadyReplicas, d.Status.UpdatedReplicas
	s.Done = observed && s.Updated == s.Wanted && d.Status.Replicas == s.Wanted && d.Status.AvailableReplicas == s.Wanted
	return s
}
