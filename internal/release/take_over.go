package release

import (
	"fmt"

	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/fault"
)

// unfinished is true of a revision that blocks every other until its operation ends.
func unfinished(revision *v1.Release) bool {
	return revision.Info.Status.IsPending() || revision.Info.Status == common.StatusUninstalling
}

// blockedBy is the error about someone else's unfinished revision.
func (a *attempt) blockedBy(revision *v1.Release) error {
	origin := "in an operation that began outside Berth, so Berth leaves it alone"
	if revision.Info.Status == common.StatusUninstalling {
		origin = "in an uninstall that has not finished"
	}
	return fault.WithCommandLine(fmt.Errorf("revision %d is %s, %s; an owner can take it over", revision.Version, revision.Info.Status, origin), "`berth take-over %s`", a.Name)
}

// takeOver can be repeated.
func (a *attempt) takeOver(history []*v1.Release) Report {
	if len(history) == 0 {
		return Report{Outcome: Failed, Cause: errUninstalled.Error()}
	}
	switch last := history[len(history)-1]; {
	case last.Version != a.From:
		return Report{Outcome: Failed, Cause: fmt.Sprintf("the last revision is now %d, and not %d", last.Version, a.From)}
	case unfinished(last):
		// Berth gave its own operation up while the cluster was away. What another's has applied stays.
		abandoned := last.Info.Status.IsPending() && MadeBy(last.Labels, last.Version) != ""
		if err := a.records.markFailed(last, a.Abort); err != nil {
			return Report{Outcome: Interrupted, Cause: err.Error()}
		}
		if abandoned {
			a.before = history[:len(history)-1]
			return switcher{a}.withdraw(last, Report{Outcome: Succeeded, Revision: a.From})
		}
	case last.Info.Status != common.StatusFailed:
		return Report{Outcome: Failed, Cause: fmt.Sprintf("revision %d has ended meanwhile, and is %s", last.Version, last.Info.Status)}
	}
	return Report{Outcome: Succeeded, Revision: a.From}
}
