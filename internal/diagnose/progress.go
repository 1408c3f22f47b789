package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/report"
)

// Progress answers "why is this release not ready, and can it still succeed?".
type Progress struct {
	// Revision is the latest stored one. Until an operation has stored its own, this is about the one before.
	Revision int
	// Ready means that the workloads are up to date and ready, the Jobs complete and the claims bound.
	Ready bool
	// Hopeless means that the revision cannot become ready unless someone acts.
	// A slow pull, a model that loads and a node on its way are never hopeless.
	Hopeless bool
	// Text is one line: the cause if there is one, or else what is awaited. It holds no log line.
	Text string
	// Findings hold log lines once Hopeless.
	Findings []report.Finding
}

// Progress is for asking every second or two, of one Release: a problem must be seen to last before it is Hopeless.
// If the release has no revision yet, the error is fault.NotFound.
func (r *Release) Progress(ctx context.Context) (Progress, error) {
	o, err := r.observe(ctx)
	if err != nil {
		return Progress{}, err
	}
	a := assess(o)
	progress := Progress{Revision: o.Version, Ready: a.ready(), Text: a.summary()}
	if cause := r.clock.judge(a, time.Now()); cause != nil && !progress.Ready {
		progress.Hopeless, progress.Text = true, cause.line()
		r.quoteLogs(ctx, a)
	}
	progress.Findings = a.findings()
	return progress, nil
}

func (a *assessment) findings() []report.Finding {
	all := report.Report{Findings: slices.Clone(a.remarks)}
	for _, p := range a.problems {
		all.Findings = append(all.Findings, p.Finding)
	}
	all.Settle()
	return all.Findings
}

func (a *assessment) ready() bool {
	unbound := func(c claim) bool { return c.Status.Phase != corev1.ClaimBound }
	return a.workloadsDone() && !slices.ContainsFunc(a.releaseClaims(), unbound)
}

func (p problem) line() string {
	if len(p.Notes) == 0 {
		return p.Message
	}
	return p.Message + ": " + firstLine(p.Notes[0])
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

func (a *assessment) summary() string {
	for _, p := range a.problems {
		if p.Severity == report.Error {
			return p.line()
		}
	}
	if a.ready() {
		return "every workload is ready"
	}
	if len(a.activity) > 0 {
		return a.activity[0]
	}
	if i := slices.IndexFunc(a.problems, func(p problem) bool { return p.Code == queuedCode }); i >= 0 {
		return a.problems[i].line()
	}
	for _, w := range a.workloads {
		if w.awaited() && !w.Done {
			return fmt.Sprintf("waiting for %s: %d of %d ready, %d up to date", w.object, w.Ready, w.Wanted, w.Updated)
		}
	}
	return "waiting for a claim to bind"
}

// waits are how long a problem must last. Even a final one waits, since Helm may be about to replace its object.
var waits = map[outlook]time.Duration{final: 3 * time.Second, needsChange: 8 * time.Second, needsNode: 20 * time.Second}

// patience remembers since when each problem has stood, and since when nothing has moved.
type patience struct {
	since      map[string]time.Time
	shape      string
	stillSince time.Time
}

// judge returns a problem that has outlasted all hope, or nil.
func (p *patience) judge(a *assessment, now time.Time) (cause *problem) {
	if shape := a.shape(); shape != p.shape || len(a.activity) > 0 || slices.ContainsFunc(a.pods(), func(pod *corev1.Pod) bool { return stopping(pod, now) }) {
		p.shape, p.stillSince = shape, now
	}
	earlier := p.since
	p.since = map[string]time.Time{}
	for _, candidate := range a.problems {
		if candidate.outlook == mayPass || a.Version > 1 && candidate.at.Before(a.Info.LastDeployed.Truncate(time.Second)) {
			continue
		}
		key := fmt.Sprint(a.Version, candidate.key())
		since, seen := earlier[key]
		if !seen {
			since = now
		}
		p.since[key] = since
		if candidate.outlook != final && p.stillSince.After(since) {
			since = p.stillSince
		}
		if cause == nil && now.Sub(since) >= waits[candidate.outlook] {
			cause = &candidate
		}
	}
	return cause
}

// stopping is true of a pod that is about to free what it holds. One stuck past its grace period is not.
func stopping(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && !podutil.IsPodTerminal(pod) && now.Before(pod.DeletionTimestamp.Add(time.Minute))
}

// shape changes whenever a rollout takes a step.
func (a *assessment) shape() string {
	var shape strings.Builder
	fmt.Fprint(&shape, a.Version)
	for _, w := range a.workloads {
		if w.awaited() {
			fmt.Fprintln(&shape, w.uid, w.generation, w.Ready, w.Updated, len(w.Pods), len(w.OldPods))
		}
	}
	return shape.String()
}
