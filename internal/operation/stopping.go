package operation

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/workload"
)

// prepareStop does the part of a stop that takes the cluster's credential, which no worker has.
func (r *run) prepareStop(ctx context.Context, request *release.Request) (err error) {
	if request.Tops, err = r.topsOfPods(ctx); err != nil {
		return err
	}
	if err = r.leaveQueues(ctx); errors.Is(err, errNoRightToQueues) {
		request.Abort = err.Error()
		return nil
	}
	return err
}

// undoStop follows a failure. A stop that made no revision cannot be resumed, so nothing else would put its jobs back into their queues.
func (r *run) undoStop(ctx context.Context, failed release.Report) error {
	if r.op.Kind != instance.Stop || failed.Revision > 0 || r.record.ResumeTo > 0 {
		return nil
	}
	if err := r.rejoinQueues(ctx); !errors.Is(err, errNoRightToQueues) {
		return err
	}
	return nil
}

// topsOfPods gives for each of the instance's pods the furthest owner that Helm has marked. Operators copy the mark downwards.
func (r *run) topsOfPods(ctx context.Context) (map[types.UID]metav1.OwnerReference, error) {
	tenant, err := r.place.Clients()
	if err != nil {
		return nil, err
	}
	admin, err := r.Access.Admin(ctx, r.record.Cluster)
	if err != nil {
		return nil, err
	}
	pods, err := tenant.CoreV1().Pods(r.place.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	owners, tops := workload.Owners{}, map[types.UID]metav1.OwnerReference{}
	for i := range pods.Items {
		owners[pods.Items[i].UID] = &pods.Items[i]
	}
	if err := kube.NewOwnerReader(tenant, admin).Complete(ctx, r.place.Namespace, owners); err != nil {
		return nil, err
	}
	for i := range pods.Items {
		for _, ref := range owners.Above(&pods.Items[i]) {
			if owner := owners[ref.UID]; owner != nil && workload.AppliedBy(owner) == r.record.Name {
				tops[pods.Items[i].UID] = ref
			}
		}
	}
	return tops, nil
}
