package controllers

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

const desiredAnnotation = "deployment.kubernetes.io/desired-replicas"

type deployment struct {
	*workload
	object *appsv1.Deployment
	// size is each ReplicaSet's spec.replicas. The current set has no entry until it exists.
	size map[*podSet]int
	// sizedFor is the count of replicas for which the sets were last sized.
	sizedFor  int
	blockedAt int
}

func newDeployment(w *workload, object *unstructured.Unstructured) *deployment {
	d := &deployment{workload: w, object: typed[appsv1.Deployment](w.Manager, object), size: map[*podSet]int{}}
	w.replicas, w.strategyPath = int(ptr.Deref(d.object.Spec.Replicas, 1)), "spec.strategy"
	d.sizedFor = w.replicas
	hash := hashOf(d.object.Spec.Template)
	owner := &metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: fmt.Sprintf("%.242s-%s", w.name, hash), Controller: ptr.To(true)}
	w.current = w.newSet(&d.object.Spec.Template, owner, map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash})
	children := w.claimedBy(d.object.Spec.Selector, replicaSetKind)
	slices.SortStableFunc(children, func(a, b *unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	for _, child := range children {
		d.adopt(child)
	}
	if d.object.Spec.Paused {
		w.remark(report.Finding{
			Code: "upgrade/not-rolled-out", Severity: report.Warning, Fields: []string{"spec.paused"},
			Message: fmt.Sprintf("%s is paused, so no pod is made from a new template", w.ref), Help: "unset spec.paused",
		})
		if len(w.pods()) == 0 && w.replicas > 0 {
			w.SkipPart("the pods", w.ref, "it is paused before it has made any")
		}
	}
	return d
}

func (d *deployment) adopt(child *unstructured.Unstructured) {
	rs := typed[appsv1.ReplicaSet](d.Manager, child)
	set := d.newSet(&rs.Spec.Template, controlledBy(child), nil)
	if !d.started() && sameTemplate(set.template, d.current.template, appsv1.DefaultDeploymentUniqueLabelKey) {
		d.current = set
	} else {
		d.old = append(d.old, set)
	}
	d.size[set] = int(ptr.Deref(rs.Spec.Replicas, 1))
	if desired, err := strconv.Atoi(rs.Annotations[desiredAnnotation]); err == nil && d.size[set] > 0 {
		d.sizedFor = desired
	}
	for _, existing := range d.livePods(d.childrenOf(keyOf(child))) {
		set.adopt(existing)
	}
}

func (d *deployment) started() bool {
	_, exists := d.size[d.current]
	return exists
}

func (d *deployment) sync() {
	before := maps.Clone(d.size)
	switch {
	case d.object.Spec.Paused || d.sizedFor != d.replicas:
		d.rescale()
	case d.object.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		d.recreate()
	default:
		d.roll()
	}
	if !maps.Equal(before, d.size) {
		d.moves++
	}
	sets := d.sets()
	if d.order.Patient {
		slices.Reverse(sets)
	}
	for _, set := range sets {
		set.scale(d.size[set])
	}
	if d.done() {
		d.trimHistory()
	}
}

func (d *deployment) done() bool {
	return d.object.Spec.Paused && !d.started() || d.started() && d.current.count(ready) == d.replicas && (len(d.oldPods()) == 0 || d.object.Spec.Paused)
}

func (d *deployment) recreate() {
	for _, set := range d.old {
		d.size[set] = 0
	}
	if len(d.oldPods()) == 0 && d.start() {
		d.size[d.current] = d.replicas
	}
}

// start creates the ReplicaSet of the applied template, and reports whether it exists.
func (d *deployment) start() bool {
	if d.started() || d.blockedAt == d.openings {
		return d.started()
	}
	selector := d.object.Spec.Selector.DeepCopy()
	metav1.AddLabelToSelector(selector, appsv1.DefaultDeploymentUniqueLabelKey, d.current.template.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	result := d.API.CreateTyped(&appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: d.current.owner.Name, Namespace: d.key.namespace, Labels: d.current.template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d.object, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: d.object.Spec.Replicas, Selector: selector, Template: *d.current.template},
	})
	if result.Refused() {
		d.blocked, d.blockedAt = d.onBehalf(shim.Findings(d.Manager.namespace, result.Causes), "the new ReplicaSet", ""), d.openings
		return false
	}
	d.blocked, d.size[d.current], d.current.owner = nil, 0, controlledBy(result.Object)
	return true
}

// trimHistory deletes the oldest empty ReplicaSets, which the controller does only after a whole rollout.
func (d *deployment) trimHistory() {
	for len(d.old) > int(ptr.Deref(d.object.Spec.RevisionHistoryLimit, 10)) && d.size[d.old[0]] == 0 {
		d.Delete(replicaSetKind, d.key.namespace, d.old[0].owner.Name)
		delete(d.size, d.old[0])
		d.old = d.old[1:]
		d.moves++
	}
}

// hashOf is the kind of hash that controllers put in names and labels.
func hashOf(value any, salt ...byte) string {
	text, _ := json.Marshal(value)
	hash := fnv.New32()
	_, _ = hash.Write(append(text, salt...))
	return rand.SafeEncodeString(fmt.Sprint(hash.Sum32()))
}

// scaled resolves a number or a percentage that the API server has validated.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(0)), total, roundUp)
	return n
}
