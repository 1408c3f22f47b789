package instance

import (
	"cmp"
	"context"
	"errors"
	"path"

	"helm.sh/helm/v4/pkg/release/common"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// Adopt makes an instance of a Helm release that is already in a binding. It changes nothing on the cluster.
func (s *Instances) Adopt(ctx context.Context, ref Ref, request AdoptRequest) (Instance, error) {
	r, err := s.newRecord(ctx, ref, request.Cluster)
	if err != nil {
		return Instance{}, err
	}
	if _, err := s.find(ctx, ref); !errors.Is(err, fault.NotFound) {
		return Instance{}, cmp.Or(err, ref.taken())
	}
	stored, err := s.helmRecords(ctx, r)
	if last := stored.Last(); err == nil && last.Status.IsPending() && madeBy(last) != "" {
		forgotten := Operation{ID: madeBy(last), Kind: Upgrade, Cause: "its instance was forgotten"}
		stored, err = s.markAbandoned(ctx, r, &operation{Operation: forgotten}, stored.place)
	}
	if err != nil {
		return Instance{}, err
	}
	switch last := stored.Last(); {
	case last.Number == 0 || last.Status == common.StatusUninstalled:
		return Instance{}, fault.NotFound.Errorf("namespace %s has no Helm release %q", r.Namespace, r.Name)
	case last.Status.IsPending():
		return Instance{}, fault.Conflict.Errorf("revision %d of %s is %s: adopt it once that has ended", last.Number, r.Name, last.Status)
	}
	if err := s.holdsChartOf(ctx, request.Chart, stored); err != nil {
		return Instance{}, err
	}
	lifetime, err := s.nextExpiry(ctx, r, "")
	if err != nil {
		return Instance{}, err
	}
	r.Chart = request.Chart
	if err := s.catchUp(ctx, r, stored, false, lifetime); err != nil {
		return Instance{}, err
	}
	return s.Get(ctx, ref)
}

// holdsChartOf refuses a chart, if one is named, from which the release could not be upgraded.
func (s *Instances) holdsChartOf(ctx context.Context, chart string, stored helmRecords) error {
	if chart == "" {
		return nil
	}
	if _, err := s.Catalog.Versions(ctx, chart, db.Page{}); err != nil {
		return blame("chart", err)
	}
	last, err := stored.open(ctx, stored.Last())
	if err == nil && last.Chart.Metadata.Name != path.Base(chart) {
		return fault.Invalid.Fieldf("chart", "the release was made from a chart named %.80q, not from %s", last.Chart.Metadata.Name, chart)
	}
	return err
}
