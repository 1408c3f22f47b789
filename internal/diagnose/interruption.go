package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
)

const (
	interruptedCode = "run/interrupted"
	takenBack       = "what it had borrowed was taken back by its owner; it starts again by itself"
	// reclaimTime is how long a workload whose victims are still ending counts as starting, and not as left in its queue.
	reclaimTime = 2 * time.Minute
	// firstTryTime is the same for one that Kueue has yet to try.
	firstTryTime = 10 * time.Second
)

// Interruption is what a server remembers of one. The cluster keeps no lasting sign of it where Kueue deletes a pod with its Workload.
type Interruption struct {
	Workloads []report.Object
	Why       string
}

// SetInterruption says which workloads wait because their borrowed quota was taken back. If nobody says, their Workloads decide.
func (r *Release) SetInterruption(i Interruption) { r.interruption = &i }

// whyInterrupted is "" for a workload that is not.
func (o *observation) whyInterrupted(w *workload) string {
	switch {
	case o.interruption != nil && slices.Contains(o.interruption.Workloads, w.object):
		return o.interruption.Why
	case o.interruption == nil && slices.ContainsFunc(w.requests, func(request *kueue.Workload) bool { return request.Active() && request.Reclaim() != nil }):
		return takenBack
	}
	return ""
}

// assessInterruption puts one finding in the place of those that follow from it, of the workload's problems from an index on.
// The ResourceQuota counts a pod until it has ended, so it may refuse the pod's replacement for as long.
func (a *assessment) assessInterruption(w *workload, from int) {
	why := a.whyInterrupted(w)
	if why == "" {
		return
	}
	p := problem{Finding: w.finding(interruptedCode, report.Warning, fmt.Sprintf("%s was interrupted: %s", w.object, why)), at: w.seenAt}
	p.Help = "wait, or make room within the guarantee: ask for less, stop something else, or ask an admin for a larger one"
	ending := slices.ContainsFunc(w.allPods(), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	kept := a.problems[:from]
	for _, other := range slices.Clone(a.problems[from:]) {
		switch {
		case other.Code == "run/quota" && ending:
		case other.Code == "run/quota":
			p.Notes = append(p.Notes, other.Message)
		case other.Code == queuedCode:
			p.Notes = append(p.Notes, other.Message)
		default:
			kept = append(kept, other)
		}
	}
	a.problems = append(kept, p)
}

func (p problem) isWait() bool { return p.Code == queuedCode || p.Code == interruptedCode }

// isAboutToStart is true of a request that Kueue has only just got, or for which it is stopping others.
func isAboutToStart(request *kueue.Workload) bool {
	age, condition := time.Since(request.CreationTimestamp.Time), meta.FindStatusCondition(request.Status.Conditions, "QuotaReserved")
	if condition == nil {
		return request.Active() && age < firstTryTime
	}
	return request.Active() && age < reclaimTime && strings.Contains(condition.Message, "Pending the preemption of")
}

// wasReclaimed is true of a bare pod that Kueue has deleted to give its quota back.
func (o *observation) wasReclaimed(d declared) bool {
	return d.is("Pod") && slices.ContainsFunc(o.events, func(event *corev1.Event) bool {
		reclaim := kueue.ReclaimIn(event)
		return reclaim != nil && reclaim.Pod == d.GetName() && !reclaim.At.Before(o.Info.LastDeployed.Truncate(time.Second))
	})
}
