package diagnose

import (
	"context"
	"errors"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

// Goal is what an operation waits for. Its JSON is stored while the operation waits.
type Goal struct {
	Revision int `json:"revision,omitempty"`
	// Since is when an operation began that makes no revision, such as a resume. Without it, Revision is the operation's own.
	Since time.Time `json:"since,omitzero"`
	// Applied says that the revision's objects are on the cluster. They are awaited, unless Hook is.
	Applied bool           `json:"applied,omitempty"`
	Hook    *report.Object `json:"hook,omitempty"`
}

// Same is true of two goals that wait for the same thing.
func (g Goal) Same(other Goal) bool {
	return g.Revision == other.Revision && g.Since.Equal(other.Since) && g.Applied == other.Applied && ptr.Equal(g.Hook, other.Hook)
}

// Look says how to look at a Goal.
type Look struct {
	Goal
	// Patience is kept from one look to the next: a problem must be seen to last before it is hopeless.
	Patience *Patience
	// Brief reads only what tells whether the goal is reached, and not why it is not.
	Brief bool
	// Overdue says that the time is up. A Job that still runs well then counts as ready.
	Overdue bool
	// Autoscaled, if set, tells whether the cluster adds nodes on demand.
	Autoscaled func(context.Context) bool
	// Vacating, if set, tells whether a pod of any namespace is about to free accelerators.
	Vacating func(context.Context) bool
	// Lists, if set, are shared with other looks.
	Lists *Lists
}

// Progress answers "is the goal reached, and if not, can it still be?".
type Progress struct {
	// Ready means that the hook has completed, or that the release runs or lacks only its turn in a queue.
	Ready bool
	// Queued names the workloads that a ready release leaves in their queues, and Unfinished the Jobs that have outlasted the time.
	Queued, Unfinished string
	// Crowded names those that Berth's cohort has admitted, and for which no node has room yet.
	Crowded string
	// Overtaken means that someone else has removed the release or changed its records.
	Overtaken bool
	// Hopeless means that the goal cannot be reached unless someone acts.
	// A slow pull, a model that loads and a node that may come are never hopeless.
	Hopeless bool
	// Text is one line: the cause if there is one, or else what is awaited. It holds no log line.
	Text string
	// Findings hold log lines once Hopeless.
	Findings []report.Finding
	// Again is when to look again if none of the release's pods, workloads and records changes.
	Again time.Duration
}

// Progress looks once. It is the one judge of when an operation's wait is over.
func (r *Release) Progress(ctx context.Context, look Look) (Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	awaited, err := r.revisionOf(ctx, look.Goal)
	if awaited == nil || err != nil {
		return Progress{Overtaken: err == nil}, err
	}
	g := &glance{Look: look, release: r, began: time.Now()}
	if err := g.observe(ctx, awaited); err != nil {
		return Progress{}, err
	}
	return g.judge(ctx, time.Now())
}

// revisionOf is nil if the goal has been overtaken.
func (r *Release) revisionOf(ctx context.Context, goal Goal) (*revision, error) {
	resource, history, err := r.history(ctx)
	if errors.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	last, awaited := history.Last(), history.Find(goal.Revision)
	switch own := goal.Since.IsZero(); {
	case awaited.Number == 0, last.Status == common.StatusUninstalled:
		return nil, nil
	case own && (awaited.Number != last.Number || !last.Status.IsPending()):
		return nil, nil
	case goal.Applied && last.Status == common.StatusUninstalling:
		return nil, nil
	}
	return r.load(ctx, resource, awaited.Record)
}

func (g *glance) judge(ctx context.Context, now time.Time) (Progress, error) {
	a := assess(g.observation)
	for _, p := range g.stalls() {
		a.add(p)
	}
	progress := g.readiness(ctx, a)
	if progress.Ready && !g.Patience.steady(g.mustSettle(a) && !g.Overdue, now) {
		return Progress{Text: "making sure that the workloads stay up", Again: steadyTime}, nil
	} else if progress.Ready {
		return progress, nil
	}
	room, err := g.roomIsComing(ctx, a, now)
	if err != nil {
		return Progress{}, err
	}
	cause, due := g.Patience.judge(a, room, now)
	if progress.Again = g.Patience.again(a, due, now); cause != nil {
		progress.Hopeless, progress.Text = true, cause.line()
	}
	if !g.Brief && (cause != nil || g.Overdue) {
		g.release.quoteLogs(ctx, a)
	}
	progress.Findings = a.findings()
	return progress, nil
}

// roomIsComing is true while some pod of the namespace is stopping, or for a pod that Kueue has admitted, one
// with accelerators anywhere. It is asked only if a problem could end by that.
func (g *glance) roomIsComing(ctx context.Context, a *assessment, now time.Time) (bool, error) {
	if g.Brief || !slices.ContainsFunc(a.problems, problem.needsRoom) {
		return false, nil
	}
	lacksNode := func(p problem) bool { return p.Code == "run/unschedulable" }
	if g.Vacating != nil && slices.ContainsFunc(a.workloads, (*workload).queued) && slices.ContainsFunc(a.problems, lacksNode) && g.Vacating(ctx) {
		return true, nil
	}
	pods, err := g.namespacePods(ctx)
	for i := range pods {
		if stopping(&pods[i], now) {
			return true, nil
		}
	}
	return false, err
}
