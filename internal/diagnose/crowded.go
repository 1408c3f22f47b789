package diagnose

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// placeTime is how long after an admission the pods that it has preempted may still seem to stay.
const placeTime = 5 * time.Second

// waitsForNode is true of a pod that has its cards from Berth's cohort, while others fill the nodes. A check calls that a wait.
func (w *workload) waitsForNode(pod *corev1.Pod) bool {
	return snapshot.IsCrowdedOut(pod) && slices.ContainsFunc(w.requests, (*kueue.Workload).HoldsCohortCards)
}

func crowdedOut(w *workload, reasons string) problem {
	p := problem{Finding: w.finding(queuedCode, report.Warning, fmt.Sprintf("%s is admitted, and waits for room on a node", w.object))}
	p.Notes, p.Fields = []string{reasons}, shortResources(w, reasons)
	p.Help, p.CommandLine = "it starts by itself once others have ended; smaller pods may fit sooner", "`berth capacity` shows what is free"
	return p
}

// lacksOnlyNodes is true of a workload whose pods all run, or wait for a node or for Kueue, and some for a node.
func (a *assessment) lacksOnlyNodes(w *workload) bool {
	return slices.ContainsFunc(w.Pods, w.waitsForNode) && !a.hasError(w) &&
		all(w.Pods, func(pod *corev1.Pod) bool { return !w.isStarting(pod) || w.waitsForNode(pod) })
}

// nodeIsNear keeps an operation going while a borrower's pods may be on their way out. A brief look cannot tell.
func (g *glance) nodeIsNear(ctx context.Context, w *workload) bool {
	justAdmitted := func(request *kueue.Workload) bool { return time.Since(request.ReservedAt()) < placeTime }
	return !g.Overdue && (g.Brief || slices.ContainsFunc(w.requests, justAdmitted) || g.Vacating != nil && g.Vacating(ctx))
}
