package release

import (
	"errors"
	"slices"
	"strconv"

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
	// replaced is the history that an uninstall has kept. An install does not see it, and goes on from its last number.
	replaced []*v1.Release
	// made is the new revision.
	made *v1.Release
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
	if len(found) == 0 || len(r.replaced) > 0 {
		return nil, driver.ErrReleaseNotFound
	}
	return found, nil
}

// Create is called with the revision that Helm goes on to apply, before it applies anything. So the pre-hooks run here.
func (r *records) Create(_ string, record helmrelease.Releaser) error {
	revision := record.(*v1.Release)
	if err := r.attempt.rendered(); err != nil {
		return err
	}
	if from := r.replayed; from != nil {
		revision.Chart, revision.Config, revision.Info.Notes = from.Chart, from.Config, from.Info.Notes
		revision.Manifest, revision.Hooks = from.Manifest, from.Hooks
	}
	if n := len(r.replaced); n > 0 {
		revision.Version = r.replaced[n-1].Version + 1
	}
	if err := r.attempt.claims.guard(revision); err != nil {
		return err
	}
	if err := r.store(revision); err != nil {
		return err
	}
	r.made = revision
	r.attempt.report(Report{Phase: Applying, Revision: revision.Version})
	if err := r.supersedeUninstalled(); err != nil || isApplied(revision) {
		return err
	}
	err := r.attempt.nextHooks(revision).run()
	r.attempt.report(Report{Phase: Applying})
	return err
}

// store stamps and stores a new revision. One that is resumed takes up how far it has got instead.
func (r *records) store(revision *v1.Release) error {
	if from := r.resumed; from != nil {
		revision.Version, revision.Labels, revision.Hooks = from.Version, from.Labels, from.Hooks
		revision.Info.FirstDeployed, revision.Info.LastDeployed = from.Info.FirstDeployed, from.Info.LastDeployed
		return nil
	}
	revision.Labels = stamped(revision.Labels, r.attempt.Operation, revision.Version)
	// A rollback inherits its hooks' last runs.
	r.attempt.nextHooks(revision).forget()
	return r.Driver.Create(helmhistory.RecordName(revision.Name, revision.Version), revision)
}

// supersedeUninstalled comes after the new revision is stored, so that an attempt that is killed in between still installs.
func (r *records) supersedeUninstalled() error {
	n := len(r.replaced)
	if n == 0 || r.replaced[n-1].Info.Status != common.StatusUninstalled {
		return nil
	}
	r.replaced[n-1].SetStatus(common.StatusSuperseded, "superseded by new release")
	return r.save(r.replaced[n-1])
}

func (r *records) Update(key string, record helmrelease.Releaser) error {
	revision := record.(*v1.Release)
	if reason := r.attempt.abortReason(); reason != "" && revision == r.made && revision.Info.Status == common.StatusFailed {
		revision.Info.Description = reason
	}
	return r.Driver.Update(key, revision)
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

func (r *records) save(revision *v1.Release) error {
	return r.Driver.Update(helmhistory.RecordName(revision.Name, revision.Version), revision)
}

// markApplied keeps a later attempt from applying the objects again, and turns to the post-hooks.
func (r *records) markApplied() error {
	r.made.Labels[appliedLabel] = strconv.Itoa(r.made.Version)
	r.attempt.nextHooks(r.made).forget()
	return r.save(r.made)
}

func (r *records) markFailed(revision *v1.Release, cause string) error {
	revision.SetStatus(common.StatusFailed, cause)
	return r.save(revision)
}
