package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/client-go/informers"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/snapshot"
)

// hasPolicies leaves out Berth's own, as the functions below do: see checkGrants.
func (s *Server) hasPolicies() bool {
	bindings := append(s.findAll(snapshot.ValidatingPolicyBinding, ""), s.findAll(snapshot.MutatingPolicyBinding, "")...)
	return slices.ContainsFunc(bindings, func(binding *entry) bool { return !grant.IsPolicy(binding.key.name) })
}

func foreignBindings[T any, P Object[T]](s *Server) []*T {
	return slices.DeleteFunc(List[T, P](s, ""), func(binding *T) bool { return grant.IsPolicy(metaOf(P(binding)).GetName()) })
}

// exemptFromPolicies is true of the policies themselves, so that a bad one can always be mended.
func (r *request) exemptFromPolicies() bool {
	return r.kind.gvk.Group == admissionv1.GroupName && strings.Contains(r.kind.gvk.Kind, "AdmissionPolicy")
}

// checkPolicies dispatches each binding by itself, since the dispatcher reports only its first denial.
func (r *request) checkPolicies() {
	if r.exemptFromPolicies() || !r.Needs(snapshot.ValidatingPolicy, "") && len(r.findAll(snapshot.ValidatingPolicy, "")) == 0 {
		return
	}
	r.Needs(snapshot.ValidatingPolicyBinding, "")
	for _, binding := range foreignBindings[admissionv1.ValidatingAdmissionPolicyBinding](r.Server) {
		policy := Get[admissionv1.ValidatingAdmissionPolicy](r.Server, "", binding.Spec.PolicyName)
		if policy == nil || !r.matches(validating.NewValidatingAdmissionPolicyAccessor(policy), validating.NewValidatingAdmissionPolicyBindingAccessor(binding)) {
			continue
		}
		hook := validating.PolicyHook{Policy: policy, Bindings: []*validating.PolicyBinding{binding}, Evaluator: compiled(policy.Spec, func() validating.Validator { return compileValidating(policy) })}
		hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = r.params(policy.Spec.ParamKind)
		var warned warnings
		dispatcher := validating.NewDispatcher(authorizerfactory.NewAlwaysDenyAuthorizer(), generic.NewPolicyMatcher(r.matcher()))
		err := dispatcher.Dispatch(r.context(&warned), r.attributes(), r.objectInterfaces(), []validating.PolicyHook{hook})
		policyRef, bindingRef := key{name: policy.Name}.ref(snapshot.ValidatingPolicy), key{name: binding.Name}.ref(snapshot.ValidatingPolicyBinding)
		doubts := r.doubtsAbout(policy.Spec, policy.Spec.ParamKind, binding.Spec.ParamRef, bindingRef)
		if err != nil {
			r.add(denial(policyRef, bindingRef, err, doubts))
		}
		for _, text := range warned {
			_, reason, _ := strings.Cut(text, "': ")
			r.add(cause.Cause{Rule: cause.PolicyWarns, Effect: cause.Degrades, Related: policyRef, Detail: clip(reason)})
		}
	}
}

// applyMutatingPolicies reports whether any policy applied.
func (r *request) applyMutatingPolicies() (applied bool) {
	if r.exemptFromPolicies() {
		return false
	}
	for _, binding := range foreignBindings[admissionv1.MutatingAdmissionPolicyBinding](r.Server) {
		policy := Get[admissionv1.MutatingAdmissionPolicy](r.Server, "", binding.Spec.PolicyName)
		if policy == nil || !r.matches(mutating.NewMutatingAdmissionPolicyAccessor(policy), mutating.NewMutatingAdmissionPolicyBindingAccessor(binding)) {
			continue
		}
		hook := mutating.PolicyHook{Policy: policy, Bindings: []*mutating.PolicyBinding{binding}, Evaluator: compiled(policy.Spec, func() mutating.PolicyEvaluator { return compileMutating(policy) })}
		hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = r.params(policy.Spec.ParamKind)
		dispatcher := mutating.NewDispatcher(authorizerfactory.NewAlwaysDenyAuthorizer(), r.matcher(), typeConverters{r.Server})
		err := dispatcher.Dispatch(r.context(nil), r.attributes(), r.objectInterfaces(), []mutating.PolicyHook{hook})
		policyRef, bindingRef := key{name: policy.Name}.ref(snapshot.MutatingPolicy), key{name: binding.Name}.ref(snapshot.MutatingPolicyBinding)
		doubts := r.doubtsAbout(policy.Spec, policy.Spec.ParamKind, binding.Spec.ParamRef, bindingRef)
		if err != nil {
			r.add(denial(policyRef, bindingRef, err, doubts))
		}
		applied = true
	}
	return applied
}

// matches spares the compiling of policies that do not apply. An error is left for the dispatcher to weigh.
func (r *request) matches(policy generic.PolicyAccessor, binding generic.BindingAccessor) bool {
	matcher, attributes := generic.NewPolicyMatcher(r.matcher()), r.attributes()
	matches, _, _, err := matcher.DefinitionMatches(attributes, r.objectInterfaces(), policy)
	if matches {
		matches, err = matcher.BindingMatches(attributes, r.objectInterfaces(), binding)
	}
	return matches || err != nil
}

func (s *Server) params(paramKind *admissionv1.ParamKind) (informers.GenericInformer, meta.RESTScope, error) {
	if paramKind == nil {
		return nil, nil, nil
	}
	k := s.kind(schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind))
	if k == nil {
		// These are the real server's words.
		return nil, nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind))
	}
	params := paramInformer{indexer{server: s, kind: k.gvk.GroupKind()}, k.Resource.GroupResource()}
	if k.Namespaced {
		return params, meta.RESTScopeNamespace, nil
	}
	return params, meta.RESTScopeRoot, nil
}

func (s *Server) matcher() *matching.Matcher {
	return matching.NewMatcher(informerFactory{server: s}.Core().V1().Namespaces().Lister(), nil)
}

func (r *request) objectInterfaces() admission.ObjectInterfaces {
	if r.kind.custom == nil && r.kind.strategy != nil {
		return admission.NewObjectInterfacesFromScheme(scheme)
	}
	objects := customObjects{r.kind.custom}
	return &admission.RuntimeObjectInterfaces{
		ObjectCreater: objects, ObjectTyper: scheme, ObjectDefaulter: objects, ObjectConvertor: objects,
		EquivalentResourceMapper: runtime.NewEquivalentResourceRegistry(),
	}
}

type typeConverters struct{ server *Server }

func (typeConverters) Run(context.Context) {}

func (t typeConverters) GetTypeConverter(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	if k := t.server.kind(gvk); k != nil {
		return k.typeConverter()
	}
	return nil
}
