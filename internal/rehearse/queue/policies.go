package queue

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

// This file plays what Berth's own admission policies do to Kueue, in the namespaces of Berth's cohort.

func termsOf(api *apiserver.Server, name string) (terms grant.Terms) {
	if namespace := apiserver.Get[corev1.Namespace](api, "", name); namespace != nil {
		terms, _ = grant.Of(namespace)
	}
	return terms
}

// podByPod is the object as it is stored where it is kept from Kueue. Elsewhere it is nil.
func podByPod(api *apiserver.Server, object, before *unstructured.Unstructured) *unstructured.Unstructured {
	stored := termsOf(api, object.GetNamespace()).PodByPod(object, before)
	if stored != nil && equality.Semantic.DeepEqual(stored.Object, object.Object) {
		return object
	}
	return stored
}

// stateRequests gives a Job's container the requests that its limits imply, and refuses one that Kueue would count short.
func (c *catalog) stateRequests(owner cause.Ref, set PodSet, container *corev1.Container, defaults corev1.ResourceList) error {
	terms, stated := termsOf(c.api, owner.Namespace), &container.Resources
	if terms.InCohort && owner.Kind.Group == jobKind.Group && c.api.HasMutatingPolicies() {
		stated.Requests = overlay(stated.Limits, stated.Requests)
	}
	refusals := terms.JudgeRequests(*stated, defaults)
	if len(refusals) == 0 {
		return nil
	}
	first := slices.MinFunc(refusals, func(a, b grant.Refusal) int { return strings.Compare(a.Name, b.Name) })
	return never(cause.Cause{
		Rule: cause.NotGranted{Policy: first.Code, Instead: first.Instead}, Detail: first.Problem,
		Container: container.Name, Fields: set.fields(corev1.ResourceName(first.Fields[0])),
	})
}
