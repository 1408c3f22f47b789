package release

import (
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/kube/kueue"
)

var kueueWorkload = schema.GroupKind{Group: kueue.Group, Kind: "Workload"}

// leftToKueue are the objects not to apply, because Kueue has changed them and decides whether they are suspended.
// For a stop and a resume, those are the deactivated ones. Otherwise they are what an interrupted attempt has created.
func (a *attempt) leftToKueue(objects kube.ResourceList) (left kube.ResourceList, err error) {
	var managed sets.Set[types.UID]
	switch {
	case a.Verb == Stop, a.Verb == Resume:
		managed, err = a.deactivated()
	case a.records.resumed != nil:
		if managed, err = a.jobsOf(func(*kueue.Workload) bool { return true }); len(managed) > 0 {
			objects = objects.Filter(a.isNew)
		}
	}
	if err != nil || len(managed) == 0 {
		return nil, err
	}
	for _, info := range objects {
		live, err := liveObject(info)
		if err != nil {
			return nil, err
		}
		if live != nil && managed.Has(live.GetUID()) {
			left = append(left, info)
		}
	}
	return left, nil
}

func (a *attempt) isNew(info *resource.Info) bool {
	return !slices.ContainsFunc(a.before, func(earlier *v1.Release) bool { return a.build(earlier.Manifest).Contains(info) })
}

// deactivated are the objects whose Workload is inactive. The server sees to that before a stop, since a workspace may not.
func (a *attempt) deactivated() (sets.Set[types.UID], error) {
	return a.jobsOf(func(request *kueue.Workload) bool { return !request.Active() && !request.Is("Finished") })
}

// jobsOf are the objects that control the chosen Workloads.
func (a *attempt) jobsOf(chosen func(*kueue.Workload) bool) (sets.Set[types.UID], error) {
	jobs := sets.New[types.UID]()
	if _, served := a.served(kueueWorkload); !served {
		return jobs, nil
	}
	requests, err := kueue.List(a.claims.ctx, a.clients.Dynamic, a.Namespace)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return jobs, nil
	}
	for _, request := range requests {
		if job := metav1.GetControllerOf(request); job != nil && chosen(request) {
			jobs.Insert(job.UID)
		}
	}
	return jobs, err
}
