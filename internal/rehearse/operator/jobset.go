package operator

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const jobSetPrefix = "jobset.sigs.k8s.io/"

var jobSetFields = understood{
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

// readJobSet applies the defaults of the operator's webhook.
func readJobSet(object *unstructured.Unstructured) (*jobSet, error) {
	s, err := snapshot.As[jobSet](object)
	if err != nil {
		return nil, err
	}
	for i := range s.Spec.Jobs {
		job, spec := &s.Spec.Jobs[i], &s.Spec.Jobs[i].Template.Spec
		job.Group, job.Replicas = cmp.Or(job.Group, "default"), cmp.Or(job.Replicas, ptr.To[int32](1))
		spec.CompletionMode = cmp.Or(spec.CompletionMode, ptr.To(batchv1.IndexedCompletion))
		spec.Template.Spec.RestartPolicy = cmp.Or(spec.Template.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	}
	return s, nil
}

func planJobSet(object, before *unstructured.Unstructured) (*Plan, error) {
	s, err := readJobSet(object)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(jobSetFields.covers("spec", object.Object["spec"]), s.accepted()); err != nil {
		return nil, err
	}
	if before != nil {
		return s.planUpdate(before)
	}
	plan := &Plan{Finishes: true, Suspended: s.Spec.Suspend}
	if ptr.Deref(s.Spec.Network.Hostnames, true) {
		plan.Objects = append(plan.Objects, headlessService(s.Name))
	}
	for i, job := range s.Spec.Jobs {
		path, spec := fmt.Sprintf("spec.replicatedJobs[%d]", i), job.Template.Spec
		for index := range *job.Replicas {
			made := &batchv1.Job{ObjectMeta: job.Template.ObjectMeta, Spec: spec}
			made.Name = s.jobName(job, index)
			plan.Objects = append(plan.Objects, Object{made, "Job", path + ".template"})
		}
		// Policies may look for these. The first Job stands for all.
		spec.Template.Labels = labels.Merge(spec.Template.Labels, labels.Set{
			jobSetPrefix + "jobset-name": s.Name, jobSetPrefix + "replicatedjob-name": job.Name, batchv1.JobNameLabel: s.jobName(job, 0),
		})
		parallelism := ptr.Deref(spec.Parallelism, 1)
		plan.PodSets = append(plan.PodSets, PodSet{
			Template: spec.Template, TemplatePath: path + ".template.spec.template", CountPath: path + ".replicas",
			Count: int(*job.Replicas) * int(max(0, min(parallelism, ptr.Deref(spec.Completions, parallelism)))),
		})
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
			return noModelOf("a Job that makes no pods by itself")
		case len(validation.IsDNS1035Label(longestPod)) > 0:
			return noModelOf("names that may not fit into those of its pods")
		}
		err := cmp.Or(unmarked(job.Template.ObjectMeta, jobSetPrefix), unmarked(job.Template.ObjectMeta, snapshot.KueueGroup),
			placedWithout(&spec.Template, jobSetPrefix, "job-name", "controller-uid"))
		if err != nil {
			return err
		}
	}
	switch {
	case jobs == 0 || jobs > maxObjects:
		return noModelOf("a set of %d Jobs", jobs)
	case s.Spec.FailurePolicy.RestartStrategy == "InPlaceRestart":
		return noModelOf("restarts in place")
	}
	return nil
}

// planUpdate makes no pod: the Jobs cannot change, and those that have completed do not run again.
func (s *jobSet) planUpdate(before *unstructured.Unstructured) (*Plan, error) {
	old, err := readJobSet(before)
	if err != nil {
		return nil, err
	}
	plan := &Plan{PodSets: []PodSet{{}}}
	same := func(a, b replicatedJob) bool { return equality.Semantic.DeepEqual(a, b) }
	switch {
	case slices.EqualFunc(old.Spec.Jobs, s.Spec.Jobs, same) && meta.IsStatusConditionTrue(old.Status.Conditions, "Completed"):
		return plan, nil
	// Some changes pass while it is suspended, and a new size where a feature gate is on.
	case old.Spec.Suspend || s.Spec.Suspend || slices.EqualFunc(old.Spec.Jobs, s.Spec.Jobs, sameButForSize):
		return nil, noModelOf("this update of a JobSet")
	}
	plan.Refusal = &report.Finding{
		Code: "upgrade/immutable-field", Severity: report.Error, Fields: []string{"spec.replicatedJobs"},
		Message: fmt.Sprintf("the upgrade changes spec.replicatedJobs of JobSet %s, which cannot change once it exists", s.Name),
		Help:    "give the JobSet a new name, or delete it first, which ends its Jobs",
	}
	return plan, nil
}

func sameButForSize(a, b replicatedJob) bool {
	a.Template.Spec.Parallelism, a.Template.Spec.Completions = b.Template.Spec.Parallelism, b.Template.Spec.Completions
	return equality.Semantic.DeepEqual(a, b)
}
