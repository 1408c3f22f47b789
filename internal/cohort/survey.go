package cohort

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// survey is a cluster as one piece of work found it.
type survey struct {
	Cohort
	// objects has no entry for a kind that the cluster lacks.
	objects    map[schema.GroupVersionResource][]unstructured.Unstructured
	namespaces map[string]*corev1.Namespace
	// nodes and pods are read only for a cohort that has members.
	nodes []corev1.Node
	pods  []corev1.Pod
}

func (c Cohort) survey(ctx context.Context, members []Member) (*survey, error) {
	s := &survey{Cohort: c, namespaces: map[string]*corev1.Namespace{}, objects: map[schema.GroupVersionResource][]unstructured.Unstructured{}}
	namespaces, err := c.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i, namespace := range namespaces.Items {
		s.namespaces[namespace.Name] = &namespaces.Items[i]
	}
	for _, kind := range Kinds() {
		found, err := c.Dynamic.Resource(kind).List(ctx, metav1.ListOptions{})
		if err == nil {
			s.objects[kind] = found.Items
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	if len(members) == 0 || !s.hasKueue() {
		return s, nil
	}
	return s, s.readNodes(ctx)
}

func (s *survey) hasKueue() bool { return len(s.objects) == len(Kinds()) }

func (s *survey) readNodes(ctx context.Context) error {
	nodes, err := s.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := s.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"})
	if err == nil {
		s.nodes, s.pods = nodes.Items, pods.Items
	}
	return err
}

// find returns nil for an object that is not there.
func (s *survey) find(kind schema.GroupVersionResource, namespace, name string) *unstructured.Unstructured {
	for i, object := range s.objects[kind] {
		if object.GetName() == name && object.GetNamespace() == namespace {
			return &s.objects[kind][i]
		}
	}
	return nil
}

func (c Cohort) owns(object *unstructured.Unstructured) bool {
	return object != nil && object.GetLabels()[Mark] == c.ID
}

func (s *survey) foreign(kind schema.GroupVersionResource, namespace, name string) bool {
	object := s.find(kind, namespace, name)
	return object != nil && !s.owns(object)
}

const notOurs = "that this Berth did not write, and does not take over: an admin must delete it first"

// obstacle is why the cluster can have no cohort, or "".
func (s *survey) obstacle() string {
	inCohort := func(queue unstructured.Unstructured) bool {
		name, _, _ := unstructured.NestedString(queue.Object, "spec", "cohortName")
		return name == Name && !s.owns(&queue)
	}
	switch {
	case !s.hasKueue():
		return s.lackOfKueue()
	case s.foreign(cohorts, "", Name):
		return fmt.Sprintf("the cluster has a Cohort %s %s", Name, notOurs)
	case s.foreign(flavors, "", Name):
		return fmt.Sprintf("the cluster has a ResourceFlavor %s %s", Name, notOurs)
	case s.find(flavors, "", Name) == nil && s.find(cohorts, "", Name) == nil && slices.ContainsFunc(s.objects[clusterQueues], inCohort):
		return fmt.Sprintf("the cluster has a ClusterQueue in cohort %s that this Berth did not write: an admin must move it to another cohort first", Name)
	}
	return ""
}

func (s *survey) lackOfKueue() string {
	if _, err := s.Discovery().ServerResourcesForGroupVersion(version.Group + "/v1beta1"); err == nil {
		return "guarantees need Kueue's API v1beta2, which the cluster does not serve: upgrade Kueue to 0.17 or later"
	}
	return "guarantees need Kueue, which the cluster does not run: install Kueue 0.17 or later (https://kueue.sigs.k8s.io/docs/installation/) with its integration for pods"
}

// obstacleTo is why one member can have no queue, or "".
func (s *survey) obstacleTo(m Member) string {
	switch {
	case s.foreign(clusterQueues, "", m.queueName()):
		return fmt.Sprintf("the cluster has a ClusterQueue %s %s", m.queueName(), notOurs)
	case s.foreign(localQueues, m.Namespace, localQueueName):
		return fmt.Sprintf("namespace %s has a LocalQueue %s %s", m.Namespace, localQueueName, notOurs)
	}
	return ""
}

// namespaceOf is nil unless the member's own namespace is there to stay.
func (s *survey) namespaceOf(m Member) *corev1.Namespace {
	if namespace := s.namespaces[m.Namespace]; namespace != nil && string(namespace.UID) == m.NamespaceUID && namespace.DeletionTimestamp == nil {
		return namespace
	}
	return nil
}

// standing is that of a member whose queues are written.
func (s *survey) standing(m Member, d division) *QueueStanding {
	problems := d.problems(m)
	for _, queue := range s.objects[localQueues] {
		if queue.GetNamespace() == m.Namespace && queue.GetName() != localQueueName {
			problems = append(problems, fmt.Sprintf("LocalQueue %s is not the cohort's: what runs in it stays, but new pods and jobs that may use accelerators are refused there", queue.GetName()))
		}
	}
	return &QueueStanding{InCohort: true, ClusterQueue: m.queueName(), Outside: d.outsideIn[m.Namespace].only(d.scarce), Problems: problems}
}

func keptOut(why string) *QueueStanding {
	return &QueueStanding{Problems: []string{"its pods do not go through the cohort, so it has no guarantee and gives no cards back, because " + why}}
}
