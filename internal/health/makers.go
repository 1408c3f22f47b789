package health

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/workload"
)

// These are how long a controller may take to make a pod that is due. A Job waits up to six minutes after a failure.
const (
	controllerTime = 4 * time.Second
	operatorTime   = time.Minute
	jobBackoffTime = 7 * time.Minute
)

// maker is an object whose controller makes pods.
type maker struct {
	clustercache.Object
	workload.Status
}

// makers are the workloads that an operator has made of an object, and then the object. A ReplicaSet is judged through its Deployment.
func (f family) makers(object clustercache.Object, status workload.Status, below []clustercache.Object) (makers []maker) {
	for _, part := range below {
		kind := modelOf(part)
		if kind == nil || kind.Status == nil || part.GetDeletionTimestamp() != nil || !clustercache.IsCustom(object.From.Kind) {
			continue
		}
		switch part.Object.(type) {
		case *corev1.Pod, *appsv1.ReplicaSet:
		default:
			if status := kind.Status(part.Object, f.live); status.Failure == "" {
				makers = append(makers, maker{part, status})
			}
		}
	}
	return append(makers, maker{object, status})
}

// lacks is how many pods a maker has yet to create, and how long that may take.
func (f family) lacks(m maker) (pods int, patience time.Duration) {
	wanted, patience := int(m.Wanted), operatorTime
	present := slices.DeleteFunc(f.live.Descendants(m.Object), hasFailed)
	switch object := m.Object.Object.(type) {
	case *corev1.Pod, *appsv1.Deployment, *appsv1.ReplicaSet, *batchv1.CronJob:
		return 0, 0 // These tell of a refusal, or make no pods themselves.
	case *appsv1.StatefulSet:
		patience = controllerTime + time.Duration(object.Spec.MinReadySeconds)*time.Second
	case *appsv1.DaemonSet, *corev1.ReplicationController:
		patience = controllerTime
	case *batchv1.Job:
		if ptr.Deref(object.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
			return 0, 0
		}
		parallelism, succeeded := int(ptr.Deref(object.Spec.Parallelism, 1)), max(int(object.Status.Succeeded), len(present)-len(active(present)))
		wanted, present = min(parallelism, int(ptr.Deref(object.Spec.Completions, int32(parallelism)))-succeeded), active(present)
		if patience = controllerTime; object.Status.Failed > 0 || slices.ContainsFunc(m.Pods, hasFailed) {
			patience = jobBackoffTime
		}
	}
	if m.Suspended || m.Completed || m.Running {
		return 0, 0
	}
	return wanted - len(present), patience
}
