package jobset

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
)

// live adds to a registration when a live object is ready, and how it stops.
func live(kind *workload.Kind) *workload.Kind {
	kind.Status, kind.Stop = workload.CustomStatus(liveStatus), []workload.Setting{{Path: "spec.suspend", Value: true}}
	return kind
}

type liveSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Jobs    []liveJobs `json:"replicatedJobs"`
		Suspend bool       `json:"suspend"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type liveJobs struct {
	Name     string `json:"name"`
	Replicas *int32 `json:"replicas"`
	Template struct {
		Spec struct {
			Parallelism *int32 `json:"parallelism"`
			Completions *int32 `json:"completions"`
		} `json:"spec"`
	} `json:"template"`
	DependsOn []liveDependency `json:"dependsOn"`
}

type liveDependency struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

// liveStatus is done once the pods run: training takes longer than any operation may.
func liveStatus(set *liveSet, live workload.Live) workload.Status {
	pods := live.Descendants(set)
	if failed := meta.FindStatusCondition(set.Status.Conditions, "Failed"); failed != nil && failed.Status == metav1.ConditionTrue {
		return workload.Status{Pods: pods, Failure: failed.Message, FailedAt: failed.LastTransitionTime.Time}
	}
	s := set.started(live)
	switch {
	case meta.IsStatusConditionTrue(set.Status.Conditions, "Completed"):
		s.Done, s.Completed, s.Ready, s.Updated, s.OldPods = true, true, s.Wanted, s.Wanted, pods
	case set.Spec.Suspend:
		return workload.SuspendedWith(pods)
	default:
		s.Pods = pods
	}
	return s
}

// started leaves out the Jobs that are made only when others have completed, until they exist.
func (set *liveSet) started(live workload.Live) workload.Status {
	made := map[string][]*batchv1.Job{}
	for _, job := range workload.Owned[*batchv1.Job](live, batch.Job.GroupKind(), set) {
		name := job.Labels["jobset.sigs.k8s.io/replicatedjob-name"]
		made[name] = append(made[name], job)
	}
	s, later := workload.Status{Done: true}, map[string]bool{}
	for _, jobs := range set.Spec.Jobs {
		awaitsEnd := func(on liveDependency) bool { return on.Status == "Complete" || later[on.Name] }
		if later[jobs.Name] = len(made[jobs.Name]) == 0 && slices.ContainsFunc(jobs.DependsOn, awaitsEnd); later[jobs.Name] {
			continue
		}
		replicas, parallelism := ptr.Deref(jobs.Replicas, 1), ptr.Deref(jobs.Template.Spec.Parallelism, 1)
		each := min(parallelism, ptr.Deref(jobs.Template.Spec.Completions, parallelism))
		s.Wanted, s.Done = s.Wanted+replicas*each, s.Done && len(made[jobs.Name]) >= int(replicas)
		for _, job := range made[jobs.Name] {
			status := batch.Job.Status(job, live)
			s.Ready, s.Updated = s.Ready+min(each, status.Ready+workload.ReadyPods(status.Pods)), s.Updated+min(each, status.Updated)
			s.Done = s.Done && (each == 0 || status.Running || status.Done && !status.Suspended)
		}
	}
	return s
}
