package operation

import (
	"context"
	"errors"
	"slices"

	helmkube "helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload"
)

// Kueue undoes anyone else's suspension of a job that it has admitted, so a stop deactivates the job's Workload. Whoever may
// change a Workload can also raise its priority. So tenants may not, and the server does it with the cluster's credential.

// leaveQueues takes some of the instance's jobs out, or all if only is nil. Workloads that stand for pods go with those pods.
func (r *run) leaveQueues(ctx context.Context, only []types.UID) error {
	tenant, requests, err := r.requestsToKueue(ctx)
	if err != nil || len(requests) == 0 {
		return err
	}
	owners := workload.Owners{}
	for _, request := range requests {
		owners[request.UID] = request
	}
	if err := kube.NewOwnerReader(tenant).Complete(ctx, r.place.Namespace, owners); err != nil {
		return err
	}
	requests = slices.DeleteFunc(requests, func(request *kueue.Workload) bool {
		ref := metav1.GetControllerOf(request)
		return ref == nil || ref.Kind == workload.PodKind.Kind || owners[ref.UID] == nil || workload.AppliedBy(owners[ref.UID]) != r.record.Name ||
			!request.Active() || request.Is("Finished") || r.keepsItsPods(ref, owners[ref.UID]) || only != nil && !slices.Contains(only, ref.UID)
	})
	return r.changeRequests(ctx, requests, func(request *kueue.Workload, admin *kube.Clients) error {
		return request.Deactivate(ctx, admin.Dynamic, r.record.Name)
	})
}

// keepsItsPods is true of a job that only a deletion would stop, and that asks to be kept. It must go on counting in its queue.
func (r *run) keepsItsPods(ref *metav1.OwnerReference, job metav1.Object) bool {
	kind, outline := r.place.Kinds.Get(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()), &unstructured.Unstructured{}
	outline.SetLabels(job.GetLabels())
	return job.GetAnnotations()[helmkube.ResourcePolicyAnno] == helmkube.KeepPolicy && kind != nil && kind.IgnoresStop != nil && kind.IgnoresStop(outline)
}

// rejoinQueues comes once a revision that starts the instance is applied, and before a resume. What an admin has deactivated stays so.
func (r *run) rejoinQueues(ctx context.Context) error {
	_, requests, err := r.requestsToKueue(ctx)
	if err != nil {
		return err
	}
	requests = slices.DeleteFunc(requests, func(request *kueue.Workload) bool { return request.StoppedBy() != r.record.Name })
	return r.changeRequests(ctx, requests, func(request *kueue.Workload, admin *kube.Clients) error {
		return request.Reactivate(ctx, admin.Dynamic)
	})
}

func (r *run) requestsToKueue(ctx context.Context) (tenant *kube.Clients, _ []*kueue.Workload, err error) {
	if tenant, err = r.place.Clients(); err != nil {
		return nil, nil, err
	}
	requests, err := kueue.List(ctx, tenant.Dynamic, r.place.Namespace)
	if apierrors.IsNotFound(err) {
		return tenant, nil, nil
	}
	return tenant, requests, err
}

var errNoRightToQueues = fault.Forbidden.Errorf("Berth may not patch Kueue's Workloads: the cluster's health lists the rights that it lacks")

func (r *run) changeRequests(ctx context.Context, requests []*kueue.Workload, change func(*kueue.Workload, *kube.Clients) error) error {
	if len(requests) == 0 {
		return nil
	}
	admin, err := r.Access.Admin(ctx, r.record.Cluster)
	if err != nil {
		return err
	}
	var errs []error
	for _, request := range requests {
		err := change(request, admin)
		if apierrors.IsForbidden(err) && kube.RenewRights(ctx, admin) {
			err = change(request, admin)
		}
		if apierrors.IsForbidden(err) {
			return errNoRightToQueues
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
