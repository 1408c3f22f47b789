package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

var autoscalerKind = schema.GroupKind{Group: autoscalingv1.GroupName, Kind: "HorizontalPodAutoscaler"}

// TryLater plays what follows a release: autoscalers reach their minimum, and each deferred workload runs once.
// Helm has finished by then and the cluster has moved on, so no cause is certain.
func (m *Manager) TryLater() (causes []cause.Cause) {
	for _, object := range m.later {
		if cause.RefTo(object).Kind == autoscalerKind && m.Err() == nil {
			causes = append(causes, m.tryAutoscaler(object)...)
		}
	}
	for _, object := range m.later {
		if kind := m.Kinds.Of(object); kind != nil && m.Err() == nil {
			r := &run{m: m, kind: kind}
			r.start(object, nil, false)
			m.settle(setsOf(r.family()))
			causes = append(causes, judgeAll(r.family()).Causes...)
			r.abandon()
		}
	}
	for i, c := range causes {
		causes[i] = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.AfterTheRelease}})
	}
	return causes
}

func (m *Manager) tryAutoscaler(object *unstructured.Unstructured) []cause.Cause {
	autoscaler, err := snapshot.As[autoscalingv1.HorizontalPodAutoscaler](object)
	if m.fail(err); err != nil {
		return nil
	}
	target, minimum := autoscaler.Spec.ScaleTargetRef, int(ptr.Deref(autoscaler.Spec.MinReplicas, 1))
	kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
	r := m.find(cause.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: target.Name})
	if r == nil || kind.Group != appsv1.GroupName {
		return nil
	}
	set := r.w.Sets[0]
	if set.CountPath == "" || set.Count == 0 || set.Count >= minimum || !set.Controller.Done() {
		return nil
	}
	set.Count = minimum
	m.settle(slices.Clone(r.w.Sets))
	causes := judge{set, m}.shortage().Causes
	for i, c := range causes {
		causes[i] = c.With(cause.Note{Topic: cause.AutoscalerRaises, Object: cause.RefTo(object), Amount: count(minimum)})
	}
	return causes
}
