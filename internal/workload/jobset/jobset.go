// Package jobset is the model of the JobSet operator.
package jobset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const jobSetPrefix = "jobset.sigs.k8s.io/"

// JobSet runs several Jobs as one.
var JobSet = live(operator.Kind(workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"},
	Resource:         "jobsets", PodLabel: jobSetPrefix + "jobset-name", Finishes: true,
	Makes: []schema.GroupKind{{Group: "batch", Kind: "Job"}},
}, jobSetPrefix, jobSetFields, planJobSet))

var jobSetFields = operator.Understood{
	"spec":                {"replicatedJobs", "network", "successPolicy", "failurePolicy", "startupPolicy", "suspend", "ttlSecondsAfterFinished"},
	"spec.replicatedJobs": {"name", "groupName", "replicas", "template"},
	"spec.network":        {"enableDNSHostnames", "publishNotReadyAddresses"},
	"spec.successPolicy":  {"operator"},
	"spec.failurePolicy":  {"maxRestarts", "restartStrategy"},
}

type jobSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Jobs    []replicatedJob `json:"replicatedJobs"`
		Suspend bool            `json:"suspend"`
		Network struct {
			Hostnames *bool `json:"enableDNSHostnames"`
		} `json:"network"`
		FailurePolicy struct {
			RestartStrategy string `json:"restartStrategy"`
		} `json:"failurePolicy"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type replicatedJob struct {
	Name     string                  `json:"name"`
	Group    string                  `json:"groupName"`
	Replicas *int32                  `json:"replicas"`
	Template batchv1.JobTemplateSpec `json:"template"`
}

// setDefaults follows the operator's webhook.
func (s *jobSet) setDefaults() {
	for i := range s.Spec.Jobs {
		job, spec := &s.Spec.Jobs[i], &s.Spec.Jobs[i].Template.Spec
		job.Group, job.Replicas = cmp.Or(job.Group, "default"), cmp.Or(job.Replicas, ptr.To[int32](1))
		spec.CompletionMode = cmp.Or(spec.CompletionMode, ptr.To(batchv1.IndexedCompletion))
		spec.Template.Spec.RestartPolicy = cmp.Or(spec.Template.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	}
}

func planJobSet(s, before *jobSet) (*operator.Plan, error) {
	s.setDefaults()
	if err := s.accepted(); err != nil {
		return nil, err
	}
	if before != nil {
		return s.planUpdate(before)
	}
	plan := &operator.Plan{Finishes: true, Suspended: s.Spec.Suspend}
	if ptr.Deref(s.Spec.Network.Hostnames, true) {
		plan.Objects = append(plan.Objects, operator.HeadlessService(s.Name))
	}
	for i, job := range s.Spec.Jobs {
		path, spec := fmt.Sprintf("spec.replicatedJobs[%d]", i), job.Template.Spec
		for index := range *job.Replicas {
			made := &batchv1.Job{ObjectMeta: job.Template.ObjectMeta, Spec: spec}
			made.Name = s.jobName(job, index)
			plan.Objects = append(plan.Objects, operator.Object{Object: made, Path: path + ".template"})
		}
		// Policies may look for these. The first Job stands for all.
		spec.Template.Labels = labels.Merge(spec.Template.Labels, labels.Set{
			jobSetPrefix + "jobset-name": s.Name, jobSetPrefix + "replicatedjob-name": job.Name, batchv1.JobNameLabel: s.jobName(job, 0),
		})
		parallelism := ptr.Deref(spec.Parallelism, 1)
		plan.PodSets = append(plan.PodSets, operator.PodSet{Template: spec.Template, PodSet: workload.PodSet{
			TemplatePath: path + ".template.spec.template", CountPath: path + ".replicas",
			Count: int(*job.Replicas) * int(max(0, min(parallelism, ptr.Deref(spec.Completions, parallelism)))),
		}})
	}
	return plan, nil
}

func (s *jobSet) jobName(job replicatedJob, index int32) string {
	return fmt.Sprint(s.Name, "-", job.Name, "-", index)
}

func (s *jobSet) accepted() error {
	jobs := 0
	for _, job := range s.Spec.Jobs {
		spec := &job.Template.Spec
		jobs += int(*job.Replicas)
		longestPod := fmt.Sprint(s.jobName(job, *job.Replicas-1), "-", ptr.Deref(spec.Completions, 1)-1, "-abcde")
		switch {
		case *job.Replicas < 1 || ptr.Deref(spec.Parallelism, 1) < 1 || spec.ManagedBy != nil:
			return errors.New("a Job that makes no pods by itself")
		case len(validation.IsDNS1035Label(longestPod)) > 0:
			return errors.New("names that may not fit into those of its pods")
		}
		err := cmp.Or(operator.RejectPrefix(job.Template.ObjectMeta, jobSetPrefix), operator.RejectPrefix(job.Template.ObjectMeta, "kueue.x-k8s.io"),
			operator.RejectPlacementBy(&spec.Template, jobSetPrefix, "job-name", "controller-uid"))
		if err != nil {
			return err
		}
	}
	switch {
	case jobs == 0 || jobs > operator.MaxObjects:
		return fmt.Errorf("a set of %d Jobs", jobs)
	case s.Spec.FailurePolicy.RestartStrategy == "InPlaceRestart":
		return errors.New("restarts in place")
	}
	return nil
}

// planUpdate makes no pod: the Jobs cannot change, and those that have completed do not run again.
func (s *jobSet) planUpdate(old *jobSet) (*operator.Plan, error) {
	old.setDefaults()
	plan := &operator.Plan{PodSets: []operator.PodSet{{}}}
	same := func(a, b replicatedJob) bool { return equality.Semantic.DeepEqual(a, b) }
	switch {
	case slices.EqualFunc(old.Spec.Jobs, s.Spec.Jobs, same) && meta.IsStatusConditionTrue(old.Status.Conditions, "Completed"):
		return plan, nil
	// Some changes pass while it is suspended, and a new size where a feature gate is on.
	case old.Spec.Suspend || s.Spec.Suspend || slices.EqualFunc(old.Spec.Jobs, s.Spec.Jobs, sameButForSize):
		return nil, errors.New("this update of a JobSet")
	}
	plan.Immutable = []string{"spec.replicatedJobs"}
	return plan, nil
}

func sameButForSize(a, b replicatedJob) bool {
	a.Template.Spec.Parallelism, a.Template.Spec.Completions = b.Template.Spec.Parallelism, b.Template.Spec.Completions
	return equality.Semantic.DeepEqual(a, b)
}
