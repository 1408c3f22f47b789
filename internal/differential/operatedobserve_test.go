package differential

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
)

func number(o *unstructured.Unstructured, path ...string) int {
	n, _, _ := unstructured.NestedInt64(o.Object, path...)
	return int(n)
}

func statusText(o *unstructured.Unstructured, field string) string {
	text, _, _ := unstructured.NestedString(o.Object, "status", field)
	return text
}

func condition(o *unstructured.Unstructured, kind string) object {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	for _, c := range conditions {
		if c.(object)["type"] == kind {
			return c.(object)
		}
	}
	return nil
}

func holds(o *unstructured.Unstructured, kind string) bool {
	return condition(o, kind)["status"] == "True"
}

// isRivals goes by the Workload's name, which Kueue makes from its Job's.
func isRivals(workload *unstructured.Unstructured) bool {
	return strings.HasPrefix(workload.GetName(), "job-"+rivalLabel)
}

var rayClusters = resourceOf("ray.io/v1", "RayCluster")

// up reports whether the workload has all its pods, or has finished. Helm's wait would not know.
func (c *cluster) up(t *testing.T, s scenario, w operated) bool {
	apiVersion, _ := w.spec(s)
	o, err := c.Dynamic.Resource(resourceOf(apiVersion, w.kind)).Namespace(s.namespace).Get(t.Context(), w.name, metav1.GetOptions{})
	must(t, err)
	// Kueue resumes what it admits, whatever the chart says.
	asleep := w.suspends() && w.queue == ""
	switch replicas := number(o, "spec", "replicas"); w.kind {
	case "RayCluster":
		return asleep && holds(o, "RayClusterSuspended") || !asleep && rayClusterUp(o)
	case "RayJob":
		return statusText(o, "jobDeploymentStatus") == "Complete" || asleep && statusText(o, "jobDeploymentStatus") == "Suspended"
	case "RayService":
		clusters := c.custom(t, rayClusters, s.namespace)
		return holds(o, "Ready") && !holds(o, "UpgradeInProgress") && len(clusters) == 1 && rayClusterUp(clusters[0])
	case "JobSet":
		return holds(o, "Completed") || asleep && holds(o, "Suspended")
	case "Job":
		return holds(o, "Complete")
	case "LeaderWorkerSet":
		return number(o, "status", "observedGeneration") == int(o.GetGeneration()) && !holds(o, "UpdateInProgress") &&
			number(o, "status", "replicas") == replicas && number(o, "status", "readyReplicas") == replicas && number(o, "status", "updatedReplicas") == replicas
	default:
		result, err := status.Compute(o)
		return err == nil && result.Status == status.CurrentStatus && number(o, "status", "observedGeneration") > 0 && (!w.autoscaled() || replicas >= w.scaledMinimum())
	}
}

func rayClusterUp(o *unstructured.Unstructured) bool {
	return holds(o, "HeadPodReady") && number(o, "status", "readyWorkerReplicas") >= number(o, "status", "desiredWorkerReplicas")
}

// observeOperated adds to observe what operators and Kueue say.
func (c *cluster) observeOperated(t *testing.T, s scenario, w operated) outcome {
	if c.up(t, s, w) {
		return outcome{runs: true, overshot: c.overshot(t, s)}
	}
	o := c.observe(t, s.namespace)
	for _, cluster := range c.custom(t, rayClusters, s.namespace) {
		if holds(cluster, "ReplicaFailure") {
			o.add(fmt.Sprint(cluster.GetName(), ": ", condition(cluster, "ReplicaFailure")["message"]))
		}
	}
	events, err := c.Client.CoreV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning"})
	must(t, err)
	for _, event := range events.Items {
		if c.stillTrue(event) {
			o.add(event.InvolvedObject.Name + ": " + event.Reason + ": " + event.Message)
		}
	}
	for _, reason := range c.heldBack(t, s.namespace) {
		o.stages = append(o.stages, "queue")
		o.add(reason)
	}
	return o
}

// heldBack lists what Kueue has not let through. A group's pod can stay gated with no Workload pending for it.
func (c *cluster) heldBack(t *testing.T, namespace string) (reasons []string) {
	for _, workload := range c.custom(t, workloads, namespace) {
		if !isRivals(workload) && !holds(workload, "QuotaReserved") && !holds(workload, "Finished") {
			reasons = append(reasons, fmt.Sprint("Workload ", workload.GetName(), " is pending: ", condition(workload, "QuotaReserved")["message"]))
		}
	}
	for _, pod := range all(t, c.watched.Core().V1().Pods().Lister().Pods(namespace).List) {
		if slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "kueue.x-k8s.io/admission"}) {
			reasons = append(reasons, "Kueue has not ungated pod "+pod.Name)
		}
	}
	return reasons
}

// stillTrue picks the events that tell of a claim that a pod lacks, or of what an operator refuses or could not create.
func (c *cluster) stillTrue(event corev1.Event) bool {
	switch event.InvolvedObject.Kind {
	case "Pod":
		pod, err := c.watched.Core().V1().Pods().Lister().Pods(event.Namespace).Get(event.InvolvedObject.Name)
		return event.Reason == "FailedResourceClaimCreation" && err == nil && pod.UID == event.InvolvedObject.UID && len(pod.Status.ResourceClaimStatuses) == 0
	case "RayCluster", "RayJob", "RayService", "LeaderWorkerSet", "JobSet":
		return strings.HasPrefix(event.Reason, "Invalid") || c.churn.endless(event.Namespace) || strings.Contains(event.Message, "requested: services")
	}
	return false
}

// overshot reports whether the pods take more than the quota. Pods made in a burst can, when the
// quota's controller overwrites the count with an older one.
func (c *cluster) overshot(t *testing.T, s scenario) bool {
	used := corev1.ResourceList{}
	for _, pod := range all(t, c.watched.Core().V1().Pods().Lister().Pods(s.namespace).List) {
		usage, err := core.PodUsageFunc(pod, clock.RealClock{})
		must(t, err)
		used = quota.Add(used, usage)
	}
	for _, claim := range c.custom(t, resourceOf(resourceAPI, "ResourceClaim"), s.namespace) {
		requests, _, _ := unstructured.NestedSlice(claim.Object, "spec", "devices", "requests")
		count, _, _ := unstructured.NestedInt64(requests[0].(object), "exactly", "count")
		used = quota.Add(used, corev1.ResourceList{deviceQuota(s.namespace): *resource.NewQuantity(count, resource.DecimalSI)})
	}
	within, _ := quota.LessThanOrEqual(used, s.quota)
	return !within
}

func (o outcome) pending() bool { return slices.Contains(o.stages, "queue") }
