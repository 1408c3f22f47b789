package instance

import (
	"cmp"
	"context"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/values"
)

// Views show instances as the caller may see them.
type Views struct{ Store }

// Get returns an instance with its latest operation.
func (s Views) Get(ctx context.Context, ref Ref) (Instance, error) {
	r, op, err := s.Instances.Latest(ctx, ref)
	if err != nil {
		return Instance{}, err
	}
	shown, err := s.withWaited(ctx, r, op)
	if err != nil || SeesValues(ctx) {
		return shown, err
	}
	return shown.forViewer(), nil
}

// withWaited shows an operation that waits, or has waited in vain, in place of the latest. The values stay the applied ones.
func (s Views) withWaited(ctx context.Context, r Record, latest *OperationRecord) (Instance, error) {
	if r.Waited == "" || r.Waited == latest.ID || r.Busy() {
		return s.Of(r, latest), nil
	}
	waited, err := s.Operations.Get(ctx, r.Waited)
	if db.IsMissing(err) {
		// Another operation has followed it since.
		return s.Of(r, latest), nil
	}
	if err != nil {
		return Instance{}, err
	}
	return s.Beside(r, latest, waited), nil
}

// Beside is Of for an instance whose operation waited has not changed it.
func (s Views) Beside(r Record, latest, waited *OperationRecord) Instance {
	shown, other := s.Of(r, latest), s.Of(r, waited)
	shown.InstanceSummary, shown.Operation, shown.Report = other.InstanceSummary, other.Operation, cmp.Or(other.Report, shown.Report)
	return shown
}

// List returns a page of a workspace's instances, by name.
func (s Views) List(ctx context.Context, workspace string, filter Filter, page db.Page) (db.List[InstanceSummary], error) {
	// replace finds a substring on both databases, and unlike LIKE gives no character a meaning.
	records, err := s.Instances.Where(ctx, `workspace = $1 AND name > $2 AND $3 IN ('', cluster) AND $4 IN ('', status)
		AND ($5 = '' OR replace(name, lower($5), '') <> name) AND ($7 OR (expires_at < $8 AND `+MayExpire+`)) ORDER BY name LIMIT $6`,
		workspace, page.After, filter.Cluster, filter.Status, filter.Search, page.Fetch(), filter.ExpiresBefore.IsZero(), filter.ExpiresBefore)
	items := mapped(records, Record.Summary)
	return db.Cut(page, items, func(i InstanceSummary) string { return i.Name }), err
}

// Of is an instance as a deployer sees it.
func (s Views) Of(r Record, op *OperationRecord) Instance {
	checked := op.Content.Report
	if checked != nil && checked.Diff != nil {
		checked = new(*checked)
		checked.Diff = conceal.StoredDiff(checked.Diff, op.Content.Values)
	}
	summary := r.Summary()
	// The operation may have started or ended since the instance was read.
	if summary.Waits() && op.State != Waiting {
		if summary.Position = 0; op.FinishedAt != nil {
			summary.Action = ""
		}
	}
	return Instance{
		InstanceSummary: summary,
		Values:          values.Clone(op.Content.Values),
		ValuesYAML:      op.Content.ValuesYAML,
		Preset:          op.Content.Preset,
		Notes:           op.Notes,
		Report:          checked,
		Operation:       op.Operation,
	}
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}
