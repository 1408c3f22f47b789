package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/check/conceal"
	"github.com/berth-sh/berth/internal/db"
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
	checked := op.content.Report
	if checked != nil && checked.Diff != nil {
		checked = new(*checked)
		checked.Diff = conceal.StoredDiff(checked.Diff, op.content.Values)
	}
	return Instance{
		InstanceSummary: r.InstanceSummary,
		Values:          values.Clone(op.content.Values),
		ValuesYAML:      op.content.ValuesYAML,
		Preset:          op.content.Preset,
		Notes:           op.notes,
		Report:          checked,
		Operation:       op.Operation,
	}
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

func mapped[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}
