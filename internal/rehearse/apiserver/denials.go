package apiserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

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
