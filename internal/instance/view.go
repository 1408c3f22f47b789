package instance

import (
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
	if SeesValues(ctx) {
		return s.Of(r, op), nil
	}
	return s.Of(r, op).forViewer(), nil
}

// List returns a page of a workspace's instances, by name.
func (s Views) List(ctx context.Context, workspace string, filter Filter, page db.Page) (db.List[InstanceSummary], error) {
	// replace finds a substring on both databases, and unlike LIKE gives no character a meaning.
	records, err := s.Instances.Where(ctx, `workspace = $1 AND name > $2 AND $3 IN ('', cluster) AND $4 IN ('', status)
		AND ($5 = '' OR replace(name, lower($5), '') <> name) AND ($7 OR (expires_at < $8 AND `+MayExpire+`)) ORDER BY name LIMIT $6`,
		workspace, page.After, filter.Cluster, filter.Status, filter.Search, page.Fetch(), filter.ExpiresBefore.IsZero(), filter.ExpiresBefore)
	items := mapped(records, func(r Record) InstanceSummary { return r.InstanceSummary })
	return db.Cut(page, items, func(i InstanceSummary) string { return i.Name }), err
}

// Of is an instance as a deployer sees it.
func (s Views) Of(r Record, op *OperationRecord) Instance {
	checked := op.Content.Report
	if checked != nil && checked.Diff != nil {
		checked = new(*checked)
		checked.Diff = conceal.StoredDiff(checked.Diff, op.Content.Values)
	}
	return Instance{
		InstanceSummary: r.InstanceSummary,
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
