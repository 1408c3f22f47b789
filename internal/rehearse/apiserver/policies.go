package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	validatingPolicyKind  = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"}
	validatingBindingKind = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}
	mutatingPolicyKind    = schema.GroupKind{Group: admissionv1.GroupName, Kind: "MutatingAdmissionPolicy"}
	mutatingBindingKind   = schema.GroupKind{Group: admissionv1.GroupName, Kind: "MutatingAdmissionPolicyBinding"}
)

func (s *Server) hasPolicies() bool {
	return len(s.findAll(validatingBindingKind, ""))+len(s.findAll(mutatingBindingKind, "")) > 0
}

// exemptFromPolicies is true of the policies themselves, so that a bad one can always be mended.
func (r *request) exemptFromPolicies() bool {
	return r.kind.gvk.Group == admissionv1.GroupName && strings.Contains(r.kind.gvk.Kind, "AdmissionPolicy")
}

// checkPolicies dispatches each binding by itself, since the dispatcher reports only its first denial.
func (r *request) checkPolicies() {
	if r.exemptFromPolicies() || !r.needs(validatingPolicyKind, "") && len(r.findAll(validatingPolicyKind, "")) == 0 {
		return
	}
	r.needs(validatingBindingKind, "")
	for _, binding := range List[admissionv1.ValidatingAdmissionPolicyBinding](r.Server, "") {
		policy := Get[admissionv1.ValidatingAdmissionPolicy](r.Server, "", binding.Spec.PolicyName)
		if policy == nil || !r.matches(validating.NewValidatingAdmissionPolicyAccessor(policy), validating.NewValidatingAdmissionPolicyBindingAccessor(binding)) {
			continue
		}
		hook := validating.PolicyHook{Policy: policy, Bindings: []*validating.PolicyBinding{binding}, Evaluator: compiled(policy.Spec, func() validating.Validator { return compileValidating(policy) })}
		hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = r.params(policy.Spec.ParamKind)
		var heard warnings
		dispatcher := validating.NewDispatcher(authorizerfactory.NewAlwaysDenyAuthorizer(), generic.NewPolicyMatcher(r.matcher()))
		err := dispatcher.Dispatch(r.context(&heard), r.attributes(), r.objectInterfaces(), []validating.PolicyHook{hook})
		doubt := r.doubtAbout(policy.Spec, policy.Spec.ParamKind, binding.Spec.ParamRef, r.find(validatingBindingKind, key{name: binding.Name}))
		if err != nil {
			r.add(r.denial("ValidatingAdmissionPolicy "+policy.Name, binding.Name, err, doubt))
		}
		for _, text := range heard {
			_, reason, _ := strings.Cut(text, "': ")
			r.add(report.Finding{
				Code: "security/policy-warning", Severity: report.Warning,
				Message: fmt.Sprintf("%s is admitted, but ValidatingAdmissionPolicy %s warns: %s", r.subject, policy.Name, clip(reason)),
			})
		}
	}
}

// applyMutatingPolicies reports whether any policy applied.
func (r *request) applyMutatingPolicies() (applied bool) {
	if r.exemptFromPolicies() {
		return false
	}
	for _, binding := range List[admissionv1.MutatingAdmissionPolicyBinding](r.Server, "") {
		policy := Get[admissionv1.MutatingAdmissionPolicy](r.Server, "", binding.Spec.PolicyName)
		if policy == nil || !r.matches(mutating.NewMutatingAdmissionPolicyAccessor(policy), mutating.NewMutatingAdmissionPolicyBindingAccessor(binding)) {
			continue
		}
		hook := mutating.PolicyHook{Policy: policy, Bindings: []*mutating.PolicyBinding{binding}, Evaluator: compiled(policy.Spec, func() mutating.PolicyEvaluator { return compileMutating(policy) })}
		hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = r.params(policy.Spec.ParamKind)
		dispatcher := mutating.NewDispatcher(authorizerfactory.NewAlwaysDenyAuthorizer(), r.matcher(), typeConverters{r.Server})
		err := dispatcher.Dispatch(r.context(nil), r.attributes(), r.objectInterfaces(), []mutating.PolicyHook{hook})
		doubt := r.doubtAbout(policy.Spec, policy.Spec.ParamKind, binding.Spec.ParamRef, r.find(mutatingBindingKind, key{name: binding.Name}))
		if err != nil {
			r.add(r.denial("MutatingAdmissionPolicy "+policy.Name, binding.Name, err, doubt))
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

func (r *request) denial(policy, binding string, err error, doubt string) report.Finding {
	_, reason, found := strings.Cut(err.Error(), "denied request: ")
	if !found {
		reason = err.Error()
	}
	f := report.Finding{
		Code:    "security/policy-denied",
		Message: fmt.Sprintf("%s is denied by %s: %s", r.subject, policy, clip(reason)),
		Notes:   []string{"the policy applies here through binding " + binding},
		Help:    "change the object to meet the policy, or ask an admin for an exception",
	}
	if doubt != "" {
		f.Severity, f.Notes = report.Warning, append(f.Notes, doubt)
	}
	return f
}

// doubtAbout says why a policy may decide otherwise in the real cluster, or returns "".
func (r *request) doubtAbout(spec any, paramKind *admissionv1.ParamKind, paramRef *admissionv1.ParamRef, binding *entry) string {
	if paramKind != nil && paramRef != nil {
		kind := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind).GroupKind()
		namespace := cmp.Or(paramRef.Namespace, r.at.namespace)
		found := r.find(kind, key{namespace, paramRef.Name}) != nil || r.find(kind, key{name: paramRef.Name}) != nil
		if !found && !r.needs(kind, namespace) {
			return "the policy's params are not in the snapshot"
		}
	}
	// A spec is plain data, which always has a JSON form.
	text, _ := json.Marshal(spec)
	switch {
	case strings.Contains(string(text), "authorizer"), strings.Contains(string(text), "userInfo") && !r.madeByController():
		return "the policy depends on who deploys, which a rehearsal does not know"
	case r.at.namespace != "" && r.find(snapshot.Namespace, key{name: r.at.namespace}) == nil:
		return "the namespace's labels are not in the snapshot"
	case !binding.inSnapshot:
		return "the chart itself installs the policy, which takes a moment to come into force"
	}
	return ""
}

func (s *Server) params(paramKind *admissionv1.ParamKind) (informers.GenericInformer, meta.RESTScope, error) {
	if paramKind == nil {
		return nil, nil, nil
	}
	k := s.kind(schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind))
	if k == nil {
		return nil, nil, fmt.Errorf("its params are of kind %s, which the cluster does not serve", paramKind.Kind)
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
