// Package jobset is the model of the JobSet operator, version 0.12, with its default feature gates.
package jobset

import (
	"cmp"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

const (
	jobSetPrefix = "jobset.sigs.k8s.io/"
	nameLabel    = jobSetPrefix + "jobset-name"
	// exclusiveJobs holds a topology key. With bySelector, the nodes are labelled for each Job instead.
	exclusiveJobs = "alpha." + jobSetPrefix + "exclusive-topology"
	bySelector    = "alpha." + jobSetPrefix + "node-selector"
)

var jobKind = batchv1.SchemeGroupVersion.WithKind("Job")

// JobSet runs several Jobs as one.
var JobSet = live(operator.Kind[jobSet](workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"},
	Resource:         "jobsets", PodLabel: nameLabel, Finishes: true, Makes: []schema.GroupKind{jobKind.GroupKind()},
	Progress: []string{"status.terminalState"}, Default: nameFailureRules,
	Names: cause.Paths("spec",
		"managedBy", "network.subdomain", "startupPolicy.startupPolicyOrder", "coordinator.replicatedJob", "volumeClaimPolicies.retentionPolicy",
		"replicatedJobs.name", "replicatedJobs.groupName", "replicatedJobs.dependsOn", "successPolicy.operator", "successPolicy.targetReplicatedJobs",
		"failurePolicy.restartStrategy", "failurePolicy.rules.name", "failurePolicy.rules.action",
		"failurePolicy.rules.onJobFailureReasons", "failurePolicy.rules.targetReplicatedJobs",
	),
}, operator.Understood{
	"spec": {
		"replicatedJobs", "network", "successPolicy", "failurePolicy", "startupPolicy", "suspend", "coordinator", "managedBy",
		"ttlSecondsAfterFinished", "volumeClaimPolicies",
	},
	"spec.replicatedJobs": {"name", "groupName", "replicas", "template", "dependsOn"},
}))

type jobSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Jobs      []replicatedJob `json:"replicatedJobs"`
		Suspend   bool            `json:"suspend"`
		ManagedBy string          `json:"managedBy"`
		Network   struct {
			Hostnames *bool  `json:"enableDNSHostnames"`
			Subdomain string `json:"subdomain"`
		} `json:"network"`
		Startup struct {
			Order string `json:"startupPolicyOrder"`
		} `json:"startupPolicy"`
		Success struct {
			Operator string   `json:"operator"`
			Targets  []string `json:"targetReplicatedJobs"`
		} `json:"successPolicy"`
		Failure struct {
			RestartStrategy string        `json:"restartStrategy"`
			Rules           []failureRule `json:"rules"`
		} `json:"failurePolicy"`
		Coordinator *struct {
			Job      string `json:"replicatedJob"`
			JobIndex int    `json:"jobIndex"`
			PodIndex int    `json:"podIndex"`
		} `json:"coordinator"`
		Volumes []volumePolicy `json:"volumeClaimPolicies"`
	} `json:"spec"`
	Status struct {
		TerminalState string `json:"terminalState"`
	} `json:"status"`
}

type replicatedJob struct {
	Name      string                  `json:"name"`
	Group     string                  `json:"groupName"`
	Replicas  *int32                  `json:"replicas"`
	Template  batchv1.JobTemplateSpec `json:"template"`
	DependsOn []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"dependsOn"`
}

type failureRule struct {
	Name    string   `json:"name"`
	Action  string   `json:"action"`
	Reasons []string `json:"onJobFailureReasons"`
	Targets []string `json:"targetReplicatedJobs"`
}

type volumePolicy struct {
	Templates []corev1.PersistentVolumeClaim `json:"templates"`
	Retention struct {
		WhenDeleted string `json:"whenDeleted"`
	} `json:"retentionPolicy"`
}

// nameFailureRules is for a new JobSet, since the webhook sees no update.
func nameFailureRules(manifest map[string]any, update bool) {
	if update {
		return
	}
	stated, _, _ := unstructured.NestedFieldNoCopy(manifest, "spec", "failurePolicy", "rules")
	rules, _ := stated.([]any)
	for i, rule := range rules {
		if rule, isMap := rule.(map[string]any); isMap && (rule["name"] == nil || rule["name"] == "") {
			rule["name"] = fmt.Sprint("failurePolicyRule", i)
		}
	}
}

// SetDefaults also replaces a count of 0, which the webhook drops.
func (s *jobSet) SetDefaults() {
	for i := range s.Spec.Jobs {
		job, spec := &s.Spec.Jobs[i], &s.Spec.Jobs[i].Template.Spec
		job.Group, job.Replicas = cmp.Or(job.Group, "default"), new(cmp.Or(ptr.Deref(job.Replicas, 1), 1))
		operator.SetPodDefaults(&spec.Template)
		spec.CompletionMode = cmp.Or(spec.CompletionMode, ptr.To(batchv1.IndexedCompletion))
		spec.Template.Spec.RestartPolicy = cmp.Or(spec.Template.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	}
}

func jobPath(index int) string { return fmt.Sprintf("spec.replicatedJobs[%d]", index) }

func (s *jobSet) jobName(job replicatedJob, index int) string {
	return fmt.Sprint(s.Name, "-", job.Name, "-", index)
}

func (j replicatedJob) jobs() int { return int(max(0, *j.Replicas)) }

func (j replicatedJob) indexed() bool {
	return *j.Template.Spec.CompletionMode == batchv1.IndexedCompletion
}

// completions is how many pods of one Job have to succeed, and atOnce how many of them run side by side.
func (j replicatedJob) completions() int {
	return int(max(0, ptr.Deref(j.Template.Spec.Completions, ptr.Deref(j.Template.Spec.Parallelism, 1))))
}

func (j replicatedJob) atOnce() int {
	return min(int(max(0, ptr.Deref(j.Template.Spec.Parallelism, 1))), j.completions())
}

func (s *jobSet) PodSets() (sets []workload.PodSet) {
	for i, job := range s.Spec.Jobs {
		parallelism := jobPath(i) + ".template.spec.parallelism"
		set := workload.PodSet{TemplatePath: jobPath(i) + ".template.spec.template", CountPath: jobPath(i) + ".replicas", Count: job.jobs() * job.atOnce()}
		if job.atOnce() > 1 && job.jobs() == 1 {
			set.CountPath = parallelism
		}
		if job.atOnce() > 1 && job.indexed() {
			set.GroupPath = parallelism
		}
		sets = append(sets, set)
	}
	return sets
}

func (s *jobSet) Play(w *workload.Workload, before *jobSet) {
	if before == nil {
		s.validate(w)
	} else {
		s.validateUpdate(w, before)
	}
	switch {
	case operator.Refused(w) || s.Status.TerminalState == "Completed":
	case s.Status.TerminalState == "Failed":
		w.Warn(cause.OperatorJobFailed)
	case !operator.HandedOver(w, s.Spec.ManagedBy, jobSetPrefix+"jobset-controller") && s.modelled(w):
		s.start(w)
	}
}

func (s *jobSet) start(w *workload.Workload) {
	newRun(w, s)
	if w.Queued = w.Queue != ""; w.Queued || !s.Spec.Suspend {
		return
	}
	for _, set := range w.Sets {
		for _, p := range set.Pods() {
			p.Delete()
		}
	}
	w.Suspend(new(w.Gap(cause.Pods, cause.Suspended, "")))
	w.Warn(cause.OperatorSuspended, "spec.suspend")
}
