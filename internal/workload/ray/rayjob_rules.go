package ray

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	shutdownPath = "spec.shutdownAfterJobFinishes"
	deletionPath = "spec.deletionStrategy"
)

// deletionStrategy says what goes once a job has ended: by its outcome, or by rules.
type deletionStrategy struct {
	OnSuccess *deletionRule  `json:"onSuccess"`
	OnFailure *deletionRule  `json:"onFailure"`
	Rules     []deletionRule `json:"deletionRules"`
}

type deletionRule struct {
	Policy    string `json:"policy"`
	Condition struct {
		JobStatus string `json:"jobStatus"`
		TTL       int32  `json:"ttlSeconds"`
	} `json:"condition"`
}

// frees reports whether the head or the workers are deleted soon after the job has succeeded.
func (j *rayJob) frees(head bool) bool {
	deletes := func(policy string, after int32) bool {
		return after < helmTimeout && (policy == "DeleteCluster" || policy == "DeleteSelf" || policy == "DeleteWorkers" && !head)
	}
	switch strategy := j.Spec.Deletion; {
	case j.mode() == "InteractiveMode":
		return false
	case strategy == nil:
		return j.Spec.Shutdown && j.Spec.TTL < helmTimeout
	case strategy.OnSuccess != nil:
		return deletes(strategy.OnSuccess.Policy, j.Spec.TTL)
	}
	return slices.ContainsFunc(j.Spec.Deletion.Rules, func(rule deletionRule) bool {
		return rule.Condition.JobStatus == "SUCCEEDED" && deletes(rule.Policy, rule.Condition.TTL)
	})
}

func (j *rayJob) validate(w *workload.Workload) {
	spec := &j.Spec
	v := validate(w, spec.Cluster, jobClusterPath, maxClusterName-len(generatedSuffix))
	if spec.Cluster != nil && !j.selects() {
		v.owned()
	}
	v.Refuse(spec.Cluster == nil && !j.selects(), jobClusterPath, cause.FieldRequired, "")
	v.Refuse(spec.Suspend && !spec.Shutdown && w.Queue == "", "spec.suspend", cause.FieldNeeds, shutdownPath)
	v.Refuse(spec.TTL > 0 && !spec.Shutdown, "spec.ttlSecondsAfterFinished", cause.FieldNeeds, shutdownPath)
	v.Refuse(spec.TTL < 0, "spec.ttlSecondsAfterFinished", cause.FieldAtLeast, 0)
	v.Refuse(spec.Deadline != nil && *spec.Deadline < 1, "spec.activeDeadlineSeconds", cause.FieldAtLeast, 1)
	v.Refuse(spec.BackoffLimit < 0, "spec.backoffLimit", cause.FieldAtLeast, 0)
	v.Refuse(yaml.Unmarshal([]byte(spec.RuntimeEnv), new(map[string]any)) != nil, "spec.runtimeEnvYAML", cause.FieldNotYAML, "")
	j.validateSubmission(v.Validation)
	j.validateDeletion(v.Validation)
}

func (j *rayJob) validateSubmission(v operator.Validation) {
	const mode = "spec.submissionMode"
	spec := &j.Spec
	if j.selects() {
		v.Refuse(spec.Selector[rayClusterLabel] == "", selectorPath, cause.FieldRequired, "")
		v.Refuse(spec.Suspend, "spec.suspend", cause.FieldExcludes, "spec.clusterSelector")
		v.Refuse(spec.BackoffLimit > 0, "spec.backoffLimit", cause.FieldExcludes, "spec.clusterSelector")
	}
	switch j.mode() {
	case byJob:
		v.Refuse(spec.Submitter != nil && len(spec.Submitter.Spec.Containers) == 0, submitterPath+".spec.containers", cause.FieldRequired, "")
	case "InteractiveMode":
		v.Refuse(spec.BackoffLimit > 0, "spec.backoffLimit", cause.FieldExcludes, mode)
	case bySidecar:
		v.Refuse(j.selects(), "spec.clusterSelector", cause.FieldExcludes, mode)
		v.Refuse(spec.Submitter != nil, submitterPath, cause.FieldExcludes, mode)
		v.Refuse(spec.SubmitterConfig != nil, "spec.submitterConfig", cause.FieldExcludes, mode)
		if spec.Cluster != nil {
			policy := spec.Cluster.Head.Template.Spec.RestartPolicy
			v.Refuse(policy != "" && policy != corev1.RestartPolicyNever, jobClusterPath+".headGroupSpec.template.spec.restartPolicy", cause.FieldMustBe, corev1.RestartPolicyNever)
		}
	}
}

// validateDeletion leaves to the CustomResourceDefinition what that checks by itself.
func (j *rayJob) validateDeletion(v operator.Validation) {
	strategy := j.Spec.Deletion
	if strategy == nil {
		return
	}
	policy := func(rule *deletionRule, path string) {
		if rule == nil {
			return
		}
		v.Refuse(j.selects() && (rule.Policy == "DeleteCluster" || rule.Policy == "DeleteWorkers"), path+".policy", cause.FieldExcludes, "spec.clusterSelector")
		v.Refuse(rule.Policy == "DeleteWorkers" && j.Spec.Cluster != nil && j.Spec.Cluster.autoscaled(), path+".policy", cause.FieldExcludes, jobClusterPath+".enableInTreeAutoscaling")
		v.Refuse(rule.Policy == "DeleteNone" && j.Spec.Shutdown, path+".policy", cause.FieldExcludes, shutdownPath)
	}
	policy(strategy.OnSuccess, deletionPath+".onSuccess")
	policy(strategy.OnFailure, deletionPath+".onFailure")
	for i := range strategy.Rules {
		policy(&strategy.Rules[i], fmt.Sprintf("%s.deletionRules[%d]", deletionPath, i))
	}
	v.Refuse(len(strategy.Rules) > 0 && j.Spec.Shutdown, deletionPath+".deletionRules", cause.FieldExcludes, shutdownPath)
}
