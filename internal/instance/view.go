package instance

import (
	"context"
	"slices"
	"strconv"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Get returns an instance as the caller may see it.
func (s *Instances) Get(ctx context.Context, ref Ref) (Instance, error) {
	r, op, err := s.latest(ctx, ref)
	if err != nil {
		return Instance{}, err
	}
	if seesValues(ctx) {
		return view(r, op), nil
	}
	return view(r, op).forViewer(), nil
}

func (s *Instances) latest(ctx context.Context, ref Ref) (record, *operation, error) {
	for {
		r, err := s.find(ctx, ref)
		if err != nil {
			return r, nil, err
		}
		op, err := s.operation(ctx, r.operation)
		// Between the two reads the operation may have ended, and an uninstall takes both rows with it.
		if db.IsMissing(err) || (err == nil && r.Status.Pending() && op.FinishedAt != nil) {
			if again, _ := s.find(ctx, ref); again.operation != r.operation || again.Status != r.Status {
				continue
			}
		}
		return r, op, err
	}
}

func view(r record, op *operation) Instance {
	return Instance{
		InstanceSummary: r.InstanceSummary,
		Values:          values.Clone(op.content.Values),
		ValuesYAML:      op.content.ValuesYAML,
		Preset:          op.content.Preset,
		Notes:           op.notes,
		Report:          op.content.Report,
		Operation:       op.Operation,
	}
}

// History returns an instance's revisions, newest first, as the caller may see them.
func (s *Instances) History(ctx context.Context, ref Ref, page db.Page) (db.List[Revision], error) {
	r, err := s.find(ctx, ref)
	if err != nil {
		return db.List[Revision]{}, err
	}
	made, err := s.revisions(ctx, r)
	if err != nil {
		return db.List[Revision]{}, err
	}
	after, _ := strconv.Atoi(page.After)
	var history []Revision
	for i, op := range made {
		if after > 0 && op.revision >= after {
			continue
		}
		revision := revisionOf(made, i)
		if !seesValues(ctx) {
			revision = revision.forViewer()
		}
		history = append(history, revision)
	}
	return db.Cut(page, history, func(r Revision) string { return strconv.Itoa(r.Revision) }), nil
}

func revisionOf(made []*operation, i int) Revision {
	op := made[i]
	revision := Revision{
		Revision: op.revision, Status: string(op.status()), Operation: op.Operation,
		Chart: op.content.Chart, Version: op.content.Version, Digest: op.content.Digest,
		Values: values.Clone(op.content.Values), Changes: []report.ValueChange{},
	}
	if op.succeeded() && slices.ContainsFunc(made[:i], (*operation).succeeded) {
		revision.Status = "superseded"
	}
	if op.Kind == Rollback || op.Kind == Resume {
		revision.RollbackTo = op.from
	}
	if op.content.Report != nil {
		revision.Diff = op.content.Report.Diff
	}
	if i+1 < len(made) {
		revision.Changes = changes(made[i+1].content.Values, op.content.Values)
	}
	return revision
}

func (op *operation) succeeded() bool { return op.State == Succeeded }

var pendingStatus = map[Kind]Status{
	Install: PendingInstall, Upgrade: PendingUpgrade, Stop: PendingUpgrade,
	Rollback: PendingRollback, Resume: PendingRollback, Uninstall: Uninstalling,
}

// status is that of an instance whose latest operation this is.
func (op *operation) status() Status {
	switch {
	case op.State == Unsuccessful:
		return Failed
	case !op.succeeded():
		return pendingStatus[op.Kind]
	case op.Kind == Stop:
		return Stopped
	default:
		return Deployed
	}
}

func changes(before, after map[string]any) []report.ValueChange {
	changed, listed := []report.ValueChange{}, map[string]bool{}
	for _, tree := range []map[string]any{after, before} {
		for path := range values.Settings(tree) {
			old, was := path.Get(before)
			current, is := path.Get(after)
			if (was != is || !values.Equal(old, current)) && !listed[path.String()] {
				listed[path.String()] = true
				changed = append(changed, report.ValueChange{Path: path.String(), Before: old, After: current})
			}
		}
	}
	return changed
}

// Origins returns every value that the chart saw in the latest operation, and the layer that set it.
func (s *Instances) Origins(ctx context.Context, ref Ref) ([]EffectiveValue, error) {
	r, err := s.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	var origins []EffectiveValue
	if err := s.readColumn(ctx, r.operation, "origins", &origins); err != nil {
		return nil, err
	}
	if !seesValues(ctx) {
		origins = mapped(origins, EffectiveValue.forViewer)
	}
	return append([]EffectiveValue{}, origins...), nil
}

func originsOf(effective values.Effective) []EffectiveValue {
	return mapped(effective.Entries(), func(entry values.Entry) EffectiveValue {
		cite := func(o values.Origin) report.Value {
			return report.Value{Path: entry.Path, Value: o.Value, Layer: o.Layer, Line: o.Line, Column: o.Column}
		}
		return EffectiveValue{Value: cite(entry.Origin), Overrides: mapped(entry.Overrode, cite)}
	})
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}
