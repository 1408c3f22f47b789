package controllers

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
)

// maxCompletions bounds a long Job: later pods meet what earlier ones did.
const maxCompletions = 200

// helmTimeout is how many seconds Helm waits by default.
const helmTimeout = 300

type job struct {
	*workload
	// left is how many pods had still to succeed at the start. Without completions, the first wave is all.
	left int
	// atOnce says that no pod starts once one has succeeded.
	atOnce bool
	// expires says that it is deleted, once finished, before Helm stops waiting for anything else.
	expires bool
}

func newJob(w *workload, object, before *unstructured.Unstructured, hook bool) *job {
	stated := typed[batchv1.Job](w.Manager, object)
	parallelism := ptr.Deref(stated.Spec.Parallelism, 1)
	j := &job{workload: w, atOnce: stated.Spec.Completions == nil}
	j.left = min(maxCompletions, max(0, int(ptr.Deref(stated.Spec.Completions, parallelism)-stated.Status.Succeeded)))
	w.finishes, w.replicasPath = true, ""
	j.expires = ptr.Deref(stated.Spec.TTLSecondsAfterFinished, helmTimeout) < helmTimeout
	w.current = w.newSet(&stated.Spec.Template, controlledBy(object), nil)
	if ptr.Deref(stated.Spec.CompletionMode, "") == batchv1.IndexedCompletion {
		// Policies may look for the index. The first stands for all.
		metav1.SetMetaDataLabel(&w.current.template.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
		metav1.SetMetaDataAnnotation(&w.current.template.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
	}
	switch {
	case ended(stated, batchv1.JobComplete):
		j.left = 0
	case ended(stated, batchv1.JobFailed):
		j.left = 0
		w.remark(report.Finding{
			Code: "upgrade/job-failed", Severity: severityOf(hook),
			Message: fmt.Sprintf("%s has failed before and is not run again, so Helm fails when it waits for it", w.ref),
			Help:    "delete the Job first",
		})
	case w.queue != "" && before == nil && stated.Spec.ManagedBy == nil && parallelism > 0:
		w.replicas = int(min(parallelism, ptr.Deref(stated.Spec.Completions, parallelism)))
		w.submit(object, w.queue, w)
	case w.queue != "":
		j.left, w.unplayed, w.suspended = 0, true, waitsIn(w.queue)
	case ptr.Deref(stated.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
		j.left, w.unplayed = 0, true
		w.SkipPart("the pods", w.ref, fmt.Sprintf("controller %s makes them, and Berth has no model of it", *stated.Spec.ManagedBy))
	case ptr.Deref(stated.Spec.Suspend, false) || parallelism == 0:
		j.left, w.unplayed, w.suspended = 0, true, "it is suspended, and Berth has no model of what resumes it; one pod was tried against admission"
		w.remark(report.Finding{
			Code: "schedule/gated", Severity: report.Warning, Fields: []string{"spec.suspend", "spec.parallelism"},
			Message: fmt.Sprintf("%s is suspended, so it makes no pod until something resumes it", w.ref),
			Help:    "make sure that a queue such as Kueue manages it, or unset spec.suspend",
		})
	}
	w.replicas = min(int(parallelism), j.left)
	for _, existing := range w.livePods(w.childrenOf(w.key)) {
		w.current.adopt(existing)
	}
	if w.queue != "" && len(w.current.pods) > 0 {
		w.suspended = "" // Its queue has admitted it already.
	}
	return j
}

// severityOf is for faults that matter only if Helm waits for a Job, which it always does for a hook.
func severityOf(hook bool) report.Severity {
	if hook {
		return report.Error
	}
	return report.Warning
}

func ended(job *batchv1.Job, how batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == how && c.Status == corev1.ConditionTrue
	})
}

func (j *job) sync() {
	if !j.done() {
		j.current.scale(min(j.replicas, j.left-len(j.current.finished)))
	}
}

func (j *job) done() bool {
	return len(j.current.finished) >= j.left || j.atOnce && len(j.current.finished) > 0
}

// expire deletes the finished Jobs whose time to live ends while others still wait, and reports whether there were any.
func (m *Manager) expire(workloads []*workload) (expired bool) {
	if !slices.ContainsFunc(workloads, func(w *workload) bool { return !w.judged && !w.controller.done() }) {
		return false
	}
	for _, w := range workloads {
		if j, ok := w.controller.(*job); ok && j.expires && w.judged && !w.abandoned && j.done() {
			m.Delete(jobKind, w.key.namespace, w.name)
			expired = true
		}
	}
	return expired
}
