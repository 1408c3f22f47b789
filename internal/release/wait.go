package release

import (
	"context"
	"errors"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/diagnose"
)

const (
	// parkTime is how long a worker waits before it leaves the waiting to the server. Most small releases need less.
	parkTime = 2 * time.Second
	// maxLeaving bounds what is stored of the objects that must go. The next attempt finds any others.
	maxLeaving = 20
)

var errParked = errors.New("the attempt has parked")

// Wait is what a parked operation waits for, and all that its later attempts must remember. Its JSON is a stored format.
type Wait struct {
	// Phase is empty until an attempt has parked.
	Phase Phase `json:"phase,omitempty"`
	// Leaving are the objects that must go. If there are none, Goal is awaited.
	Leaving  []diagnose.Leaving `json:"leaving,omitempty"`
	Goal     diagnose.Goal      `json:"goal,omitzero"`
	Patience diagnose.Patience  `json:"patience,omitzero"`
	// Ready says that the wait for the workloads is over. Queued, Crowded and Unfinished are those of diagnose.Progress.
	Ready      bool   `json:"ready,omitempty"`
	Queued     string `json:"queued,omitempty"`
	Crowded    string `json:"crowded,omitempty"`
	Unfinished string `json:"unfinished,omitempty"`
	// MayFail says that the operation goes on even if the awaited hook fails. Failure is then why it has.
	MayFail bool   `json:"mayFail,omitempty"`
	Failure string `json:"failure,omitempty"`
	// HookClaims are the claims that the operation's hooks have made.
	HookClaims []types.UID `json:"hookClaims,omitempty"`
	// Warning is what the operation has left undone so far.
	Warning string `json:"warning,omitempty"`
}

// Reach notes that the goal is reached.
func (w *Wait) Reach(progress diagnose.Progress) {
	if w.Goal.Hook == nil {
		w.Ready, w.Queued, w.Crowded, w.Unfinished = true, progress.Queued, progress.Crowded, progress.Unfinished
	}
}

// await is the one way in which a worker waits. If over is still false after a moment, it ends the attempt as Parked.
// The next attempt then starts from the top.
func (a *attempt) await(phase Phase, over func() (bool, error)) error {
	a.report(Report{Phase: phase})
	start := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, 400*time.Millisecond) {
		done, err := over()
		switch {
		case done:
			return nil
		case a.ctx.Err() != nil:
			return context.Cause(a.ctx)
		case errors.Is(err, errParked), err == nil && time.Since(start) >= parkTime:
			parked := a.Wait
			parked.Phase = phase
			a.report(Report{Outcome: Parked, Wait: &parked})
			return errParked
		case err != nil:
			return err
		}
		time.Sleep(pause)
	}
}

// awaitGone waits until left gives no object.
func (a *attempt) awaitGone(left func() ([]diagnose.Leaving, error)) error {
	return a.await(Removing, func() (bool, error) {
		objects, err := left()
		a.Wait.Leaving = objects[:min(len(objects), maxLeaving)]
		return err == nil && len(objects) == 0, err
	})
}

// awaitRemaining waits until the objects are gone.
func (a *attempt) awaitRemaining(objects []diagnose.Leaving) error {
	if len(objects) == 0 {
		return nil
	}
	return a.awaitGone(func() (_ []diagnose.Leaving, err error) {
		objects, err = a.running.Remaining(a.claims.ctx, objects)
		return objects, err
	})
}

// awaitDeleted waits for what Helm's client was told to delete.
func (a *attempt) awaitDeleted(objects kube.ResourceList) error {
	var leaving []diagnose.Leaving
	for _, info := range a.claims.withoutKept(objects) {
		leaving = append(leaving, diagnose.Leaving{Resource: info.Mapping.Resource, Kind: kindOf(info).Kind, Namespace: info.Namespace, Name: info.Name})
	}
	return a.awaitRemaining(leaving)
}

// awaitReady waits for the objects of a revision, which need not be the operation's own.
func (a *attempt) awaitReady(revision int) error {
	if a.Wait.Ready {
		return nil
	}
	goal := diagnose.Goal{Revision: revision, Applied: true}
	if a.records.made == nil {
		if goal.Since = a.Wait.Goal.Since; goal.Since.IsZero() {
			goal.Since = a.began
		}
	}
	return a.awaitGoal(Waiting, goal)
}

// awaitGoal only ever decides that the goal is reached. It leaves a failure to the server, which finds its cause.
func (a *attempt) awaitGoal(phase Phase, goal diagnose.Goal) error {
	if !goal.Same(a.Wait.Goal) {
		a.Wait.Patience, a.Wait.Failure = diagnose.Patience{}, ""
	}
	if a.Wait.Leaving, a.Wait.Goal = nil, goal; a.Wait.Failure != "" {
		return errors.New(a.Wait.Failure)
	}
	return a.await(phase, func() (bool, error) {
		progress, err := a.running.Progress(a.claims.ctx, diagnose.Look{Goal: goal, Patience: &a.Wait.Patience, Brief: true})
		switch {
		case progress.Overtaken && a.Verb == Resume && !goal.Since.IsZero():
			return false, errUninstalled
		case err != nil, progress.Overtaken, progress.Hopeless:
			return false, errParked
		case progress.Ready:
			a.Wait.Reach(progress)
		}
		return progress.Ready, nil
	})
}

// succeeded adds to a success what the wait has left behind.
func (a *attempt) succeeded(report Report) Report {
	report.Outcome, report.Queued, report.Crowded, report.Unfinished = Succeeded, a.Wait.Queued, a.Wait.Crowded, a.Wait.Unfinished
	return report
}
