package operation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/workload"
)

// switching is the part of a stop, a resume or a withdrawal that takes the cluster's credential, which no worker has.
type switching struct {
	*run
	// refusal is why a stop could not take its jobs out of their queues. All else is stopped regardless.
	refusal error
}

// before comes before each worker.
func (s *switching) before(ctx context.Context, request *release.Request) (err error) {
	switch {
	case request.Abort != "":
	case s.op.Kind == instance.Stop:
		if request.Tops, err = s.topsOfPods(ctx); err != nil {
			return err
		}
		if err = s.leaveQueues(ctx, nil); errors.Is(err, errNoRightToQueues) {
			s.refusal, err = err, nil
		}
	case s.op.Kind == instance.Resume && s.op.From == 0 && request.Wait.Phase == "":
		if err = s.rejoinQueues(ctx); errors.Is(err, errNoRightToQueues) {
			return s.abortWith(ctx, request, err)
		}
	}
	return err
}

func (s *switching) abortWith(ctx context.Context, request *release.Request, why error) error {
	request.Abort = why.Error()
	return s.abort(ctx, s.id, instance.Outcome{Cause: request.Abort})
}

// after comes once a failure has its cause and its diagnosis.
func (s *switching) after(ctx context.Context, result *release.Report) error {
	if s.refusal != nil && result.Outcome == release.Succeeded {
		result.Outcome, result.Cause = release.Failed, "its jobs are still in their queues: "+s.refusal.Error()
	}
	done := result.Withdrawn
	if done == nil || done.Text == "" {
		return nil
	}
	// The cause is cut first, to leave room.
	result.Cause = fmt.Sprintf("%.1200s. %s", strings.TrimSuffix(result.Cause, "."), done.Text)
	if len(done.Queued) == 0 {
		return nil
	}
	err := s.leaveQueues(ctx, done.Queued)
	if errors.Is(err, errNoRightToQueues) {
		result.Cause += ". But " + err.Error() + ", so those jobs are still in their queues"
		return nil
	}
	return err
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
