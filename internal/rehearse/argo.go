package rehearse

import (
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// ArgoCD applies as kubectl does, with hooks around the sync. It cannot tell an install from an upgrade, and runs the hooks of both.
type ArgoCD struct{}

func (ArgoCD) KeepsHistory() bool { return false }

func (ArgoCD) prepare(*snapshot.Snapshot, Release) func(*play) {
	return func(p *play) {
		if !p.Options.NoHooks {
			p.preEvents = []release.HookEvent{release.HookPreInstall, release.HookPreUpgrade}
			p.postEvents = []release.HookEvent{release.HookPostInstall, release.HookPostUpgrade}
		}
		p.Objects, p.Hooks = argoHooks(p.Release)
		create := func(hook *unstructured.Unstructured) apiserver.Result {
			return p.create(hook, p.Options.ServerSide != "false", false)
		}
		k := kubectl{p, argoRecreates}
		crds := k.begin()
		p.runHooks(p.preEvents, create)
		k.applyObjects(crds)
		p.wait()
		p.runHooks(p.postEvents, create)
		p.finish()
	}
}

// ApplierOf is for plain manifests. Those that bear Argo CD's annotations are taken to be Argo CD's to apply.
func ApplierOf(documents []Object) Applier {
	if slices.ContainsFunc(manifests(documents...), argoRecreates) {
		return ArgoCD{}
	}
	return Kubectl{}
}

// argoAnnotation gives the entries of one of Argo CD's annotations.
func argoAnnotation(object *unstructured.Unstructured, name string) []string {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()["argocd.argoproj.io/"+name], ",", " "))
}

// argoHooks makes Helm's hooks of those around the sync, and drops those that a sync does not run.
func argoHooks(r Release) (objects []Object, hooks []Hook) {
	hooks = slices.Clone(r.Hooks)
	for _, object := range r.Objects {
		phases := argoAnnotation(object.Unstructured, "hook")
		if len(phases) > 0 && object.GetName() == "" {
			object.Unstructured = object.DeepCopy()
			object.SetName(object.GetGenerateName() + "hook")
		}
		if len(phases) == 0 || slices.Contains(phases, "Sync") {
			objects = append(objects, object)
		}
		hook := Hook{Object: object, DeletePolicies: []release.HookDeletePolicy{release.HookBeforeHookCreation}}
		hook.Weight, _ = strconv.Atoi(strings.Join(argoAnnotation(object.Unstructured, "sync-wave"), "")) // Argo CD reads any other text as 0 too.
		if slices.Contains(argoAnnotation(object.Unstructured, "hook-delete-policy"), "HookSucceeded") {
			hook.DeletePolicies = append(hook.DeletePolicies, release.HookSucceeded)
		}
		if slices.Contains(phases, "PreSync") {
			hook.Events = append(hook.Events, release.HookPreInstall)
		}
		if slices.Contains(phases, "PostSync") {
			hook.Events = append(hook.Events, release.HookPostInstall)
		}
		if len(hook.Events) > 0 {
			hooks = append(hooks, hook)
		}
	}
	return objects, hooks
}

// argoRecreates is true of an object that Argo CD deletes and makes anew.
func argoRecreates(object *unstructured.Unstructured) bool {
	return len(argoAnnotation(object, "hook")) > 0 || slices.Contains(argoAnnotation(object, "sync-options"), "Force=true")
}
