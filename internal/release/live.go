package release

import (
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/workload"
)

// liveObject is nil if the object does not exist, or the workspace may not read it.
func liveObject(info *resource.Info) (*unstructured.Unstructured, error) {
	live, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return live.(*unstructured.Unstructured), nil
}

// whereLive are the objects that exist, and are chosen as they are there.
func whereLive(objects kube.ResourceList, chosen func(*unstructured.Unstructured) bool) (found kube.ResourceList, _ error) {
	for _, info := range objects {
		live, err := liveObject(info)
		if err != nil {
			return nil, err
		}
		if live != nil && chosen(live) {
			found = append(found, info)
		}
	}
	return found, nil
}

// createdEarlier are the jobs and the operators' workloads that an interrupted attempt has created. Kueue or the
// operator may have taken fields of theirs since, so applying them again could conflict.
func (a *attempt) createdEarlier(objects kube.ResourceList) (kube.ResourceList, error) {
	objects = objects.Filter(func(info *resource.Info) bool {
		kind := a.kinds.Get(kindOf(info))
		return kind != nil && (kind.Custom() || kind.Finishes) &&
			!slices.ContainsFunc(a.before, func(earlier *v1.Release) bool { return a.build(earlier.Manifest).Contains(info) })
	})
	return whereLive(objects, func(live *unstructured.Unstructured) bool {
		// One that asks to be kept may be left from an earlier release of this name.
		return workload.AppliedBy(live) == a.Name && live.GetAnnotations()[kube.ResourcePolicyAnno] != kube.KeepPolicy
	})
}

func objectOf(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured)
}

func kindOf(info *resource.Info) schema.GroupKind { return info.Mapping.GroupVersionKind.GroupKind() }
