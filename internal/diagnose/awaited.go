package diagnose

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/report"
)

// Awaited is a workload that is not ready yet.
type Awaited struct {
	Object report.Object
	// Custom says that it is an operator's. Helm cannot tell when that is ready.
	Custom bool
	// Queue is the LocalQueue that it waits in, if all that it lacks is its turn.
	Queue string
	// Failure is why it has failed for good.
	Failure string
}

// Awaited lists the workloads that keep the latest revision from being ready. Helm waits for hooks itself.
// queued says that some workload waits in a queue, or has been admitted and runs to an end that nothing awaits.
func (r *Release) Awaited(ctx context.Context) (awaited []Awaited, queued bool, err error) {
	o, err := r.observe(ctx)
	if err != nil {
		return nil, false, err
	}
	a := assess(o)
	for _, w := range o.workloads {
		if !w.awaited() || w.hook != nil {
			continue
		}
		if queued = queued || w.queued() && (w.Running || !w.Done); !w.Done {
			awaited = append(awaited, Awaited{Object: w.object, Custom: !w.builtIn(), Queue: a.waitsIn(w), Failure: w.Failure})
		}
	}
	return awaited, queued, nil
}

// waitsIn is "" while the pods that were admitted are still starting.
func (a *assessment) waitsIn(w *workload) string {
	starting := func(pod *corev1.Pod) bool {
		return !gatedByKueue(pod) && !podutil.IsPodReady(pod) && !podutil.IsPodTerminal(pod) && pod.DeletionTimestamp == nil
	}
	waits := false
	for _, p := range a.problems {
		if *p.Object == w.object && p.Severity == report.Error {
			return ""
		}
		waits = waits || *p.Object == w.object && p.Code == queuedCode
	}
	if !waits || slices.ContainsFunc(w.Pods, starting) {
		return ""
	}
	return w.requests[slices.IndexFunc(w.requests, isHeld)].Spec.Queue
}
