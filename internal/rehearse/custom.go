package rehearse

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/berth-sh/berth/internal/cause"
)

// deployers are the kinds that name a chart or a repository, for a controller to deploy.
var deployers = map[schema.GroupKind]cause.Gap{
	{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}:        {Part: cause.DeployedChart, Reason: cause.RenderedByFlux},
	{Group: "argoproj.io", Kind: "Application"}:                   {Part: cause.DeployedSources, Reason: cause.RenderedByArgoCD},
	{Group: "argoproj.io", Kind: "ApplicationSet"}:                {Part: cause.DeployedSources, Reason: cause.RenderedByArgoCD},
	{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}: {Part: cause.DeployedManifests, Reason: cause.BuiltByFlux},
	{Group: "helm.cattle.io", Kind: "HelmChart"}:                  {Part: cause.DeployedChart, Reason: cause.RenderedByController},
}

// MayMakePods reports whether an object is a custom resource that may lead to pods: one that holds a pod
// template, an image or resource requests, or that has a controller deploy a chart. It is false of Kubernetes' own kinds.
func MayMakePods(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	if _, deploys := deployers[kind]; deploys {
		return true
	}
	if !strings.Contains(kind.Group, ".") || legacyscheme.Scheme.IsGroupRegistered(kind.Group) {
		return false
	}
	for key, node := range object.Object {
		if key != "status" && describesPods(key, node) {
			return true
		}
	}
	return false
}

// freeForm are the fields whose keys are the user's own words, so that a label named image is no image.
var freeForm = []string{"metadata", "labels", "annotations", "matchLabels"}

// describesPods goes by the field names that operators borrow from Kubernetes' own types.
func describesPods(key string, node any) bool {
	if slices.Contains(freeForm, key) || isBlank(node) {
		return false
	}
	name := strings.ToLower(key)
	if hasSuffix(name, "image", "images", "imagename", "imageref", "containers", "podtemplate", "podtemplatespec", "podspec") {
		return true
	}
	switch node := node.(type) {
	case map[string]any:
		for field, child := range node {
			if holdsAmounts(name) && isAmount(field) && !isBlank(child) || describesPods(field, child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(node, func(item any) bool { return describesPods("", item) })
	}
	return false
}

// holdsAmounts is true of resources and of its like, such as resourcesPerNode, workerResources and requests.
func holdsAmounts(name string) bool {
	return strings.Contains(name, "resource") && !strings.Contains(name, "quota") || name == "requests"
}

func isAmount(field string) bool {
	return slices.Contains([]string{"requests", "limits", "cpu", "memory"}, field) || strings.HasSuffix(field, "gpu")
}

// isBlank is also true of a switch, such as scanImage: true, which names nothing.
func isBlank(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		return len(node) == 0
	case []any:
		return len(node) == 0
	case bool:
		return true
	}
	return node == nil || node == ""
}

func hasSuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
