package helmsync

import (
	"cmp"
	"context"
	"errors"
	"path"

	"helm.sh/helm/v4/pkg/release/common"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// Adopt makes an instance of a Helm release that is already in a binding. It changes nothing on the cluster.
// onStore runs in the transaction that stores the instance.
func (s *Follower) Adopt(ctx context.Context, ref instance.Ref, request instance.AdoptRequest, onStore func(context.Context, instance.Instance) error) (adopted instance.Instance, _ error) {
	r, err := instance.NewRecord(ctx, s.Access.Workspaces, ref, request.Cluster)
	if err != nil {
		return instance.Instance{}, err
	}
	if _, err := s.Instances.Find(ctx, ref); !errors.Is(err, fault.NotFound) {
		return instance.Instance{}, cmp.Or(err, ref.Taken())
	}
	stored, err := s.records(ctx, r, "its instance was forgotten")
	if err == nil && request.TakeOver && unfinished(stored.Last().Status) {
		stored, err = s.takeOver(ctx, r, stored)
	}
	if err != nil {
		return instance.Instance{}, err
	}
	switch last := stored.Last(); {
	case last.Number == 0 || last.Status == common.StatusUninstalled:
		return instance.Instance{}, fault.NotFound.Errorf("namespace %s has no Helm release %q", r.Namespace, r.Name)
	case last.Status.IsPending():
		return instance.Instance{}, fault.WithCommandLine(
			fault.Conflict.Errorf("revision %d of %s is %s: adopt it once that has ended. If Helm was killed, take it over", last.Number, r.Name, last.Status),
			"`berth adopt %s --take-over -w %s`", r.Name, r.Workspace)
	}
	if err := s.holdsChartOf(ctx, request.Chart, stored); err != nil {
		return instance.Instance{}, err
	}
	binding, err := s.Access.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if err != nil {
		return instance.Instance{}, err
	}
	lifetime, err := r.NextExpiry(binding, "")
	if err != nil {
		return instance.Instance{}, err
	}
	r.Chart = request.Chart
	news, err := s.newsOf(ctx, r, stored)
	if err != nil {
		return instance.Instance{}, err
	}
	if err := s.DB.Tx(ctx, func(ctx context.Context) error {
		if err := s.store(ctx, r, nil, news); err != nil {
			return err
		}
		if r, err = s.Instances.Find(ctx, ref); err != nil {
			return err
		}
		if err := s.Instances.SetExpiry(ctx, &r, lifetime); err != nil {
			return err
		}
		if adopted, err = s.Views.Get(ctx, ref); err != nil {
			return err
		}
		return onStore(ctx, adopted)
	}); err != nil {
		return instance.Instance{}, err
	}
	return adopted, nil
}

// holdsChartOf refuses a chart, if one is named, from which the release could not be upgraded.
func (s *Follower) holdsChartOf(ctx context.Context, chart string, stored access.HelmRecords) error {
	if chart == "" {
		return nil
	}
	if _, err := s.Catalog.Versions(ctx, chart, db.Page{}); err != nil {
		return instance.Blame("chart", err)
	}
	last, err := stored.Open(ctx, stored.Last())
	if err == nil && last.Chart.Metadata.Name != path.Base(chart) {
		return fault.Invalid.Fieldf("chart", "the release was made from a chart named %.80q, not from %s", last.Chart.Metadata.Name, chart)
	}
	return err
}
