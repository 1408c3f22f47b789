package release

import (
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/values"
)

// MaxHistory is the number of revisions that Helm keeps, as for its own command line.
const MaxHistory = 10

// Options are what Helm's actions are given for the verb, and so also what a check must rehearse.
func (v Verb) Options() rehearse.Options {
	// An autoscaler, an operator or Kueue may own the very fields that switch a workload off and on.
	resumes := v == Resume
	return rehearse.Options{ServerSide: "auto", SkipCRDs: true, NoHooks: resumes, ForceConflicts: resumes, MaxHistory: MaxHistory, KeepClaims: true}
}

// ValuesPolicy says that an upgrade's values replace all earlier ones.
const ValuesPolicy = values.ResetValues

// helmTimeout is never reached: the server keeps the time, and aborts with a cause.
const helmTimeout = 24 * time.Hour

// Helm's actions run no hooks, since package release does.
// newInstall and newUpgrade skip the schema because the check has applied it, with a loader that follows no reference to a file or a URL.
func newInstall(helm *action.Configuration, o rehearse.Options) *action.Install {
	install := action.NewInstall(helm)
	install.ServerSideApply, install.ForceConflicts, install.ForceReplace = o.ServerSide != "false", o.ForceConflicts, o.ForceReplace
	install.SkipCRDs, install.DisableHooks, install.TakeOwnership = o.SkipCRDs, true, o.TakeOwnership
	install.CreateNamespace, install.DisableOpenAPIValidation, install.SkipSchemaValidation = o.CreateNamespace, o.SkipValidation, true
	install.WaitStrategy, install.WaitForJobs, install.Timeout = kube.StatusWatcherStrategy, true, helmTimeout
	return install
}

func newUpgrade(helm *action.Configuration, o rehearse.Options) *action.Upgrade {
	upgrade := action.NewUpgrade(helm)
	upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.ForceReplace = o.ServerSide, o.ForceConflicts, o.ForceReplace
	upgrade.SkipCRDs, upgrade.DisableHooks, upgrade.TakeOwnership = o.SkipCRDs, true, o.TakeOwnership
	upgrade.MaxHistory, upgrade.DisableOpenAPIValidation, upgrade.SkipSchemaValidation = o.MaxHistory, o.SkipValidation, true
	upgrade.ResetValues = ValuesPolicy == values.ResetValues
	upgrade.WaitStrategy, upgrade.WaitForJobs, upgrade.Timeout = kube.StatusWatcherStrategy, true, helmTimeout
	return upgrade
}

func newRollback(helm *action.Configuration, o rehearse.Options) *action.Rollback {
	rollback := action.NewRollback(helm)
	rollback.ServerSideApply, rollback.ForceConflicts, rollback.ForceReplace = o.ServerSide, o.ForceConflicts, o.ForceReplace
	rollback.DisableHooks, rollback.MaxHistory = true, o.MaxHistory
	rollback.WaitStrategy, rollback.WaitForJobs, rollback.Timeout = kube.StatusWatcherStrategy, true, helmTimeout
	return rollback
}
