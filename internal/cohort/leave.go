package cohort

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload/stop"
)

const managedLabel = kueue.Group + "/managed"

var pods = corev1.SchemeGroupVersion.WithResource("pods")

// leave takes the steps of joining back, and lets go of all that waits in the namespace. The mark stays for
// another round, which finds what Kueue had yet to see, and for as long as a job runs that could come to wait again.
func (s *survey) leave(ctx context.Context, namespace *corev1.Namespace) (done bool, _ error) {
	if s.foreign(localQueues, namespace.Name, localQueueName) {
		return true, s.markNamespace(ctx, namespace, "")
	}
	queue := s.find(localQueues, namespace.Name, localQueueName)
	open := queue != nil || namespace.Labels[grant.CohortLabel] != "" || namespace.Labels[grant.QueuedLabel] != ""
	if open {
		if err := s.closeQueue(ctx, namespace, queue); err != nil {
			return false, err
		}
	}
	remains, err := s.release(ctx, namespace.Name)
	if err != nil || open || remains {
		return false, err
	}
	return true, s.markNamespace(ctx, namespace, "")
}

func (s *survey) closeQueue(ctx context.Context, namespace *corev1.Namespace, queue *unstructured.Unstructured) error {
	err := s.markNamespace(ctx, namespace, s.ID, grant.CohortLabel)
	if err == nil && queue != nil {
		err = s.drop(ctx, localQueues, queue)
	}
	if err == nil && queue != nil && namespace.DeletionTimestamp == nil {
		err = s.awaitDefault(ctx, namespace.Name, false)
	}
	if err != nil {
		return err
	}
	return s.markNamespace(ctx, namespace, s.ID)
}

// release starts what waits for a default queue that has gone. It reports whether any job is left in that queue.
func (c Cohort) release(ctx context.Context, namespace string) (remains bool, _ error) {
	requests, err := kueue.List(ctx, c.Dynamic, namespace)
	if unlessGone(err) != nil {
		return true, err
	}
	running, err := c.releasePods(ctx, namespace)
	if err != nil {
		return true, err
	}
	for _, request := range requests {
		switch owner := metav1.GetControllerOf(request); {
		case owner == nil || request.Spec.Queue != localQueueName || request.Is("Finished") || running.Has(owner.UID):
		case owner.Kind == "Pod":
			err = errors.Join(err, c.dropWorkload(ctx, request))
		case request.Is("QuotaReserved"):
			remains = true
		default:
			remains, err = true, errors.Join(err, c.releaseJob(ctx, request, owner))
		}
	}
	return remains, err
}

// releasePods takes the pods that wait out of Kueue's hands, and returns those that it has admitted.
func (c Cohort) releasePods(ctx context.Context, namespace string) (running sets.Set[types.UID], _ error) {
	found, err := c.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: managedLabel + "=true," + kueue.QueueLabel + "=" + localQueueName})
	if err != nil {
		return nil, err
	}
	running = sets.New[types.UID]()
	for _, pod := range found.Items {
		gates := slices.DeleteFunc(slices.Clone(pod.Spec.SchedulingGates), func(gate corev1.PodSchedulingGate) bool {
			return gate.Name == kueue.Group+"/admission" || gate.Name == kueue.Group+"/topology"
		})
		if len(gates) == len(pod.Spec.SchedulingGates) {
			running.Insert(pod.UID)
			continue
		}
		// In one step, since Kueue deletes a pod of its own that starts without its leave. The queue's label cannot go in that step.
		err = errors.Join(err, c.patch(ctx, pods, &pod, fields{
			"metadata": fields{
				"resourceVersion": pod.ResourceVersion, "labels": fields{managedLabel: nil},
				"finalizers": slices.DeleteFunc(pod.Finalizers, func(name string) bool { return name == managedLabel }),
			},
			"spec": fields{"schedulingGates": gates},
		}))
	}
	return running, err
}

// switches are where the kinds of jobs have their suspension.
var switches = [][]string{{"spec", "rayClusterConfig", "suspend"}, {"spec", "runPolicy", "suspend"}, {"spec", "suspend"}}

// releaseJob starts a job that waits. One that Berth has stopped stays so, with the record that lets a resume start it.
func (c Cohort) releaseJob(ctx context.Context, request *kueue.Workload, owner *metav1.OwnerReference) error {
	kind, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	job, err := c.Dynamic.Resource(kind).Namespace(request.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		return unlessGone(err)
	}
	i := slices.IndexFunc(switches, func(path []string) bool {
		suspended, _, _ := unstructured.NestedBool(job.Object, path...)
		return suspended
	})
	if job.GetLabels()[kueue.QueueLabel] != "" {
		if i < 0 {
			return nil // Kueue is about to suspend it, and lets the label go only then.
		}
		if record := stop.Of(job); request.StoppedBy() != "" {
			record.Fields, record.Failed = append(record.Fields, stop.Field{Path: switches[i], Was: false, Set: true}), false
			record.Store(job)
		}
		err = c.patch(ctx, kind, job, fields{"metadata": fields{"uid": job.GetUID(), "labels": fields{kueue.QueueLabel: nil}, "annotations": job.GetAnnotations()}})
	}
	if err == nil && i >= 0 && request.Active() {
		change := fields{}
		_ = unstructured.SetNestedField(change, false, switches[i]...) // An empty map is in no path's way.
		err = c.patch(ctx, kind, job, change)
	}
	if err != nil {
		return err
	}
	return c.dropWorkload(ctx, request)
}

// dropWorkload takes the finalizer first, since Kueue stops the owner of a Workload that it sees being deleted.
func (c Cohort) dropWorkload(ctx context.Context, request *kueue.Workload) error {
	kind := request.GroupVersionKind().GroupVersion().WithResource(workloads.Resource)
	if err := c.dropFinalizers(ctx, kind, request); err != nil {
		return err
	}
	return c.drop(ctx, kind, request)
}
