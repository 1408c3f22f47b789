package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workload"
)

// renderTime bounds the work before anything is applied. The check has rendered the chart already, under a tighter limit.
const renderTime = 25 * time.Second

var errUninstalled = errors.New("the release was uninstalled outside Berth")

// attempt is one Request, in a worker process.
type attempt struct {
	Request
	// ctx ends, with the reason as its cause, when the operation is given up.
	ctx context.Context
	// report sends a message to the server. One with an Outcome ends the attempt.
	report  func(Report)
	began   time.Time
	helm    *action.Configuration
	cluster cluster
	running *diagnose.Release
	records *records
	claims  *claims
	kinds   workload.Registry
	// before is the history as the attempt found it, without a revision of its own.
	before    []*v1.Release
	rendering *time.Timer

	config  *rest.Config
	clients *kube.Clients
}

func (a *attempt) run() Report {
	history, err := a.records.history(a.Name)
	if err != nil {
		return Report{Outcome: Interrupted, Cause: err.Error()}
	}
	own := a.own(history)
	a.before = slices.DeleteFunc(slices.Clone(history), func(r *v1.Release) bool { return r == own })
	switch {
	case a.Verb == TakeOver:
		return a.takeOver(history)
	case a.Verb == Stop:
		return switcher{a}.stop(own)
	case a.Verb == Resume && a.From == 0:
		return switcher{a}.resume()
	case own != nil && !own.Info.Status.IsPending():
		return a.outcomeOf(own)
	case own == nil && a.Revision > 0:
		// Acting again would bring back what someone has removed.
		return Report{Outcome: Failed, Revision: a.Revision, Cause: errUninstalled.Error()}
	case a.Verb == Uninstall && len(history) == 0:
		return a.uninstalled()
	case a.Verb == Uninstall && !a.Exists:
		return Report{Outcome: Succeeded}
	}
	if err = a.checkPreconditions(history, own); err == nil {
		a.records.resumed = own
		if a.Verb == Deploy && installs(history, own) {
			a.records.replaced, a.before = a.before, nil
		}
		err = a.act()
	}
	return a.conclude(err)
}

// installs is true where helm upgrade --install would install, also over the history that an uninstall has kept.
func installs(history []*v1.Release, own *v1.Release) bool {
	if own != nil {
		return own.Info.Status == common.StatusPendingInstall
	}
	return len(history) == 0 || history[len(history)-1].Info.Status == common.StatusUninstalled
}

func (a *attempt) own(history []*v1.Release) *v1.Release {
	for _, revision := range history {
		if MadeBy(revision.Labels, revision.Version) == a.Operation {
			return revision
		}
	}
	return nil
}

// checkPreconditions says why the attempt must not act.
func (a *attempt) checkPreconditions(history []*v1.Release, own *v1.Release) error {
	// An uninstall that is given up may still have to purge its records.
	if a.ctx.Err() != nil && a.Verb != Uninstall || len(history) == 0 {
		return context.Cause(a.ctx)
	}
	last := history[len(history)-1]
	switch {
	case last == own:
		return nil
	case last.Info.Status.IsPending(), unfinished(last) && a.Verb != Uninstall:
		return a.blockedBy(last)
	case own != nil:
		return fmt.Errorf("revision %d was made outside Berth while this operation ran", last.Version)
	case !a.Exists && last.Info.Status != common.StatusUninstalled:
		return fmt.Errorf("namespace %s already has a Helm release named %s, made outside Berth", a.Namespace, a.Name)
	case a.Verb != Uninstall && a.Checked > 0 && last.Version != a.Checked && last.Info.Status != common.StatusUninstalled:
		return fmt.Errorf("revision %d was made outside Berth after this request was checked against revision %d: look at it and try again", last.Version, a.Checked)
	}
	return nil
}

// conclude reads the outcome from the records, since Helm ignores some failures to write them, and leaves none of its own pending.
func (a *attempt) conclude(failure error) Report {
	if failure != nil && a.ctx.Err() != nil {
		failure = context.Cause(a.ctx)
	}
	history, err := a.records.history(a.Name)
	own := a.own(history)
	if err == nil && own != nil && own.Info.Status.IsPending() && failure != nil {
		// An attempt that begins aborted has yet to learn what the delete policies must spare.
		if hooks := a.nextHooks(own); hooks.started() && (a.claims.withData != nil || a.claims.guard(own) == nil) {
			hooks.giveUp()
		}
		err = a.records.markFailed(own, failure.Error())
	}
	switch {
	case err != nil:
		return Report{Outcome: Interrupted, Cause: err.Error()}
	case a.Verb == Uninstall && len(history) == 0:
		return a.uninstalled()
	case own != nil && !own.Info.Status.IsPending():
		return a.outcomeOf(own)
	case a.records.made != nil && own == nil:
		return Report{Outcome: Failed, Revision: a.records.made.Version, Cause: errUninstalled.Error()}
	case failure != nil && a.ctx.Err() == nil && len(history) > 0 && history[len(history)-1].Info.Status.IsPending():
		// Someone may have begun it after the preconditions were checked.
		blocked := a.blockedBy(history[len(history)-1])
		return Report{Outcome: Failed, Cause: blocked.Error(), CommandLine: fault.CommandLineOf(blocked)}
	case failure != nil:
		return Report{Outcome: Failed, Cause: failure.Error(), CommandLine: fault.CommandLineOf(failure)}
	default:
		return Report{Outcome: Interrupted, Cause: "Helm could not record the outcome"}
	}
}

func (a *attempt) outcomeOf(own *v1.Release) Report {
	switch own.Info.Status {
	case common.StatusFailed:
		return switcher{a}.withdraw(own, Report{Outcome: Failed, Revision: own.Version, Cause: own.Info.Description})
	case common.StatusUninstalling, common.StatusUninstalled:
		return Report{Outcome: Failed, Revision: own.Version, Cause: errUninstalled.Error()}
	}
	result := Report{Revision: own.Version, Notes: own.Info.Notes}
	if err := a.claims.settle(own); err != nil {
		result.Warning = "not every volume could be marked as kept, or deleted as accepted: " + err.Error()
	}
	return a.succeeded(result)
}

// limitRendering ends the process if the chart is still rendering after renderTime: Helm cannot be interrupted there.
func (a *attempt) limitRendering() {
	a.rendering = time.AfterFunc(renderTime, func() {
		a.report(Report{Outcome: Failed, Cause: fmt.Sprintf("the chart did not render within %s", wording.Duration(renderTime))})
	})
}

// rendered is the last point at which an operation can be given up without a trace.
func (a *attempt) rendered() error {
	if a.rendering != nil && !a.rendering.Stop() {
		return errors.New("the chart took too long to render")
	}
	return context.Cause(a.ctx)
}

func (a *attempt) abortReason() string {
	if cause := context.Cause(a.ctx); cause != nil {
		return cause.Error()
	}
	return ""
}
