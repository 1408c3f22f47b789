package rehearse

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Demand is what a release took in its rehearsal, pod by pod.
type Demand struct {
	Namespace, Release string
	Snapshot           *snapshot.Snapshot
	Arrivals           []controllers.Arrival
	// ObjectsAt is the moment, as in an Arrival, at which the release's objects were applied.
	ObjectsAt int
	// Leaving are the pods on nodes that it had and has no more, and Staying those that it still has.
	Leaving, Staying []*corev1.Pod
	Quota            []cause.QuotaUse
	// QuotaOf is what a pod uses of the keys that the API server enforces, while it runs.
	QuotaOf func(*corev1.Pod) held.Quota
}

// Demand is worked out only when asked for.
func (result *Result) Demand(ctx context.Context) Demand {
	f := result.footprint
	if f == nil || f.play == nil {
		return Demand{}
	}
	p := f.play
	p.controllers.SetContext(ctx)
	d := Demand{Namespace: p.Namespace, Release: p.Name, Snapshot: f.before.snapshot, ObjectsAt: f.objectsAt, Quota: result.Quota}
	d.Arrivals = p.controllers.Arrivals(f.endAt)
	found := f.ownObjects()
	for _, pod := range f.before.nodes.PodsOf(p.Namespace) {
		// A StatefulSet's new pod has the name of the old one.
		now, was := apiserver.Get[corev1.Pod](p.api, pod.Namespace, pod.Name), apiserver.Get[corev1.Pod](f.before.api, pod.Namespace, pod.Name)
		switch {
		case was == nil:
		case now == nil || now.UID != was.UID:
			d.Leaving = append(d.Leaving, was)
		case was.DeletionTimestamp == nil && found.owns(cause.Ref{Kind: snapshot.Pod, Name: pod.Name}):
			d.Staying = append(d.Staying, was)
		}
	}
	d.QuotaOf = func(pod *corev1.Pod) (usage held.Quota) {
		p.api.WithGates(func() { usage = p.api.QuotaWhileRunning(pod) })
		return usage
	}
	return d
}
