package diagnose

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

var workloadKinds = []string{"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"}

// workload is any declared object that has pods, in one shape.
type workload struct {
	declared
	// uid is empty if the object does not exist. creator is what makes its pods.
	uid, creator           types.UID
	generation             int64
	wanted, ready, updated int32
	done                   bool
	// pods are judged. old ones are on their way out, and are only listed.
	pods, old []*corev1.Pod
	// refusal is why its controller could not create a pod, where the status tells.
	refusal string
	// failure is why a Job or a bare pod has failed for good.
	failure  string
	failedAt time.Time
}

func (w *workload) allPods() []*corev1.Pod { return slices.Concat(w.pods, w.old) }

// podSpecPath is where the declared object holds its pod's spec.
func (w *workload) podSpecPath() string {
	switch w.GetKind() {
	case "Pod":
		return "spec"
	case "CronJob":
		return "spec.jobTemplate.spec.template.spec"
	default:
		return "spec.template.spec"
	}
}

func (o *observation) findWorkloads() {
	for _, d := range o.objects {
		if !d.builtIn() || !slices.Contains(workloadKinds, d.GetKind()) || o.refused.Has(d.GetKind()) {
			continue
		}
		w := &workload{declared: d}
		o.fill(w)
		// A hook, or a Job with a time to live, is removed once it is through.
		if w.uid != "" || d.hook == nil && !d.is("Job") {
			o.workloads = append(o.workloads, w)
		}
	}
}

func (o *observation) fill(w *workload) {
	switch w.GetKind() {
	case "Deployment":
		fillFrom(w, o.deployments, o.fillDeployment)
	case "ReplicaSet":
		fillFrom(w, o.replicaSets, o.fillReplicaSet)
	case "StatefulSet":
		fillFrom(w, o.statefulSets, o.fillStatefulSet)
	case "DaemonSet":
		fillFrom(w, o.daemonSets, o.fillDaemonSet)
	case "Job":
		fillFrom(w, o.jobs, o.fillJob)
	case "CronJob":
		fillFrom(w, o.cronJobs, o.fillCronJob)
	case "Pod":
		fillFrom(w, o.pods, fillPod)
	}
}

func fillFrom[T interface {
	comparable
	metav1.Object
}](w *workload, objects []T, fill func(*workload, T)) {
	if live := named(objects, w.namespace, w.GetName()); live != *new(T) {
		w.uid, w.creator, w.generation = live.GetUID(), live.GetUID(), live.GetGeneration()
		fill(w, live)
	}
}

func (o *observation) fillDeployment(w *workload, d *appsv1.Deployment) {
	observed := d.Status.ObservedGeneration >= d.Generation
	for _, set := range ownedBy(o.replicaSets, d) {
		if observed && set.Annotations[revisionAnnotation] == d.Annotations[revisionAnnotation] {
			o.fillReplicaSet(w, set)
		} else {
			w.old = append(w.old, ownedBy(o.pods, set)...)
		}
	}
	w.wanted, w.ready, w.updated = ptr.Deref(d.Spec.Replicas, 1), d.Status.ReadyReplicas, d.Status.UpdatedReplicas
	w.done = observed && w.updated == w.wanted && d.Status.Replicas == w.wanted && d.Status.AvailableReplicas == w.wanted
}

func (o *observation) fillReplicaSet(w *workload, set *appsv1.ReplicaSet) {
	w.creator, w.pods = set.UID, ownedBy(o.pods, set)
	w.wanted, w.ready, w.updated = ptr.Deref(set.Spec.Replicas, 1), set.Status.ReadyReplicas, set.Status.Replicas
	w.done = w.ready >= w.wanted
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Reason == "FailedCreate" {
			w.refusal = condition.Message
		}
	}
}

// fillStatefulSet judges pods of earlier revisions too: one that is not ready holds up its own replacement.
func (o *observation) fillStatefulSet(w *workload, set *appsv1.StatefulSet) {
	w.pods = ownedBy(o.pods, set)
	w.wanted, w.ready, w.updated = ptr.Deref(set.Spec.Replicas, 1), set.Status.ReadyReplicas, set.Status.UpdatedReplicas
	held := int32(0)
	if strategy := set.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		held = w.wanted
	} else if strategy.RollingUpdate != nil {
		held = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	w.done = set.Status.ObservedGeneration >= set.Generation && w.ready == w.wanted && w.updated >= w.wanted-held
}

func (o *observation) fillDaemonSet(w *workload, set *appsv1.DaemonSet) {
	onDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	for _, pod := range ownedBy(o.pods, set) {
		if onDelete || pod.Labels["pod-template-generation"] == set.Annotations[appsv1.DeprecatedTemplateGeneration] {
			w.pods = append(w.pods, pod)
		} else {
			w.old = append(w.old, pod)
		}
	}
	w.wanted, w.ready, w.updated = set.Status.DesiredNumberScheduled, set.Status.NumberReady, set.Status.UpdatedNumberScheduled
	w.done = set.Status.ObservedGeneration >= set.Generation && w.ready >= w.wanted && (onDelete || w.updated >= w.wanted)
}

func (o *observation) fillJob(w *workload, job *batchv1.Job) {
	w.creator, w.pods = job.UID, ownedBy(o.pods, job)
	w.wanted, w.ready, w.updated = ptr.Deref(job.Spec.Completions, 1), job.Status.Succeeded, job.Status.Succeeded+job.Status.Active
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete, condition.Type == batchv1.JobSuspended:
			// Attempts that failed on the way no longer matter.
			w.done, w.pods, w.old = true, nil, ownedBy(o.pods, job)
		case condition.Type == batchv1.JobFailed:
			w.failure, w.failedAt = condition.Message, condition.LastTransitionTime.Time
		}
	}
}

// fillCronJob takes its latest run. Nothing waits for that, so it is always done.
func (o *observation) fillCronJob(w *workload, cron *batchv1.CronJob) {
	if jobs := ownedBy(o.jobs, cron); len(jobs) > 0 {
		o.fillJob(w, slices.MaxFunc(jobs, func(a, b *batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	}
	w.done = true
}

func fillPod(w *workload, pod *corev1.Pod) {
	w.pods, w.wanted, w.updated = []*corev1.Pod{pod}, 1, 1
	w.done = pod.Status.Phase == corev1.PodSucceeded || w.hook == nil && podutil.IsPodReady(pod)
	if w.done {
		w.ready = 1
	}
	if pod.Status.Phase == corev1.PodFailed {
		w.failure, w.failedAt = "the pod ended and is not restarted", pod.CreationTimestamp.Time
	}
}
