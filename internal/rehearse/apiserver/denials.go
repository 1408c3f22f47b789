package apiserver

import (
	"cmp"
	"encoding/json"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

func denial(policy, binding cause.Ref, err error, doubts []cause.Doubt) cause.Cause {
	_, reason, found := strings.Cut(err.Error(), "denied request: ")
	if !found {
		reason = err.Error()
	}
	return cause.Cause{Rule: cause.PolicyDenied, Related: policy, Detail: clip(reason), Notes: []cause.Note{{Topic: cause.BoundBy, Object: binding}}, Doubts: doubts}
}

// doubtsAbout says why a policy may decide otherwise in the real cluster, if it may.
func (r *request) doubtsAbout(spec any, paramKind *admissionv1.ParamKind, paramRef *admissionv1.ParamRef, binding cause.Ref) []cause.Doubt {
	if paramKind != nil && paramRef != nil {
		kind := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind).GroupKind()
		namespace := cmp.Or(paramRef.Namespace, r.at.namespace)
		found := r.find(kind, key{namespace, paramRef.Name}) != nil || r.find(kind, key{name: paramRef.Name}) != nil
		if !found && !r.Needs(kind, namespace) {
			return []cause.Doubt{{Note: cause.Note{Topic: cause.PolicyParamsUnknown}, Gap: r.unread(kind, namespace)}}
		}
	}
	// A spec is plain data, which always has a JSON form.
	text, _ := json.Marshal(spec)
	switch {
	case strings.Contains(string(text), "authorizer"), strings.Contains(string(text), "userInfo") && !r.madeByController():
		return []cause.Doubt{{Note: cause.Note{Topic: cause.PolicyReadsUser}}}
	case r.at.namespace != "" && r.find(snapshot.Namespace, key{name: r.at.namespace}) == nil:
		return []cause.Doubt{{Note: cause.Note{Topic: cause.NamespaceLabelsUnknown}}}
	case !r.find(binding.Kind, key{name: binding.Name}).inSnapshot:
		return []cause.Doubt{{Note: cause.Note{Topic: cause.PolicyIsNew}}}
	}
	return nil
}
