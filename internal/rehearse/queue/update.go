package queue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// checkUpdate refuses the changes that Kueue cannot follow.
func (r *review) checkUpdate(queue string) {
	was, running := r.before.GetLabels(), r.isRunning()
	if queue == "" && raySpecs[r.kind] != "" {
		return
	}
	if was[Label] != queue && (running || r.kind == leaderWorkerSetKind || queue == "" && GatesPodsOf(r.kind)) {
		rule := cause.QueueNameChanged
		if was[Label] == "" && queue == Default {
			rule = cause.QueueDefaultCameLater
		}
		r.refuseIf(true, rule, labelPath(Label))
	}
	had, has := was[priorityLabel] != "", r.object.GetLabels()[priorityLabel] != ""
	r.refuseIf(had && !has || running && has && !had, cause.QueuePriorityChanged, labelPath(priorityLabel))
	if queue == "" || len(r.causes) > 0 || snapshot.ContentWithheld(r.before) {
		return
	}
	switch r.kind {
	case statefulSetKind:
		r.checkShape("spec.template")
		before, after := valueAt(r.before, "spec.replicas"), valueAt(r.object, "spec.replicas")
		r.refuseIf(before != nil && before != after && before != int64(0) && after != int64(0), cause.QueueReplicasChanged, "spec.replicas")
	case leaderWorkerSetKind:
		r.checkShape("spec.leaderWorkerTemplate.leaderTemplate")
		r.checkShape("spec.leaderWorkerTemplate.workerTemplate")
		const size = "spec.leaderWorkerTemplate.size"
		before, _ := valueAt(r.before, size).(int64)
		after, _ := valueAt(r.object, size).(int64)
		hasGroups := valueAt(r.before, "spec.replicas") != int64(0) && valueAt(r.object, "spec.replicas") != int64(0)
		r.refuseIf(hasGroups && after > max(before, 1), cause.QueueGroupsGrow, size)
	case jobKind:
		changed := valueAt(r.before, "spec.parallelism") != valueAt(r.object, "spec.parallelism")
		r.refuseIf(changed && r.before.GetAnnotations()[minParallelism] != "" && valueAt(r.before, "spec.suspend") != true, cause.QueueShapeChanged, "spec.parallelism")
	}
}

// UpdateUnseen is true of an update that Kueue may refuse, for content that the snapshot withholds.
func UpdateUnseen(object, before *unstructured.Unstructured) bool {
	return before != nil && snapshot.ContentWithheld(before) &&
		(cause.RefTo(object).Kind == leaderWorkerSetKind || !maps.Equal(kueuesLabels(object), kueuesLabels(before)))
}

func kueuesLabels(object *unstructured.Unstructured) map[string]string {
	labels := object.GetLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return key != Label && key != priorityLabel })
	return labels
}

// isRunning is what Kueue takes for that: a ready pod, or for a kind that it suspends, an update that leaves it unsuspended.
func (r *review) isRunning() bool {
	switch {
	case GatesPodsOf(r.kind):
		ready, _ := valueAt(r.before, "status.readyReplicas").(int64)
		return ready > 0
	case r.kind == snapshot.Pod:
		return valueAt(r.before, "spec.schedulingGates") == nil
	}
	return !snapshot.ContentWithheld(r.before) && !IsSuspended(r.object)
}

// IsSuspended is true of an object that Kueue, or its user, holds back.
func IsSuspended(object *unstructured.Unstructured) bool {
	spec := "spec"
	if cause.RefTo(object).Kind == rayServiceKind {
		spec = raySpecs[rayServiceKind]
	}
	return valueAt(object, spec+".suspend") == true
}

// checkShape refuses a change to what decides where the pods of a group go.
func (r *review) checkShape(path string) {
	before, after := templateAt(r.before, path), templateAt(r.object, path)
	if before == nil || after == nil {
		r.refuseIf(before != after, cause.QueueShapeChanged, path)
		return
	}
	old, now := shapeOf(&before.Spec), shapeOf(&after.Spec)
	var changed []string
	for field, value := range now {
		if previous, had := old[field]; had && !equality.Semantic.DeepEqual(previous, value) {
			changed = append(changed, field)
		}
	}
	if slices.Sort(changed); len(changed) > 0 {
		r.causes = append(r.causes, cause.Cause{Rule: cause.QueueShapeChanged, Fields: cause.Paths(path+".spec", changed...)})
	}
}

func shapeOf(spec *corev1.PodSpec) map[string]any {
	shape := map[string]any{
		"nodeSelector": spec.NodeSelector, "affinity": spec.Affinity, "tolerations": spec.Tolerations, "runtimeClassName": spec.RuntimeClassName,
		"topologySpreadConstraints": spec.TopologySpreadConstraints, "resourceClaims": spec.ResourceClaims,
		"resources.requests": cmp.Or(spec.Resources, &corev1.ResourceRequirements{}).Requests,
	}
	for key, containers := range map[string][]corev1.Container{"containers": spec.Containers, "initContainers": spec.InitContainers} {
		shape[key] = len(containers)
		for i, c := range containers {
			shape[fmt.Sprintf("%s[%d].resources.requests", key, i)], shape[fmt.Sprintf("%s[%d].ports", key, i)] = c.Resources.Requests, c.Ports
		}
	}
	return shape
}

// Outgrown is true of an update after which Kueue stops an admitted object, and admits it again.
func Outgrown(kind *workload.Kind, object, before *unstructured.Unstructured) bool {
	return !slices.EqualFunc(kind.PodSets(before), kind.PodSets(object), func(a, b workload.PodSet) bool {
		old := cmp.Or(templateAt(before, a.TemplatePath), &corev1.PodTemplateSpec{}).Spec
		now := cmp.Or(templateAt(object, b.TemplatePath), &corev1.PodTemplateSpec{}).Spec
		return a.Count == b.Count && equality.Semantic.DeepEqual(old.Containers, now.Containers) && equality.Semantic.DeepEqual(old.InitContainers, now.InitContainers)
	})
}
