package ray

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
)

// liveJob adds to a registration when a live object is ready, and how it stops. KubeRay suspends only a RayJob
// that shuts its cluster down at the end, and that setting also frees the cluster of one that has ended.
func liveJob(kind *workload.Kind) *workload.Kind {
	kind.Status, kind.IgnoresStop, kind.Spent = workload.CustomStatus(rayJobStatus), cannotSuspend, endedOnBorrowedCluster
	kind.Stop = []workload.Setting{
		suspendSetting, {Path: "spec.shutdownAfterJobFinishes", Value: true}, {Path: "spec.ttlSecondsAfterFinished", Value: int64(0)}, {Path: "spec.deletionStrategy"},
	}
	return kind
}

// cannotSuspend loses nothing by the deletion that follows: a RayJob starts from the beginning after a suspension too.
func cannotSuspend(job *unstructured.Unstructured) bool {
	state, borrows := liveState(job)
	mode, _, _ := unstructured.NestedString(job.Object, "spec", "submissionMode")
	// A manifest has no state. A resume asks about one, to learn whether a stop may have deleted its object.
	return state == "" && mode == "InteractiveMode" || state == "Waiting" || state == "ValidationFailed" || borrows && !endedOnBorrowedCluster(job)
}

// endedOnBorrowedCluster has nothing to free. KubeRay would answer a suspension with ValidationFailed, a state that it never leaves.
func endedOnBorrowedCluster(job *unstructured.Unstructured) bool {
	state, borrows := liveState(job)
	return borrows && (state == "Complete" || state == "Failed")
}

func liveState(job *unstructured.Unstructured) (state string, borrowsCluster bool) {
	state, _, _ = unstructured.NestedString(job.Object, "status", "jobDeploymentStatus")
	selector, _, _ := unstructured.NestedStringMap(job.Object, "spec", "clusterSelector")
	return state, len(selector) > 0
}

type runningJob struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend         bool              `json:"suspend"`
		ClusterSelector map[string]string `json:"clusterSelector"`
		SubmissionMode  string            `json:"submissionMode"`
	} `json:"spec"`
	Status struct {
		State   string       `json:"jobDeploymentStatus"`
		Reason  string       `json:"reason"`
		Message string       `json:"message"`
		EndTime *metav1.Time `json:"endTime"`
	} `json:"status"`
}

// rayJobStatus is done once the cluster and the submitter run: a job may take longer than any operation.
func rayJobStatus(job *runningJob, live workload.Live) (s workload.Status) {
	pods := live.Descendants(job)
	switch state := job.Status.State; {
	case state == "Complete":
		return workload.Status{Done: true, Completed: true, OldPods: pods}
	case job.Spec.Suspend && state != "ValidationFailed":
		return workload.SuspendedWith(pods)
	case state == "Failed", state == "ValidationFailed":
		return workload.Status{Pods: pods, Failure: cmp.Or(job.Status.Message, job.Status.Reason, state), FailedAt: cmp.Or(job.Status.EndTime, new(metav1.Now())).Time}
	case len(job.Spec.ClusterSelector) > 0:
		s.Done = true
	default:
		s = newestCluster(job, live)
	}
	s.Done = s.Done && slices.Contains([]string{"Running", "Waiting"}, job.Status.State)
	if cmp.Or(job.Spec.SubmissionMode, "K8sJobMode") == "K8sJobMode" {
		addSubmitter(&s, job, live)
	}
	return s
}

func addSubmitter(s *workload.Status, job *runningJob, live workload.Live) {
	s.Wanted++
	started := false
	for _, submitter := range workload.Owned[*batchv1.Job](live, batch.Job.GroupKind(), job) {
		status := batch.Job.Status(submitter, live)
		s.Pods, s.OldPods, s.Updated = append(s.Pods, status.Pods...), append(s.OldPods, status.OldPods...), s.Updated+min(1, status.Updated)
		started = status.Running || status.Ready > 0
	}
	if s.Done = s.Done && started; started {
		s.Ready++
	}
}
