package apiserver

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// reference is a field of a pod that must name an object, and the plugin that enforces it.
type reference struct {
	code   report.Code
	kind   schema.GroupKind
	at     key
	field  string
	plugin string
}

func (r *request) mutatePod(pod *core.Pod) {
	if r.old == nil {
		r.injectDefaults(pod)
		account := cmp.Or(pod.Spec.ServiceAccountName, serviceaccount.DefaultServiceAccountName)
		r.follow(reference{"reference/missing-service-account", snapshot.ServiceAccount,
			key{r.at.namespace, account}, "spec.serviceAccountName", serviceaccount.PluginName})
	}
	r.follow(reference{"reference/missing-priority-class", snapshot.PriorityClass,
		key{name: pod.Spec.PriorityClassName}, "spec.priorityClassName", priority.PluginName})
	if err := r.admit(defaulttolerationseconds.PluginName); err != nil {
		r.reject("api/invalid", err)
	}
	r.follow(reference{"reference/missing-runtime-class", runtimeClassKind,
		key{name: ptr.Deref(pod.Spec.RuntimeClassName, "")}, "spec.runtimeClassName", runtimeclass.PluginName})
}

func (r *request) follow(ref reference) {
	if r.old == nil && ref.at.name != "" && !r.resolves(ref) {
		return
	}
	err := r.admit(ref.plugin)
	if err == nil && r.old == nil {
		err = r.ask(ref.plugin)
	}
	if err != nil {
		r.reject("reference/conflict", err, ref.field)
	}
}

func (r *request) resolves(ref reference) bool {
	if r.find(ref.kind, ref.at) != nil {
		return true
	}
	if !r.needs(ref.kind, ref.at.namespace) {
		return false
	}
	f := report.Finding{
		Code: ref.code, Fields: []string{ref.field},
		Message: fmt.Sprintf("%s names %s %s, which does not exist", r.subject, ref.kind.Kind, ref.at.name),
		Help:    fmt.Sprintf("have the %s created first, or name one that exists", ref.kind.Kind),
	}
	if ref.at.namespace != "" {
		f.Message += " in namespace " + ref.at.namespace
	}
	var others []string
	for _, other := range r.findAll(ref.kind, ref.at.namespace) {
		others = append(others, other.key.name)
	}
	if len(others) > 0 {
		f.Notes = []string{"these exist: " + clip(strings.Join(others, ", "))}
	}
	r.add(f)
	return false
}
