package snapshot

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

// bindings yields each admission policy that is in force, with each of its bindings.
func (s *Snapshot) bindings(yield func(policy, binding *unstructured.Unstructured) bool) {
	for _, kind := range []string{"ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"} {
		for _, binding := range s.List(schema.GroupKind{Group: admissionv1.GroupName, Kind: kind + "Binding"}, "") {
			policy := s.Get(schema.GroupKind{Group: admissionv1.GroupName, Kind: kind}, "", text(binding, "spec", "policyName"))
			if policy != nil && !yield(policy, binding) {
				return
			}
		}
	}
}

func paramKindOf(policy *unstructured.Unstructured) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(text(policy, "spec", "paramKind", "apiVersion"), text(policy, "spec", "paramKind", "kind"))
}

// policyInputs is what the admission policies read of other objects.
type policyInputs struct {
	// text is that of the policies, which names the annotations that they read.
	text string
	// params are written whole.
	params sets.Set[*unstructured.Unstructured]
	// withheldFrom names the policies with params that are not.
	withheldFrom []string
}

// policyInputs leaves out of the params all Secrets, and the objects that a binding takes only because it takes all of a built-in kind.
func (s *Snapshot) policyInputs() policyInputs {
	inputs := policyInputs{params: sets.New[*unstructured.Unstructured]()}
	for policy, binding := range s.bindings {
		inputs.text += fmt.Sprintln(policy.Object["spec"])
		// Both kinds of binding refer to their params alike.
		typed, err := As[admissionv1.ValidatingAdmissionPolicyBinding](binding)
		if err != nil || typed.Spec.ParamRef == nil {
			continue
		}
		ref, kind := typed.Spec.ParamRef, paramKindOf(policy)
		selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
		if err != nil {
			continue
		}
		for _, param := range s.List(kind.GroupKind(), ref.Namespace) {
			switch {
			case param.GetName() != ref.Name && !selector.Matches(labels.Set(param.GetLabels())):
			case kind.GroupKind() == PriorityClass && !strings.Contains(fmt.Sprint(policy.Object["spec"]), "description"):
				// The description is a PriorityClass's only free text. Berth's own policy takes every class.
			case isRedactable(param), selector.Empty() && scheme.Scheme.Recognizes(kind):
				inputs.withheldFrom = append(inputs.withheldFrom, policy.GetName())
			default:
				inputs.params.Insert(param)
			}
		}
	}
	slices.Sort(inputs.withheldFrom)
	inputs.withheldFrom = slices.Compact(inputs.withheldFrom)
	return inputs
}

// ParamsWithheldFrom names the admission policies whose params the snapshot file holds only in part.
func (s *Snapshot) ParamsWithheldFrom() []string {
	return s.coverage.paramsWithheld
}
