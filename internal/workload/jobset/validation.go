package jobset

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

var (
	ruleName       = regexp.MustCompile(`^[A-Za-z]([\w,:]{0,126}\w)?$`)
	failureReasons = []string{
		batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonFailedIndexes,
		batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonPodFailurePolicy,
	}
)

// indexOf is negative for a name that no replicated job has.
func (s *jobSet) indexOf(name string) int {
	return slices.IndexFunc(s.Spec.Jobs, func(job replicatedJob) bool { return job.Name == name })
}

// validate is the webhook's answer to a new JobSet.
func (s *jobSet) validate(w *workload.Workload) {
	v := operator.Validate(w, cause.ByWebhook)
	if s.Spec.Network.Subdomain != "" {
		v.Label("spec.network.subdomain", s.Spec.Network.Subdomain)
	}
	for i, job := range s.Spec.Jobs {
		s.validateJob(v, i, job)
		key, selected := s.exclusive(job)
		// Without an index, no pod counts as the leader that the others wait for.
		operator.Validate(w, cause.ByController).Refuse(key != "" && !selected && !job.indexed(), jobPath(i)+".template.spec.completionMode", cause.FieldMustBe, batchv1.IndexedCompletion)
	}
	s.validateTargets(v, "spec.successPolicy", s.Spec.Success.Targets)
	s.validateFailureRules(v)
	s.validateCoordinator(v)
	s.validateVolumes(w, v)
}

func (s *jobSet) validateJob(v operator.Validation, index int, job replicatedJob) {
	path, longest := jobPath(index), s.jobName(job, job.jobs()-1)
	if job.indexed() && job.Template.Spec.Completions != nil {
		longest += fmt.Sprint("-", job.completions()-1, generatedSuffix)
	}
	if len(validation.IsDNS1035Label(job.Name)) > 0 {
		v.Label(path+".name", longest)
	} else {
		v.Label("metadata.name", longest)
	}
	v.Label(path+".groupName", job.Group)
	for i, dependency := range job.DependsOn {
		earlier := s.indexOf(dependency.Name)
		v.Refuse(earlier < 0 || earlier >= index, fmt.Sprintf("%s.dependsOn[%d].name", path, i), cause.FieldNamesNothing, dependency.Name)
	}
}

func (s *jobSet) validateTargets(v operator.Validation, path string, targets []string) {
	for i, target := range targets {
		v.Refuse(s.indexOf(target) < 0, fmt.Sprintf("%s.targetReplicatedJobs[%d]", path, i), cause.FieldNamesNothing, target)
	}
}

func (s *jobSet) validateFailureRules(v operator.Validation) {
	named := map[string]bool{}
	for i, rule := range s.Spec.Failure.Rules {
		path := fmt.Sprintf("spec.failurePolicy.rules[%d]", i)
		v.Refuse(named[rule.Name], path+".name", cause.FieldRepeats, rule.Name)
		v.Refuse(!ruleName.MatchString(rule.Name), path+".name", cause.FieldMatches, ruleName)
		named[rule.Name] = true
		s.validateTargets(v, path, rule.Targets)
		for n, reason := range rule.Reasons {
			v.Refuse(!slices.Contains(failureReasons, reason), fmt.Sprintf("%s.onJobFailureReasons[%d]", path, n), cause.FieldNamesNothing, reason)
		}
	}
}

func (s *jobSet) validateCoordinator(v operator.Validation) {
	const path = "spec.coordinator"
	c := s.Spec.Coordinator
	if c == nil {
		return
	}
	index := s.indexOf(c.Job)
	if v.Refuse(index < 0, path+".replicatedJob", cause.FieldNamesNothing, c.Job); index < 0 {
		return
	}
	job := s.Spec.Jobs[index]
	v.Refuse(!job.indexed(), jobPath(index)+".template.spec.completionMode", cause.FieldMustBe, batchv1.IndexedCompletion)
	v.Refuse(job.Template.Spec.Completions == nil, path, cause.FieldNeeds, jobPath(index)+".template.spec.completions")
	v.Refuse(c.JobIndex >= job.jobs(), path+".jobIndex", cause.FieldAtMost, job.jobs()-1)
	v.Refuse(c.PodIndex >= job.completions(), path+".podIndex", cause.FieldAtMost, job.completions()-1)
	// The coordinator's address becomes a label.
	address := fmt.Sprint(s.jobName(job, c.JobIndex), "-", c.PodIndex, ".", cmp.Or(s.Spec.Network.Subdomain, s.Name))
	v.Refuse(len(address) > validation.LabelValueMaxLength, "metadata.name", cause.FieldMakesBadName, address)
}

func (s *jobSet) validateVolumes(w *workload.Workload, v operator.Validation) {
	for i, policy := range s.Spec.Volumes {
		path := fmt.Sprintf("spec.volumeClaimPolicies[%d]", i)
		for n, template := range policy.Templates {
			field, claim := fmt.Sprintf("%s.templates[%d].metadata.name", path, n), s.claimName(template.Name)
			v.Refuse(len(claim) > validation.LabelValueMaxLength, field, cause.FieldMakesBadName, claim)
			v.Refuse(!slices.ContainsFunc(s.Spec.Jobs, func(job replicatedJob) bool { return job.mounts(template.Name) }), field, cause.FieldNeedsMount, template.Name)
			v.Refuse(slices.ContainsFunc(s.Spec.Jobs, func(job replicatedJob) bool { return job.hasVolume(template.Name) }), field, cause.FieldRepeats, template.Name)
			existing, _ := w.Get(workload.ClaimKind, claim)
			v.Refuse(existing != nil && policy.Retention.WhenDeleted != "Retain", path+".retentionPolicy.whenDeleted", cause.FieldMustBe, "Retain")
		}
	}
}

// validateUpdate lets a JobSet that is or was suspended change only how its pods are marked and placed.
// The definition keeps its policies from changing.
func (s *jobSet) validateUpdate(w *workload.Workload, before *jobSet) {
	v, jobs := operator.Validate(w, cause.ByWebhook), slices.Clone(s.Spec.Jobs)
	for i := range min(len(jobs), len(before.Spec.Jobs)) {
		is, was := &jobs[i].Template.Spec.Template, &before.Spec.Jobs[i].Template.Spec.Template
		if s.Spec.Suspend || before.Spec.Suspend || w.Queue != "" && addsNothing(is, was) {
			is.Labels, is.Annotations = was.Labels, was.Annotations
			is.Spec.NodeSelector, is.Spec.Tolerations, is.Spec.SchedulingGates = was.Spec.NodeSelector, was.Spec.Tolerations, was.Spec.SchedulingGates
		}
	}
	v.Immutable("spec.replicatedJobs", before.Spec.Jobs, jobs)
	v.Immutable("spec.managedBy", before.Spec.ManagedBy, s.Spec.ManagedBy)
}

// addsNothing is true of a template that lacks at most what Kueue has added to the live one. A rehearsal without the definition loses that.
func addsNothing(is, was *corev1.PodTemplateSpec) bool {
	within := func(part, whole labels.Set) bool { return labels.Equals(labels.Merge(whole, part), whole) }
	return within(is.Labels, was.Labels) && within(is.Annotations, was.Annotations) && within(is.Spec.NodeSelector, was.Spec.NodeSelector) &&
		len(is.Spec.Tolerations) <= len(was.Spec.Tolerations) && len(is.Spec.SchedulingGates) <= len(was.Spec.SchedulingGates)
}

// modelled is false, with a gap, of a JobSet that needs a feature gate, or whose Jobs are left to another controller.
func (s *jobSet) modelled(w *workload.Workload) bool {
	restartsOne := func(rule failureRule) bool {
		return rule.Action == "RestartJob" || strings.HasPrefix(rule.Action, "RestartJobAnd")
	}
	handedOver := func(job replicatedJob) bool {
		managedBy := job.Template.Spec.ManagedBy
		return managedBy != nil && *managedBy != batchv1.JobControllerName || w.Queue == "" && job.Template.Labels["kueue.x-k8s.io/queue-name"] != ""
	}
	switch {
	case s.Spec.Failure.RestartStrategy == "InPlaceRestart" || slices.ContainsFunc(s.Spec.Failure.Rules, restartsOne):
		operator.BeyondModel(w, "restarts that need a feature gate")
	case slices.ContainsFunc(s.Spec.Jobs, handedOver):
		operator.BeyondModel(w, "a Job with a queue or a controller of its own")
	case slices.ContainsFunc(s.Spec.Jobs, func(job replicatedJob) bool { return job.atOnce() == 0 && job.completions() > 0 }):
		operator.BeyondModel(w, "a Job whose parallelism is 0")
	default:
		return true
	}
	return false
}
