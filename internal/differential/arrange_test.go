package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

const rivalLabel = "rival"

func resources(names ...string) (parsed []schema.GroupVersionResource) {
	for _, name := range names {
		resource, _ := schema.ParseResourceArg(name)
		parsed = append(parsed, *resource)
	}
	return parsed
}

func resourceOf(apiVersion, kind string) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return resource
}

var (
	// operating are what moves beside operators, besides what always does. Owners come first.
	operating = resources("rayservices.v1.ray.io", "rayjobs.v1.ray.io", "rayclusters.v1.ray.io",
		"leaderworkersets.v1.leaderworkerset.x-k8s.io", "jobsets.v1alpha2.jobset.x-k8s.io", "horizontalpodautoscalers.v2.autoscaling",
		"workloads.v1beta2.kueue.x-k8s.io", "localqueues.v1beta2.kueue.x-k8s.io", "resourceclaims.v1.resource.k8s.io")
	// clusterWide are the resources of which a scenario has its own, marked with scenarioLabel.
	clusterWide = resources("clusterqueues.v1beta2.kueue.x-k8s.io", "cohorts.v1beta2.kueue.x-k8s.io", "resourceflavors.v1beta2.kueue.x-k8s.io",
		"resourceslices.v1.resource.k8s.io", "deviceclasses.v1.resource.k8s.io")
	workloads = resourceOf(kueueAPI, "Workload")
)

// create puts objects into a namespace, or with "" into none, and marks them as a scenario's.
func (c *cluster) create(t *testing.T, s scenario, namespace string, objects ...object) {
	for _, o := range objects {
		var u unstructured.Unstructured
		must(t, u.UnmarshalJSON([]byte(asJSON(o))))
		must(t, unstructured.SetNestedField(u.Object, s.namespace, "metadata", "labels", scenarioLabel))
		_, err := c.Dynamic.Resource(resourceOf(u.GetAPIVersion(), u.GetKind())).Namespace(namespace).Create(t.Context(), &u, metav1.CreateOptions{})
		must(t, err)
	}
}

func (c *cluster) prepareGPU(t *testing.T, s gpuScenario) {
	t.Cleanup(func() {
		for _, resource := range clusterWide {
			must(t, c.Dynamic.Resource(resource).DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: scenarioLabel + "=" + s.namespace}))
		}
	})
	c.prepare(t, s.scenario)
	other := s.namespace + otherSuffix
	switch {
	case s.devices != nil:
		c.open(t, other, nil)
		c.create(t, s.scenario, "", s.devices.objects(s.scenario)...)
		c.create(t, s.scenario, other, s.devices.holder(s.scenario)...)
	case s.queues != nil:
		c.open(t, other, nil)
		c.create(t, s.scenario, "", s.queues.objects(s.namespace)...)
		c.create(t, s.scenario, other, s.queues.localQueues(s.namespace, false)...)
		c.create(t, s.scenario, s.namespace, s.queues.localQueues(s.namespace, s.versions[0].queue == "default")...)
		c.awaitQueues(t, s.namespace, s.queues.localQueues(s.namespace, s.versions[0].queue == "default"))
	}
}

func (c *cluster) awaitQueues(t *testing.T, namespace string, wanted []object) {
	sandboxtest.Eventually(t, func() error {
		seen := c.custom(t, resourceOf(kueueAPI, "LocalQueue"), namespace)
		if len(seen) < len(wanted) || slices.ContainsFunc(seen, func(queue *unstructured.Unstructured) bool { return !holds(queue, "Active") }) {
			return errors.New("a LocalQueue is not active yet")
		}
		return nil
	})
}

// submitRivals submits each Job once Kueue has seen the one before, so that a seed always gives the same order.
func (c *cluster) submitRivals(t *testing.T, s gpuScenario, step int) {
	for i, r := range s.queues.rivals[step] {
		name, namespace := fmt.Sprintf("%s-%d-%d", rivalLabel, step, i), s.namespace+otherSuffix
		if r.inside {
			namespace = s.namespace
		}
		c.create(t, s.scenario, namespace, r.job(s.scenario, name))
		sandboxtest.Eventually(t, func() error {
			if !slices.ContainsFunc(c.custom(t, workloads, namespace), func(w *unstructured.Unstructured) bool { return ownerOf(w) == name }) {
				return errors.New("Job " + name + " has no Workload")
			}
			return nil
		})
	}
}

func ownerOf(workload *unstructured.Unstructured) string {
	if owner := metav1.GetControllerOf(workload); owner != nil {
		return owner.Name
	}
	return ""
}

// removeRivals stands for their finishing.
func (c *cluster) removeRivals(t *testing.T, s gpuScenario) {
	for _, namespace := range []string{s.namespace, s.namespace + otherSuffix} {
		must(t, c.Client.BatchV1().Jobs(namespace).DeleteCollection(t.Context(), inBackground, metav1.ListOptions{LabelSelector: rivalLabel}))
		sandboxtest.Eventually(t, func() error {
			if slices.ContainsFunc(c.custom(t, workloads, namespace), isRivals) {
				return errors.New("a rival's Workload is still there")
			}
			return nil
		})
	}
}
