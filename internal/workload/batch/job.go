// Package batch has the models of Kubernetes' controllers for pods that run to completion.
package batch

import (
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Job is played until its pods have succeeded.
var Job = &workload.Kind{
	GroupVersionKind: batchv1.SchemeGroupVersion.WithKind("Job"), Resource: "jobs",
	PodSets: parallel, Model: newJob, Finishes: true, RunsOnce: true, Status: workload.StatusOf(jobStatus), Stop: suspend,
}

var (
	parallel = workload.Single(workload.PodSet{TemplatePath: "spec.template", CountPath: "spec.parallelism"})
	suspend  = []workload.Setting{{Path: "spec.suspend", Value: true}}
)

const (
	// maxCompletions bounds a long Job: later pods meet what earlier ones did.
	maxCompletions = 200
	// helmTimeout is how many seconds Helm waits by default.
	helmTimeout = 300
)

type job struct {
	*workload.Replicas
	// left is how many pods had still to succeed at the start. Without completions, the first wave is all.
	left int
	// atOnce says that no pod starts once one has succeeded.
	atOnce bool
}

func newJob(w *workload.Workload) {
	stated := workload.As[batchv1.Job](w, w.Object)
	spec, parallelism := stated.Spec, ptr.Deref(stated.Spec.Parallelism, 1)
	j := &job{Replicas: w.Add(parallel(w.Object)[0], &spec.Template, nil), atOnce: spec.Completions == nil}
	j.Controller, j.Finishes, j.TakesTurns, j.Expires = j, true, true, ptr.Deref(spec.TTLSecondsAfterFinished, helmTimeout) < helmTimeout
	toSucceed := max(0, int(ptr.Deref(spec.Completions, parallelism)-stated.Status.Succeeded))
	j.left = min(maxCompletions, toSucceed)
	j.Count = int(min(parallelism, ptr.Deref(spec.Completions, parallelism)))
	if ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion {
		// Policies may look for the index. The first stands for all.
		metav1.SetMetaDataLabel(&j.Current.Template.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
		metav1.SetMetaDataAnnotation(&j.Current.Template.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
	}
	for _, existing := range w.AdoptablePods(w.Controlled(w.Ref, workload.PodKind)) {
		j.Current.Adopt(existing)
	}
	_, ending := jobutil.FinishedCondition(stated)
	switch {
	case ending == batchv1.JobComplete:
		j.left = 0
	case ending == batchv1.JobFailed:
		j.left = 0
		failed := cause.Cause{Rule: cause.JobFailed}
		if !w.Hook {
			failed = failed.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.MayNotBeAwaited}})
		}
		w.Report(failed)
	case ptr.Deref(spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
		j.Hold(nil)
		w.AddGap(w.Gap(cause.Pods, cause.OtherController, *spec.ManagedBy))
	case w.Queue != "" && parallelism > 0:
		// Kueue counts all the pods that would run at once.
		w.Queued, j.Stated = true, &workload.StatedPods{Template: &spec.Template, Count: min(j.Count, toSucceed)}
	case ptr.Deref(spec.Suspend, false) || parallelism == 0:
		j.Hold(new(w.Gap(cause.Pods, cause.Suspended, "")))
		w.Warn(cause.JobSuspended, "spec.suspend", "spec.parallelism")
	}
	j.Count = min(j.Count, j.left)
}

func (j *job) Sync() {
	if !j.Done() {
		j.Current.Scale(min(j.Count, j.left-len(j.Current.Succeeded)))
	}
}

func (j *job) Done() bool {
	return len(j.Current.Succeeded) >= j.left || j.atOnce && len(j.Current.Succeeded) > 0
}
