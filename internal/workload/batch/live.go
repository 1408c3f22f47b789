package batch

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
)

func jobStatus(job *batchv1.Job, live workload.Live) workload.Status {
	pods, succeeded := live.Pods(job), job.Status.Succeeded
	s := workload.Status{Creator: job.UID, Pods: pods, Wanted: ptr.Deref(job.Spec.Completions, 1), Ready: succeeded, Updated: succeeded + job.Status.Active}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			// Attempts that failed on the way no longer matter.
			s.Done, s.Completed, s.Pods, s.OldPods = true, true, nil, pods
			return s
		case condition.Type == batchv1.JobFailed:
			s.Failure, s.FailedAt = condition.Message, condition.LastTransitionTime.Time
			return s
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		s.Done, s.Suspended, s.Pods, s.OldPods = true, true, nil, pods
		return s
	}
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	s.Running = workload.ReadyPods(pods) >= max(1, min(parallelism, ptr.Deref(job.Spec.Completions, parallelism)-succeeded))
	return s
}
