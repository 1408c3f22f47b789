package controllers

import (
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// TryLater plays what follows a deployment: autoscalers reach their minimum, and each CronJob runs once.
// Helm has finished by then, so faults are warnings.
func (m *Manager) TryLater() []report.Finding {
	var findings []report.Finding
	for _, kind := range []schema.GroupKind{autoscalerKind, cronJobKind} {
		for _, object := range m.later {
			switch {
			case keyOf(object).kind != kind || m.Err() != nil:
			case kind == autoscalerKind:
				findings = append(findings, m.tryAutoscaler(object)...)
			default:
				findings = append(findings, m.tryCronJob(object)...)
			}
		}
	}
	for i, f := range findings {
		if f.Severity == report.Error {
			findings[i].Severity = report.Warning
		}
	}
	return findings
}

func (m *Manager) tryAutoscaler(object *unstructured.Unstructured) []report.Finding {
	spec := typed[autoscalingv1.HorizontalPodAutoscaler](m, object).Spec
	w := m.find(key{schema.GroupKind{Group: "apps", Kind: spec.ScaleTargetRef.Kind}, object.GetNamespace(), spec.ScaleTargetRef.Name})
	minimum := int(ptr.Deref(spec.MinReplicas, 1))
	if w == nil || w.replicasPath == "" || w.replicas == 0 || w.replicas >= minimum || !w.controller.done() {
		return nil
	}
	w.replicas = minimum
	m.run([]*workload{w})
	findings := w.stall().Findings
	for i, f := range findings {
		findings[i].Notes = append(f.Notes, fmt.Sprintf("HorizontalPodAutoscaler %s raises it to %d replicas after the deployment", object.GetName(), minimum))
	}
	return findings
}

func (m *Manager) tryCronJob(object *unstructured.Unstructured) []report.Finding {
	cron := typed[batchv1.CronJob](m, object)
	if ptr.Deref(cron.Spec.Suspend, false) {
		return nil
	}
	w := &workload{Manager: m, key: keyOf(object), ref: m.Ref("CronJob", cron.Namespace, cron.Name), templatePath: "spec.jobTemplate.spec.template"}
	run := &batchv1.Job{ObjectMeta: cron.Spec.JobTemplate.ObjectMeta, Spec: cron.Spec.JobTemplate.Spec}
	// The suffix is the minute of the run, and only its length matters.
	run.Name, run.Namespace = cron.Name+"-00000000", cron.Namespace
	run.OwnerReferences = []metav1.OwnerReference{*controlledBy(object)}
	result := shim.Worded(m.namespace, m.API.CreateTyped(run))
	if result.Refused() {
		return w.onBehalf(result.Findings, "the Job", "spec.jobTemplate")
	}
	w.queue = queue.NameOf(m.API, run)
	once := newJob(w, result.Object, nil, false)
	once.left, w.replicas, w.controller = min(1, once.left), min(1, w.replicas), once
	m.workloads = append(m.workloads, w)
	m.run([]*workload{w})
	findings := w.judge().Findings
	m.forget(w)
	m.API.Delete(jobKind, run.Namespace, run.Name)
	return findings
}
