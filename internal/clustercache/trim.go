package clustercache

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

var keptAnnotations = []string{workload.ReleaseAnnotation, stop.Annotation, deploymentutil.RevisionAnnotation, appsv1.DeprecatedTemplateGeneration}

func trimMeta(object metav1.Object) metav1.ObjectMeta {
	keptLabels := []string{kueue.QueueLabel}
	if workload.AppliedBy(object) == "" {
		keptLabels = append(keptLabels, workload.InstanceLabel)
	}
	return metav1.ObjectMeta{
		Name: object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
		Generation: object.GetGeneration(), CreationTimestamp: object.GetCreationTimestamp(), DeletionTimestamp: object.GetDeletionTimestamp(),
		OwnerReferences: object.GetOwnerReferences(), Labels: only(object.GetLabels(), keptLabels), Annotations: only(object.GetAnnotations(), keptAnnotations),
	}
}

func only(all map[string]string, keys []string) (kept map[string]string) {
	for _, key := range keys {
		if value, found := all[key]; found {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// trimBuiltIn keeps what a kind's Status and Stop read, and so no pod template. Of a Deployment's
// earlier ReplicaSets, which outnumber all other workloads, it keeps only the metadata.
func trimBuiltIn(whole runtime.Object) metav1.Object {
	meta := trimMeta(whole.(metav1.Object))
	switch o := whole.(type) {
	case *appsv1.Deployment:
		o.Status.Conditions = nil
		return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: o.Spec.Replicas}, Status: o.Status}
	case *appsv1.ReplicaSet:
		if ptr.Deref(o.Spec.Replicas, 1) == 0 && metav1.GetControllerOfNoCopy(o) != nil {
			meta.Labels, meta.Annotations = nil, nil
			return new(meta)
		}
		return &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas}, Status: o.Status}
	case *appsv1.StatefulSet:
		spec := appsv1.StatefulSetSpec{Replicas: o.Spec.Replicas, UpdateStrategy: o.Spec.UpdateStrategy, MinReadySeconds: o.Spec.MinReadySeconds}
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: spec, Status: o.Status}
	case *appsv1.DaemonSet:
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{NodeSelector: o.Spec.Template.Spec.NodeSelector}}
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{UpdateStrategy: o.Spec.UpdateStrategy, Template: template}, Status: o.Status}
	case *corev1.ReplicationController:
		return &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Replicas: o.Spec.Replicas}, Status: o.Status}
	case *batchv1.CronJob:
		return &batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{Suspend: o.Spec.Suspend}}
	case *batchv1.Job:
		// Operators tell their Jobs apart by labels.
		meta.Labels, o.Spec.Template, o.Spec.Selector = o.Labels, corev1.PodTemplateSpec{}, nil
		return &batchv1.Job{ObjectMeta: meta, Spec: o.Spec, Status: o.Status}
	}
	return whole.(metav1.Object)
}
