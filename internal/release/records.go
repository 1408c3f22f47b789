package release

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	v1 "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/berth-sh/berth/internal/helmhistory"
)

// records stands between Helm and its storage. It stamps the new revision, and when
// an attempt resumes one, hides it from Helm so that Helm makes that revision again.
type records struct {
	driver.Driver
	attempt *attempt
	// resumed is the pending revision that an earlier attempt left.
	resumed *v1.Release
	// replayed supplies the chart, values, manifest and hooks of the new revision, in place of a rendering.
	replayed *v1.Release
	// made is the new revision, and hooks all of its hooks, including those that will not run again.
	made  *v1.Release
	hooks []*v1.Hook
	// undeleted is why the wait for some object to go has ended.
	undeleted error
}

// history returns every revision, oldest first.
func (r *records) history(name string) ([]*v1.Release, error) {
	found, err := storage.Init(r.Driver).History(name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, err
	}
	var history []*v1.Release
	for _, record := range found {
		history = append(history, record.(*v1.Release))
	}
	releaseutil.SortByRevision(history)
	return history, nil
}

func (r *records) Query(labels map[string]string) ([]helmrelease.Releaser, error) {
	found, err := r.Driver.Query(labels)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(record helmrelease.Releaser) bool {
		return r.resumed != nil && record.(*v1.Release).Version == r.resumed.Version
	})
	for _, record := range found {
		// Its objects may be gone already, and a pre-delete hook would then fail.
		if revision := record.(*v1.Release); revision.Info.Status == common.StatusUninstalling {
			revision.Hooks = withoutPreHooks(revision.Hooks)
		}
	}
	if len(found) == 0 {
		return nil, driver.ErrReleaseNotFound
	}
	return found, nil
}

// Create is called with the revision that Helm goes on to apply, before it applies anything.
func (r *records) Create(key string, record helmrelease.Releaser) error {
	revision := record.(*v1.Release)
	if err := r.attempt.rendered(); err != nil {
		return err
	}
	if from := r.replayed; from != nil {
		revision.Chart, revision.Config, revision.Info.Notes = from.Chart, from.Config, from.Info.Notes
		revision.Manifest, revision.Hooks = from.Manifest, from.Hooks
	}
	if err := r.attempt.claims.guard(revision); err != nil {
		return err
	}
	revision.Labels = stamped(revision.Labels, r.attempt.Operation, revision.Version)
	r.made, r.hooks = revision, revision.Hooks
	if err := r.store(key, revision); err != nil {
		return err
	}
	r.attempt.report(Report{Phase: Applying, Revision: revision.Version})
	return nil
}

func (r *records) store(key string, revision *v1.Release) error {
	if r.resumed == nil {
		return r.Driver.Create(key, revision)
	}
	if applied := r.resumed.Labels[appliedLabel]; applied == strconv.Itoa(revision.Version) {
		revision.Labels[appliedLabel] = applied
		revision.Hooks = withoutPreHooks(revision.Hooks)
	}
	return r.Update(key, revision)
}

func (r *records) Update(key string, record helmrelease.Releaser) error {
	revision := *record.(*v1.Release)
	if r.made != nil && revision.Version == r.made.Version {
		revision.Hooks = r.hooks
		if reason := r.attempt.abortReason(); reason != "" && revision.Info.Status == common.StatusFailed {
			revision.Info.Description = reason
		}
	}
	if err := r.Driver.Update(key, &revision); err != nil || revision.Info.Status != common.StatusUninstalling {
		return err
	}
	// Helm writes that status after the pre-delete hooks, and before it deletes anything.
	return errors.Join(r.attempt.removeLeftovers(r.attempt.build(revision.Manifest)), r.attempt.removeHookPods())
}

// Delete spares the revision that the operation starts from, which a later attempt may need.
// It also keeps the history of a release whose objects are still there, which Helm would purge.
func (r *records) Delete(key string) (helmrelease.Releaser, error) {
	if r.undeleted != nil {
		return nil, r.undeleted
	}
	if key == helmhistory.RecordName(r.attempt.Name, r.attempt.From) {
		return r.Get(key)
	}
	return r.Driver.Delete(key)
}

// markApplied saves a later attempt from running the pre-hooks twice.
func (r *records) markApplied() error {
	if !slices.ContainsFunc(r.made.Hooks, isPreHook) {
		return nil
	}
	r.made.Labels[appliedLabel] = strconv.Itoa(r.made.Version)
	return r.Update(helmhistory.RecordName(r.made.Name, r.made.Version), r.made)
}

func (r *records) markFailed(revision *v1.Release, cause string) error {
	revision.SetStatus(common.StatusFailed, cause)
	return r.Driver.Update(helmhistory.RecordName(revision.Name, revision.Version), revision)
}

func isPreEvent(event v1.HookEvent) bool { return strings.HasPrefix(string(event), "pre-") }

func isPreHook(hook *v1.Hook) bool { return slices.ContainsFunc(hook.Events, isPreEvent) }

func withoutPreHooks(hooks []*v1.Hook) []*v1.Hook {
	rest := slices.Clone(hooks)
	for i, hook := range rest {
		if isPreHook(hook) {
			changed := *hook
			changed.Events = slices.DeleteFunc(slices.Clone(hook.Events), isPreEvent)
			rest[i] = &changed
		}
	}
	return rest
}
