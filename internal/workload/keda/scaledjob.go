// Package keda is the model of KEDA's ScaledJob, and knows how KEDA reads its annotations.
package keda

import (
	"cmp"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/batch"
)

const (
	// Group is KEDA's API group.
	Group = "keda.sh"
	// Paused is the annotation that keeps KEDA from acting on an object.
	Paused = "autoscaling.keda.sh/paused"
	// PausedReplicas holds a ScaledObject's target at a number of replicas.
	PausedReplicas = Paused + "-replicas"
	// StoppedBy names the release whose stop has paused a ScaledObject that is not its own. Its next deployment ends the pause.
	StoppedBy = "berth.sh/stopped"
	// DefaultMaximum holds for an object without maxReplicaCount.
	DefaultMaximum = 100
	// JobsPath is the number of Jobs that a ScaledJob keeps running, whatever its triggers say.
	JobsPath = "spec.minReplicaCount"

	nameLabel = "scaledjob.keda.sh/name"
)

// ScaledJob is played with its minimum of Jobs. One that ends is replaced, so their pods count as lasting.
var ScaledJob = &workload.Kind{
	GroupVersionKind: schema.GroupVersionKind{Group: Group, Version: "v1alpha1", Kind: "ScaledJob"}, Resource: "scaledjobs",
	Makes: []schema.GroupKind{batch.Job.GroupKind()}, PodLabel: nameLabel, PodSets: podSets, Model: model,
	Stop: []workload.Setting{{Path: "metadata.annotations", Key: Paused, Value: "true"}},
}

// IsSet reads a switch among an object's annotations. KEDA takes any text that does not spell false for true.
func IsSet(object *unstructured.Unstructured, annotation string) bool {
	text, found := object.GetAnnotations()[annotation]
	on, err := strconv.ParseBool(text)
	return found && (on || err != nil)
}

// Number is an integer of an object's spec, or else the default.
func Number(object *unstructured.Unstructured, otherwise int, path ...string) int {
	if n, found, _ := unstructured.NestedInt64(object.Object, append([]string{"spec"}, path...)...); found {
		return int(n)
	}
	return otherwise
}

func podSets(object *unstructured.Unstructured) []workload.PodSet {
	jobs, each := Number(object, 0, "minReplicaCount"), Number(object, 1, "jobTargetRef", "parallelism")
	jobs, each = min(jobs, Number(object, jobs, "maxReplicaCount")), min(each, Number(object, each, "jobTargetRef", "completions"))
	return []workload.PodSet{{TemplatePath: "spec.jobTargetRef.template", CountPath: JobsPath, Count: max(jobs, 0) * max(each, 0)}}
}

type scaledJob struct {
	Spec struct {
		Job     batchv1.JobSpec `json:"jobTargetRef"`
		Rollout struct {
			Strategy string `json:"strategy"`
		} `json:"rollout"`
		// RolloutStrategy is the earlier name of Rollout.Strategy.
		RolloutStrategy string `json:"rolloutStrategy"`
	} `json:"spec"`
}

type jobs struct{ *workload.Replicas }

func model(w *workload.Workload) {
	spec := workload.As[scaledJob](w, w.Object).Spec
	template := &spec.Job.Template
	template.Spec.RestartPolicy = cmp.Or(template.Spec.RestartPolicy, corev1.RestartPolicyOnFailure)
	own := labels.Set{nameLabel: w.Name}
	set := w.Add(podSets(w.Object)[0], template, own)
	if set.Controller = (jobs{set}); IsSet(w.Object, Paused) {
		set.Hold(nil)
		return
	}
	replaces := w.Before != nil && cmp.Or(spec.RolloutStrategy, spec.Rollout.Strategy) != "gradual" && !equality.Semantic.DeepEqual(w.Before.Object["spec"], w.Object.Object["spec"])
	for _, existing := range w.AdoptablePods(workload.Matching(labels.SelectorFromValidatedSet(own), w.List(workload.PodKind))) {
		if replaces {
			w.Delete(workload.PodKind, existing.Name)
		} else {
			set.Current.Adopt(existing)
		}
	}
}

// Sync removes no pod: a Job beyond the minimum runs to its end.
func (j jobs) Sync()      { j.Current.Scale(max(j.Count, len(j.Current.Pods))) }
func (j jobs) Done() bool { return j.Current.Count(workload.Ready) >= j.Count }
