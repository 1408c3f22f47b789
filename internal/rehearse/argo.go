package rehearse

import (
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// argoAnnotation gives the entries of one of Argo CD's annotations. Objects that bear them are taken to be Argo CD's to apply.
func argoAnnotation(object *unstructured.Unstructured, name string) []string {
	return strings.Fields(strings.ReplaceAll(object.GetAnnotations()["argocd.argoproj.io/"+name], ",", " "))
}

// takeArgoHooks makes Helm's hooks of those around the sync, and drops those that a sync does not run.
func (p *play) takeArgoHooks() {
	objects := p.Objects
	p.Objects, p.Hooks = nil, slices.Clone(p.Hooks)
	for _, object := range objects {
		phases := argoAnnotation(object.Unstructured, "hook")
		if len(phases) > 0 && object.GetName() == "" {
			object.Unstructured = object.DeepCopy()
			object.SetName(object.GetGenerateName() + "hook")
		}
		if len(phases) == 0 || slices.Contains(phases, "Sync") {
			p.Objects = append(p.Objects, object)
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
			p.Hooks = append(p.Hooks, hook)
		}
	}
}

// argoRecreates is true of an object that Argo CD deletes and makes anew.
func argoRecreates(object *unstructured.Unstructured) bool {
	return len(argoAnnotation(object, "hook")) > 0 || slices.Contains(argoAnnotation(object, "sync-options"), "Force=true")
}
