package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
)

// uninstall runs the pre-delete hooks, and then has Helm delete the objects and the records. In between, Helm calls finishUninstall.
func (a *attempt) uninstall() error {
	a.report(Report{Phase: Removing})
	if err := a.claims.guard(nil); err != nil {
		return err
	}
	if last := a.before[len(a.before)-1]; last.Info.Status != common.StatusUninstalled {
		if err := a.beginUninstall(last); err != nil {
			return err
		}
	}
	uninstall := action.NewUninstall(a.helm)
	uninstall.WaitStrategy, uninstall.Timeout, uninstall.DisableHooks = kube.StatusWatcherStrategy, helmTimeout, true
	// So that the quota is free when the instance is gone.
	uninstall.DeletionPropagation = "foreground"
	_, err := uninstall.Run(a.Name)
	return err
}

func (a *attempt) beginUninstall(last *v1.Release) error {
	pre, post := a.hooksFor(last, v1.HookPreDelete), a.hooksFor(last, v1.HookPostDelete)
	// Helm stores that status before its pre-delete hooks, so it does not tell by itself that they have run.
	uninstalling := last.Info.Status == common.StatusUninstalling
	deleting, prepared := uninstalling && last.Labels[deletingLabel] == strconv.Itoa(last.Version), uninstalling && pre.allSucceeded()
	if stamp := fmt.Sprintf("%s.%d", a.Operation, last.Version); last.Labels[uninstallLabel] != stamp {
		last.Labels[uninstallLabel] = stamp
		pre.forget()
		post.forget()
	}
	switch {
	case deleting && post.started():
		return nil // The objects are gone, and nothing keeps the records any more: not even an abort.
	case a.ctx.Err() != nil:
		pre.giveUp()
		return context.Cause(a.ctx)
	case !deleting && !prepared:
		if err := pre.run(); err != nil {
			return err
		}
	}
	post.forget()
	last.Labels[deletingLabel] = strconv.Itoa(last.Version)
	last.SetStatus(common.StatusUninstalling, "Deletion in progress")
	if err := a.records.save(last); err != nil {
		return err
	}
	return errors.Join(switcher{a}.release().ResumeOtherScalers(a.claims.ctx), a.removeLeftovers(a.build(last.Manifest)), a.removeHookPods())
}

// finishUninstall waits for the objects to go, and runs the post-delete hooks. Helm purges the records whatever it returns.
func (a *attempt) finishUninstall(deleted kube.ResourceList) error {
	if a.records.undeleted = a.awaitDeleted(deleted); a.records.undeleted != nil {
		return a.records.undeleted
	}
	if err := a.hooksFor(a.before[len(a.before)-1], v1.HookPostDelete).run(); err != nil {
		a.Wait.Warning = "a post-delete hook did not succeed: " + cmp.Or(a.abortReason(), err.Error())
	}
	return nil
}

// uninstalled deals with the claims of a release whose records are gone.
func (a *attempt) uninstalled() Report {
	if a.DeleteVolumes && a.ctx.Err() != nil {
		return Report{Outcome: Failed, Cause: a.abortReason()}
	}
	if err := a.claims.settle(nil); err != nil {
		return Report{Outcome: Failed, Cause: cmp.Or(a.abortReason(), "the release is gone, but its volumes are not dealt with: "+err.Error())}
	}
	return Report{Outcome: Succeeded, Warning: a.Wait.Warning}
}
