package release

import (
	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/kube/kueue"
)

var kueueWorkload = schema.GroupKind{Group: kueue.Group, Kind: "Workload"}

// deactivatedAmong are the objects that Kueue keeps suspended. It has changed them, and would undo any other
// change of their suspension, so neither a stop nor a resume applies them.
func (a *attempt) deactivatedAmong(objects kube.ResourceList) (kube.ResourceList, error) {
	deactivated, err := a.deactivated()
	if err != nil || len(deactivated) == 0 {
		return nil, err
	}
	return whereLive(objects, func(live *unstructured.Unstructured) bool { return deactivated.Has(live.GetUID()) })
}

// deactivated are the objects whose Workload is inactive. The server sees to that before a stop, since a workspace may not.
func (a *attempt) deactivated() (sets.Set[types.UID], error) {
	jobs := sets.New[types.UID]()
	if _, served := a.served(kueueWorkload); !served {
		return jobs, nil
	}
	requests, err := kueue.List(a.claims.ctx, a.clients.Dynamic, a.Namespace)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return jobs, nil
	}
	for _, request := range requests {
		if job := metav1.GetControllerOf(request); job != nil && !request.Active() && !request.Is("Finished") {
			jobs.Insert(job.UID)
		}
	}
	return jobs, err
}
