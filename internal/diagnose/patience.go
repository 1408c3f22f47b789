package diagnose

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

const (
	// steadyTime is how long readiness must last where an operator, Kueue or a crash may yet undo it.
	steadyTime = 2 * time.Second
	// watchedPause is the time between looks while any news would show in a pod. It only guards against a change that was missed.
	watchedPause = time.Minute
	// longestPause bounds the time between looks while news may come as an event, or in an object that is not watched.
	longestPause = 20 * time.Second
)

// waits are how long a problem must last. Even a final one waits, since an operator may be about to replace its object.
// The cluster autoscaler leaves a GPU pod alone for 30 seconds on purpose, and then looks every 10.
var waits = map[outlook]time.Duration{
	certain: 0, final: 3 * time.Second, needsChange: 8 * time.Second, needsNode: 20 * time.Second, needsAutoscaler: time.Minute,
}

// Patience remembers since when each problem has stood, and since when nothing has moved. Its JSON is stored between looks.
type Patience struct {
	Problems map[string]time.Time `json:"problems,omitempty"`
	// Shape changes whenever a rollout takes a step, as it last did at ShapeSince.
	Shape      uint32    `json:"shape,omitempty"`
	ShapeSince time.Time `json:"shapeSince,omitzero"`
	// StillSince is zero while something is under way.
	StillSince time.Time `json:"stillSince,omitzero"`
	ReadySince time.Time `json:"readySince,omitzero"`
}

// steady notes that the goal is reached, and reports whether that counts by now.
func (p *Patience) steady(mustSettle bool, now time.Time) bool {
	if p.ReadySince.IsZero() {
		*p = Patience{ReadySince: now}
	}
	return !mustSettle || now.Sub(p.ReadySince) >= steadyTime
}

// judge returns a problem that has outlasted all hope, or else how soon one would. That is 0 if none is on its way there.
func (p *Patience) judge(a *assessment, roomIsComing bool, now time.Time) (cause *problem, due time.Duration) {
	earlier := p.Problems
	p.Problems, p.ReadySince = map[string]time.Time{}, time.Time{}
	p.noteMovement(a.shape(), roomIsComing || len(a.activity) > 0, now)
	for _, candidate := range a.problems {
		if candidate.outlook == mayPass || candidate.outlook != certain && candidate.at.Before(a.evidenceSince) {
			continue
		}
		since, seen := earlier[candidate.key()]
		if !seen {
			since = now
		}
		p.Problems[candidate.key()] = since
		if candidate.needsRoom() && p.StillSince.IsZero() {
			continue
		} else if candidate.needsRoom() && p.StillSince.After(since) {
			since = p.StillSince
		}
		left := waits[candidate.outlook] - now.Sub(since)
		if left <= 0 {
			return &candidate, 0
		}
		if due == 0 || left < due {
			due = left
		}
	}
	return nil, due
}

func (p *Patience) noteMovement(shape uint32, moving bool, now time.Time) {
	stepped := shape != p.Shape
	if stepped {
		p.Shape, p.ShapeSince = shape, now
	}
	if moving {
		p.StillSince = time.Time{}
	} else if stepped || p.StillSince.IsZero() {
		p.StillSince = now
	}
}

// again is the time until the next look. Nothing marks a hook as its release's, so the watches do not tell of one.
func (p *Patience) again(a *assessment, due time.Duration, now time.Time) time.Duration {
	if len(p.Problems) == 0 && a.onlyPodsAreAwaited() && all(a.workloads, func(w *workload) bool { return w.hook == nil }) {
		return watchedPause
	}
	pause := Backoff(now.Sub(p.ShapeSince))
	if due > 0 {
		return min(pause, due)
	}
	return pause
}

// Backoff is how soon to look again at something that no watch tells of, and that has not changed for a time.
func Backoff(unchanged time.Duration) time.Duration {
	return min(max(unchanged/4, time.Second), longestPause)
}

// onlyPodsAreAwaited is true if every workload that is not ready has all its pods, and those run.
func (o *observation) onlyPodsAreAwaited() bool {
	runs := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
	return !o.workloadsDone() && !o.operated &&
		!slices.ContainsFunc(o.workloads, func(w *workload) bool {
			complete := w.Running || len(w.Pods) >= int(w.Wanted) && len(w.Pods) > 0
			return w.awaited() && !w.Done && (!complete || !all(w.Pods, runs))
		})
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// stopping is true of a pod that is about to free what it holds. One stuck past its grace period is not.
func stopping(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && !podutil.IsPodTerminal(pod) && now.Before(pod.DeletionTimestamp.Add(time.Minute))
}

func (a *assessment) shape() uint32 {
	shape := fnv.New32a()
	for _, w := range a.workloads {
		if w.awaited() {
			_, _ = fmt.Fprintln(shape, w.uid, w.generation, w.Ready, w.Updated, len(w.Pods), len(w.OldPods))
		}
	}
	return shape.Sum32()
}
