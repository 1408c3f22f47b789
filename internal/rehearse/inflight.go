package rehearse

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload/apps"
)

// WithInFlight applies releases that have been accepted, and that the snapshot may show in part or in whole, so that they hold
// their share of quotas and nodes. They have no result. Those outside a namespace are other tenants', and leave nothing
// but their pods on the nodes, so that no chart can probe for their objects.
func (w World) WithInFlight(ctx context.Context, namespace string, inFlight ...Release) (World, error) {
	if len(inFlight) == 0 {
		return w, nil
	}
	hold := func(ctx context.Context, w World, scoring scheduler.ScoringStrategy) (World, error) {
		return w.hold(ctx, namespace, inFlight, scoring)
	}
	after, err := hold(ctx, w, scheduler.LeastAllocated)
	return after.from(w, hold), err
}

func (w World) hold(ctx context.Context, namespace string, inFlight []Release, scoring scheduler.ScoringStrategy) (World, error) {
	for _, r := range inFlight {
		r.Options.TakeOwnership, r.Options.ForceConflicts = true, !r.Options.ForceReplace
		rehearsal := w.prepare(ctx, r)
		p := rehearsal.begin(controllers.Order{Scoring: scoring})
		if p.inFlight = true; !w.snapshot.Knows(snapshot.Pod, r.Namespace) {
			// Its pods cannot be adopted, so they make way for their stand-ins.
			for _, pod := range p.world.nodes.PodsOf(r.Namespace) {
				if slices.ContainsFunc(manifests(r.Objects...), workloadOf(pod).Names) {
					p.world.nodes.Vacate(pod)
				}
			}
		}
		if rehearsal.apply(p); p.controllers.Err() != nil {
			return w, p.controllers.Err()
		}
		if w.nodes = p.world.nodes; r.Namespace == namespace {
			w.api = p.api
		}
	}
	return w, nil
}

// workloadOf goes by the pod alone, for a namespace of which nothing else is known.
func workloadOf(pod *corev1.Pod) cause.Ref {
	ref := cause.ControllerOf(pod)
	if ref.Name == "" {
		ref.Kind, ref.Name = snapshot.Pod, pod.Name
	}
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		ref.Kind, ref.Name = apps.Deployment.GroupKind(), strings.TrimSuffix(ref.Name, "-"+hash)
	}
	return ref
}
