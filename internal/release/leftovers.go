package release

import (
	"errors"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/workload"
)

// removeLeftovers deletes what failed revisions made or kept, and current does not hold.
// Helm compares with a single revision, and would leave those objects behind for ever. Claims are spared, as in every deletion.
func (a *attempt) removeLeftovers(current kube.ResourceList) error {
	var leftovers kube.ResourceList
	for i, revision := range slices.Backward(a.before) {
		deployed := revision.Info.Status == common.StatusDeployed
		if deployed && i == len(a.before)-1 {
			return nil
		}
		leftovers = append(leftovers, a.build(revision.Manifest).Difference(current).Difference(leftovers).Filter(a.mayRemove)...)
		if deployed {
			break
		}
	}
	return a.remove(leftovers)
}

func (a *attempt) mayRemove(info *resource.Info) bool {
	annotations := removable(info)
	return annotations["meta.helm.sh/release-name"] == a.Name && annotations["meta.helm.sh/release-namespace"] == a.Namespace
}

// removeHookPods deletes the Jobs and pods of earlier hooks. Helm leaves them, to hold
// the quota and to keep the claims that they mount from being deleted.
func (a *attempt) removeHookPods() error {
	var hooks kube.ResourceList
	for _, revision := range a.before {
		for _, hook := range revision.Hooks {
			if slices.ContainsFunc(a.kinds, func(k *workload.Kind) bool { return k.RunsOnce && k.Kind == hook.Kind }) {
				hooks = append(hooks, a.build(hook.Manifest).Difference(hooks)...)
			}
		}
	}
	return a.remove(hooks.Filter(func(info *resource.Info) bool { return removable(info)[v1.HookAnnotation] != "" }))
}

// build gives nothing for a manifest whose kinds the cluster no longer serves.
func (a *attempt) build(manifest string) kube.ResourceList {
	objects, _ := a.helm.KubeClient.Build(strings.NewReader(manifest), false)
	return objects
}

// removable returns the live object's annotations, or nil if it is gone or asks to be kept.
func removable(info *resource.Info) map[string]string {
	if info.Get() != nil {
		return nil
	}
	annotations, _ := meta.NewAccessor().Annotations(info.Object)
	if annotations[kube.ResourcePolicyAnno] == kube.KeepPolicy {
		return nil
	}
	return annotations
}

func (a *attempt) remove(objects kube.ResourceList) error {
	if len(objects) == 0 {
		return nil
	}
	_, errs := a.helm.KubeClient.Delete(objects, metav1.DeletePropagationBackground)
	return errors.Join(errs...)
}
