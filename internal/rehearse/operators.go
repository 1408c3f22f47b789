package rehearse

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// noteOperators says what the release hands to programs that Berth does not model.
func (p *play) noteOperators() {
	custom, extensions := sets.New[string](), sets.New[string]()
	for object := range p.rendered {
		if p.isCustom(object) {
			custom.Insert(object.GetKind())
		}
		if kind := object.GetKind(); kind == "APIService" || strings.HasSuffix(kind, "WebhookConfiguration") {
			extensions.Insert(kind + " " + object.GetName())
		}
	}
	if p.cluster.Operated = len(custom) > 0; p.cluster.Operated {
		p.report(report.Finding{
			Code: "api/operator", Severity: report.Note,
			Message: fmt.Sprintf("what operators make from the release's custom resources is not checked: %s", strings.Join(sets.List(custom), ", ")),
		})
	}
	if len(extensions) > 0 {
		p.report(report.Finding{
			Code: "api/own-extension", Severity: report.Note,
			Message: fmt.Sprintf("what the release's own webhooks and APIs answer is not checked: %s", strings.Join(sets.List(extensions), ", ")),
		})
	}
}

func (p *play) isCustom(object Object) bool {
	mapping, served := p.api.Mapping(object.GroupVersionKind())
	return served && mapping.Custom
}

// maker names a part of the release that may yet create a Secret or a ConfigMap that a workload needs.
func (p *play) maker(workload report.Object, kind, name string) (maker string, likely bool) {
	for _, hook := range p.Hooks {
		if ref := p.ref(hook.Unstructured); runsOnce(hook.Unstructured) && *ref != workload && p.runsEarlier(hook) && p.entitled(hook.Object, kind, name) {
			return ref.String(), true
		}
	}
	return p.possibleMaker(workload, kind, name), false
}

func (p *play) possibleMaker(workload report.Object, kind, name string) string {
	for _, hook := range p.Hooks {
		if hook.GetKind() == kind && hook.GetName() == name && p.runsLater(hook) && !p.isHook(workload) {
			return "a hook that runs once Helm has stopped waiting"
		}
	}
	for object := range p.rendered {
		switch ref := *p.ref(object.Unstructured); {
		case ref.Kind == workload.Kind && ref.Name == workload.Name:
		case p.isCustom(object) && object.GroupVersionKind().Group != "monitoring.coreos.com":
			return "the operator of " + ref.String()
		case asksFor(object, name):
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
func asksFor(object Object, name string) bool {
	thirdParty := func(key string) bool {
		return strings.Contains(key, "/") && !strings.Contains(key, "helm.sh/") && !strings.HasPrefix(key, "checksum/")
	}
	if !slices.Contains([]string{"Ingress", "Service", "Secret", "ConfigMap"}, object.GetKind()) ||
		!slices.ContainsFunc(sets.KeySet(object.GetAnnotations()).UnsortedList(), thirdParty) {
		return false
	}
	text, _ := json.Marshal([]any{object.GetName(), object.GetAnnotations(), object.Object["spec"]})
	return strings.Contains(string(text), `"`+name+`"`)
}

// mayWrite is true of a workload that can be taken to have the right to create objects of a kind: a hook or
// Job with an account of its own, or any workload if the release grants that right.
func (p *play) mayWrite(object Object, kind string) bool {
	if !slices.Contains([]string{"Job", "CronJob", "Pod", "Deployment", "StatefulSet", "DaemonSet"}, object.GetKind()) ||
		strings.Contains(object.GetAnnotations()[release.HookAnnotation], "test") {
		return false
	}
	text, _ := json.Marshal(object.Object["spec"])
	return runsOnce(object.Unstructured) && strings.Contains(string(text), `"serviceAccount`) ||
		slices.ContainsFunc(slices.Collect(p.rendered), func(role Object) bool { return grantsWriting(role, kind, "") })
}

// entitled is true of a Job or a Pod whose account the release binds to a role that may write an object.
func (p *play) entitled(object Object, kind, name string) bool {
	account, _, _ := unstructured.NestedString(object.Object, "spec", "template", "spec", "serviceAccountName")
	if object.GetKind() == "Pod" {
		account, _, _ = unstructured.NestedString(object.Object, "spec", "serviceAccountName")
	}
	for other := range p.rendered {
		if !strings.HasSuffix(other.GetKind(), "RoleBinding") {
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
