package batch

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

// CronJob is tried with one pod of one Job. Suspending it lets the Jobs that it has started run on.
var CronJob = &workload.Kind{
	GroupVersionKind: batchv1.SchemeGroupVersion.WithKind("CronJob"), Resource: "cronjobs", Makes: []schema.GroupKind{Job.GroupKind()},
	PodSets: workload.Single(workload.PodSet{TemplatePath: "spec.jobTemplate.spec.template"}),
	Model:   newCronJob, Deferred: true, Status: workload.StatusOf(cronJobStatus), Stop: suspend,
}

func newCronJob(w *workload.Workload) {
	cron := workload.As[batchv1.CronJob](w, w.Object)
	if ptr.Deref(cron.Spec.Suspend, false) {
		return
	}
	run := &batchv1.Job{ObjectMeta: cron.Spec.JobTemplate.ObjectMeta, Spec: cron.Spec.JobTemplate.Spec}
	// The suffix is the minute of the run, and only its length matters.
	run.Name = cron.Name + "-00000000"
	if made := w.Play(run, "spec.jobTemplate.spec"); made != nil && len(made.Sets) > 0 {
		if j, runs := made.Sets[0].Controller.(*job); runs {
			j.left, j.Count = min(1, j.left), min(1, j.Count)
		}
	}
}

// cronJobStatus is that of its latest run. Nothing waits for that, so it is always done.
func cronJobStatus(cron *batchv1.CronJob, live workload.Live) (s workload.Status) {
	if jobs := workload.Owned[*batchv1.Job](live, Job.GroupKind(), cron); len(jobs) > 0 {
		s = jobStatus(slices.MaxFunc(jobs, func(a, b *batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }), live)
	}
	s.Done = true
	return s
}
