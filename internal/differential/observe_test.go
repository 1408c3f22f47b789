package differential

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// outcome is what really happened, read from Helm's answer and the cluster's own words.
type outcome struct {
	runs             bool
	stages, evidence []string
	// queue is what the release's queue did, if it has one.
	queue string
	// overshot says that the pods run only because the cluster let them past the quota.
	overshot bool
	// denied says that an operator's webhook refused the release.
	denied bool
}

func (o outcome) String() string {
	text := "run"
	if !o.runs {
		text = "fail in " + strings.Join(o.stages, " and ")
	}
	if o.queue != "" {
		text += " (" + o.queue + ")"
	}
	return text
}

// wordings tell a refusal's stage. The first that matches counts.
var wordings = []struct {
	stage   string
	pattern *regexp.Regexp
}{
	{"quota", regexp.MustCompile(`exceeded quota|failed quota`)},
	{"limits", regexp.MustCompile(`usage per (Container|Pod|PersistentVolumeClaim)|request ratio|LimitRange|less than or equal to \w+ limit`)},
	{"security", regexp.MustCompile(`violates PodSecurity|ValidatingAdmissionPolicy`)},
	{"reference", regexp.MustCompile(`looking up service account|no PriorityClass with name|RuntimeClass \S+ not found|unbound immediate|persistentvolumeclaim "[^"]*" (not found|is being deleted)|claim \S+ is not bound|LocalQueue \S+ doesn.t exist`)},
	{"upgrade", regexp.MustCompile(`immutable|updates to statefulset|pod updates may not|support resize|only allowed for updateStrategy|can not be less than|may not change once set|cannot change roleRef|conflict|may not be specified when|already exists|invalid ownership`)},
	{"api", regexp.MustCompile(`is invalid|failed to create typed patch|InvalidRay\w+|denied the request`)},
	{"schedule", regexp.MustCompile(`nodes are available|no nodes available`)},
}

func (o *outcome) add(message string) {
	o.evidence = append(o.evidence, message)
	for _, w := range wordings {
		if w.pattern.MatchString(message) {
			o.stages = append(o.stages, w.stage)
			break
		}
	}
	o.denied = o.denied || strings.Contains(message, "admission webhook")
	slices.Sort(o.stages)
	o.stages = slices.Compact(o.stages)
}

func all[T any](t *testing.T, list func(labels.Selector) ([]T, error)) []T {
	items, err := list(labels.Everything())
	must(t, err)
	return items
}

// observe gathers why the namespace is short: pods without a node, unbound claims, and what controllers could not create.
func (c *cluster) observe(t *testing.T, namespace string) (o outcome) {
	for _, pod := range all(t, c.watched.Core().V1().Pods().Lister().Pods(namespace).List) {
		if _, condition := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); condition != nil && condition.Status == corev1.ConditionFalse {
			o.add("pod " + pod.Name + ": " + condition.Message)
		}
	}
	for _, claim := range all(t, c.watched.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(namespace).List) {
		if claim.Status.Phase != corev1.ClaimBound && (ptr.Deref(claim.Spec.StorageClassName, "") == "missing" || !c.mounted(t, claim)) {
			o.add("claim " + claim.Name + " is not bound")
		}
	}
	for _, set := range all(t, c.watched.Apps().V1().ReplicaSets().Lister().ReplicaSets(namespace).List) {
		for _, condition := range set.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure && set.Status.Replicas < *set.Spec.Replicas {
				o.add(set.Name + ": " + condition.Message)
			}
		}
	}
	events, err := c.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning"})
	must(t, err)
	for _, event := range events.Items {
		if (event.Reason == "FailedCreate" || event.Reason == "ReplicaSetCreateError") && c.short(event.InvolvedObject) || event.Reason == "FailedBinding" && event.InvolvedObject.Kind == "Pod" {
			o.add(event.InvolvedObject.Name + ": " + event.Message)
		}
	}
	return o
}

// mounted reports whether a pod that the scheduler has yet to place uses a claim.
func (c *cluster) mounted(t *testing.T, claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(all(t, c.watched.Core().V1().Pods().Lister().Pods(claim.Namespace).List), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		})
	})
}

// short reports whether a workload still lacks pods, so that its refusals are not history.
func (c *cluster) short(ref corev1.ObjectReference) bool {
	resource, _ := meta.UnsafeGuessKindToResource(ref.GroupVersionKind())
	informer, err := c.watched.ForResource(resource)
	if err != nil {
		return false
	}
	object, err := informer.Lister().ByNamespace(ref.Namespace).Get(ref.Name)
	if err != nil || object.(metav1.Object).GetUID() != ref.UID {
		return false
	}
	switch w := object.(type) {
	case *appsv1.Deployment:
		return w.Status.UpdatedReplicas < *w.Spec.Replicas || w.Status.ObservedGeneration < w.Generation
	case *appsv1.StatefulSet:
		return w.Status.UpdatedReplicas < *w.Spec.Replicas
	case *appsv1.DaemonSet:
		return w.Status.UpdatedNumberScheduled < w.Status.DesiredNumberScheduled || w.Status.ObservedGeneration < w.Generation
	case *batchv1.Job:
		return w.Status.CompletionTime == nil
	}
	return false
}
