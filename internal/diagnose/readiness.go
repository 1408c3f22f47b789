package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// excuseWorkloads counts as done those that an operation does not wait for to the end.
func (g *glance) excuseWorkloads() {
	jobsAlone := g.jobsAlone()
	for _, w := range g.workloads {
		deployment, _ := g.owners[w.uid].(*appsv1.Deployment)
		switch {
		case w.hook != nil:
			// Nothing else would start a hook that is suspended.
			w.Done = w.Done && !w.Suspended
		case w.Failure != "" && w.FailedAt.Before(g.Since):
			// It had failed before it was stopped, which is no fault of the resume.
			w.Done, w.Failure, w.Pods = true, "", nil
		case jobsAlone && w.Running, deployment != nil && deployment.Spec.Paused:
			w.Done = true
		}
	}
}

// jobsAlone is true of a release whose workloads all run to completion. That may take days, so it is ready once they run.
func (o *observation) jobsAlone() bool {
	return all(o.workloads, func(w *workload) bool { return w.hook != nil || w.kind.Finishes })
}

// readiness fills in Ready, and what goes with either answer.
func (g *glance) readiness(ctx context.Context, a *assessment) Progress {
	if len(g.removed) > 0 {
		return Progress{Text: a.obstacle("")}
	}
	if g.Hook != nil {
		started := slices.ContainsFunc(a.objects, func(d declared) bool { return d.hook != nil })
		ready := started && all(a.workloads, func(w *workload) bool { return w.hook == nil || w.Done })
		return Progress{Ready: ready, Text: a.hookObstacle(*g.Hook)}
	}
	var queued, crowded, unfinished []string
	for _, w := range a.workloads {
		switch queue := a.waitsIn(w); {
		case w.Done, w.Ready > 0 && a.jobsAlone() && a.runsWell(w):
		case queue != "" && (g.Overdue || !slices.ContainsFunc(w.requests, isAboutToStart)):
			queued = append(queued, fmt.Sprintf("%s in LocalQueue %s", w.object, queue))
		case a.lacksOnlyNodes(w) && !g.nodeIsNear(ctx, w):
			crowded = append(crowded, w.object.String())
		case g.Overdue && a.runsWell(w):
			unfinished = append(unfinished, w.object.String())
		default:
			return Progress{Text: a.obstacle("")}
		}
	}
	if lagging := g.lagging(a); lagging != "" {
		return Progress{Text: cmp.Or(a.claimObstacle(), lagging)}
	}
	return Progress{Ready: true, Queued: strings.Join(queued, ", "), Crowded: strings.Join(crowded, ", "), Unfinished: strings.Join(unfinished, ", ")}
}

// hookObstacle does not name what else is under way, such as a Job that has outlasted the timeout.
func (a *assessment) hookObstacle(hook report.Object) string {
	if text := a.obstacle(""); slices.ContainsFunc(a.problems, problem.isError) || strings.Contains(text, hook.String()) {
		return text
	}
	return fmt.Sprintf("waiting for the hook %s", hook)
}

func (a *assessment) claimObstacle() string {
	if i := slices.IndexFunc(a.problems, func(p problem) bool { return p.Code == unboundCode }); i >= 0 {
		return a.problems[i].line()
	}
	return ""
}

// lagging says what is awaited besides the workloads. A queue excuses what it holds back, and the claims that those mount.
func (g *glance) lagging(a *assessment) string {
	held, mounted := slices.ContainsFunc(a.workloads, (*workload).queued), sets.New[string]()
	for _, w := range a.workloads {
		if held {
			addClaimNames(mounted, w.Object)
		}
	}
	for _, c := range a.releaseClaims() {
		if c.source.is("PersistentVolumeClaim") && c.Status.Phase != corev1.ClaimBound && !mounted.Has(c.Name) {
			return fmt.Sprintf("waiting for the claim %s to bind", c.Name)
		}
	}
	for _, l := range g.laggards {
		if !held || l.GetLabels()[kueue.QueueLabel] == "" {
			return a.secrets.Text(fmt.Sprintf("waiting for %s: %s", l.object, firstLine(l.why)))
		}
	}
	return ""
}

// addClaimNames looks at any depth, since an unknown kind may keep its volumes anywhere.
func addClaimNames(names sets.Set[string], value any) {
	switch value := value.(type) {
	case map[string]any:
		if name, named := value["claimName"].(string); named {
			names.Insert(name)
		}
		for _, field := range value {
			addClaimNames(names, field)
		}
	case []any:
		for _, item := range value {
			addClaimNames(names, item)
		}
	}
}

// waitsIn is the LocalQueue of a workload that lacks only its turn. It is "" while the pods that were admitted are still starting.
func (a *assessment) waitsIn(w *workload) string {
	waits := slices.ContainsFunc(a.problems, func(p problem) bool { return *p.Object == w.object && p.isWait() })
	held := slices.IndexFunc(w.requests, isHeld)
	if !waits || held < 0 || a.hasError(w) || slices.ContainsFunc(w.Pods, w.isStarting) {
		return ""
	}
	return w.requests[held].Spec.Queue
}

// isStarting is asked while some of the workload's pods wait. Berth's cohort may start a part of an operator's group, such as a
// LeaderWorkerSet's leader, which then runs and cannot become ready without the rest.
func (w *workload) isStarting(pod *corev1.Pod) bool {
	if !w.builtIn() && pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(w.requests, (*kueue.Workload).HoldsCohortCards) {
		return false
	}
	return !gatedByKueue(pod) && !podutil.IsPodReady(pod) && !podutil.IsPodTerminal(pod) && pod.DeletionTimestamp == nil
}

func (a *assessment) hasError(w *workload) bool {
	return slices.ContainsFunc(a.problems, func(p problem) bool { return *p.Object == w.object && p.isError() })
}

// runsWell is true of a Job that is getting on with its work. One that has completed some pods may be between two, or take turns for room.
func (a *assessment) runsWell(w *workload) bool {
	if !w.is("Job") || w.Failure != "" {
		return false
	}
	runs := slices.ContainsFunc(w.Pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(containersOf(w, pod), func(c container) bool { return c.status.State.Running != nil })
	})
	if w.Ready > 0 {
		return runs || !a.hasError(w)
	}
	return runs && !a.hasError(w)
}

// mustSettle is true where readiness may be only a moment's: an operator or Kueue has yet to act, a Job's pod may fail at once,
// a restarted container may end again, or the event that tells of a failure may be on its way.
func (g *glance) mustSettle(a *assessment) bool {
	if g.Hook != nil || g.expired {
		return g.expired
	}
	return slices.ContainsFunc(a.workloads, func(w *workload) bool { return w.queued() || w.Running || w.mayEndAgain() }) ||
		slices.ContainsFunc(a.objects, func(d declared) bool {
			return !d.builtIn() && (d.workloadKind() != nil || rehearse.MayMakePods(d.Unstructured))
		})
}
