package rehearse

import (
	"encoding/json"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/rehearse/kubelet"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// maker names a part of the release that may yet create a Secret or a ConfigMap that a workload needs.
func (p *play) maker(absent kubelet.Absence) (maker string, likely bool) {
	for _, hook := range p.Hooks {
		if ref := p.ref(hook.Unstructured); runsOnce(hook.Unstructured) && *ref != absent.Workload && p.runsEarlier(hook) && p.entitled(hook.Object, absent.Kind, absent.Name) {
			return ref.String(), true
		}
	}
	return p.possibleMaker(absent), false
}

func (p *play) possibleMaker(absent kubelet.Absence) string {
	workload, kind, name := absent.Workload, absent.Kind, absent.Name
	for _, hook := range p.Hooks {
		if hook.GetKind() == kind && hook.GetName() == name && p.runsLater(hook) && !p.isHook(workload) {
			return "a hook that runs once Helm has stopped waiting"
		}
	}
	for object := range p.rendered {
		switch ref := *p.ref(object.Unstructured); {
		case p.cluster.Err() != nil:
			return ""
		case ref.Kind == workload.Kind && ref.Name == workload.Name:
			if absent.AfterInit && p.anyRoleWrites(kind) {
				return "an init container of " + ref.String()
			}
		case p.isUnmodelled(object) && object.GroupVersionKind().Group != "monitoring.coreos.com":
			return "the operator of " + ref.String()
		case asksFor(object, kind, name):
			return "a controller that acts on the annotations of " + ref.String()
		case p.mayWrite(object, kind):
			return ref.String()
		}
	}
	return ""
}

func (p *play) runsEarlier(hook Hook) bool {
	return !p.Options.NoHooks && slices.Contains(hook.Events, p.event(release.HookPreInstall, release.HookPreUpgrade, release.HookPreRollback))
}

func (p *play) runsLater(hook Hook) bool {
	return !p.Options.NoHooks && slices.Contains(hook.Events, p.event(release.HookPostInstall, release.HookPostUpgrade, release.HookPostRollback))
}

func (p *play) isHook(workload report.Object) bool {
	return slices.ContainsFunc(p.Hooks, func(h Hook) bool { return h.GetKind() == workload.Kind && h.GetName() == workload.Name })
}

// asksFor recognises requests made through annotations, such as those for a certificate on an Ingress or a Service.
func asksFor(object Object, kind, name string) bool {
	named := object.GetKind() == kind && object.GetName() == name
	if object.GetKind() == "Ingress" && kind == "Secret" {
		ingress, err := snapshot.As[networkingv1.Ingress](object.Unstructured)
		named = err == nil && slices.ContainsFunc(ingress.Spec.TLS, func(tls networkingv1.IngressTLS) bool { return tls.SecretName == name })
	}
	for key, value := range object.GetAnnotations() {
		thirdParty := strings.Contains(key, "/") && !strings.Contains(key, "helm.sh/") && !strings.HasPrefix(key, "checksum/")
		if thirdParty && (named || value == name && slices.Contains([]string{"Ingress", "Service", "Secret", "ConfigMap"}, object.GetKind())) {
			return true
		}
	}
	return false
}

// mayWrite is true of a workload that can be taken to have the right to create objects of a kind: a hook or
// Job with an account of its own, or any workload if the release grants that right.
func (p *play) mayWrite(object Object, kind string) bool {
	if !slices.Contains([]string{"Job", "CronJob", "Pod", "Deployment", "StatefulSet", "DaemonSet"}, object.GetKind()) ||
		strings.Contains(object.GetAnnotations()[release.HookAnnotation], "test") {
		return false
	}
	text, _ := json.Marshal(object.Object["spec"])
	return runsOnce(object.Unstructured) && strings.Contains(string(text), `"serviceAccount`) || p.anyRoleWrites(kind)
}

func (p *play) anyRoleWrites(kind string) bool {
	return slices.ContainsFunc(slices.Collect(p.rendered), func(role Object) bool { return grantsWriting(role, kind, "") })
}

// entitled is true of a Job or a Pod whose account the release binds to a role that may write an object.
func (p *play) entitled(object Object, kind, name string) bool {
	account, _, _ := unstructured.NestedString(object.Object, "spec", "template", "spec", "serviceAccountName")
	if object.GetKind() == "Pod" {
		account, _, _ = unstructured.NestedString(object.Object, "spec", "serviceAccountName")
	}
	for other := range p.rendered {
		if !strings.HasSuffix(other.GetKind(), "RoleBinding") || p.cluster.Err() != nil {
			continue
		}
		binding, err := snapshot.As[rbacv1.RoleBinding](other.Unstructured)
		if err == nil && slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && s.Name == account }) &&
			slices.ContainsFunc(slices.Collect(p.rendered), func(role Object) bool {
				return role.GetName() == binding.RoleRef.Name && grantsWriting(role, kind, name)
			}) {
			return true
		}
	}
	return false
}

// grantsWriting is true of a role that may write an object of a kind. Name "" stands for any one.
func grantsWriting(object Object, kind, name string) bool {
	if !strings.HasSuffix(object.GetKind(), "Role") {
		return false
	}
	role, err := snapshot.As[rbacv1.Role](object.Unstructured)
	return err == nil && slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		return sets.New(rule.Resources...).HasAny(strings.ToLower(kind)+"s", "*") && sets.New(rule.Verbs...).HasAny("create", "patch", "update", "*") &&
			(name == "" || len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, name))
	})
}
