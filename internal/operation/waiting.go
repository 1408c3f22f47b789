package operation

import (
	"context"
	"fmt"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
)

// Departure is why an operation leaves the line without starting.
type Departure struct {
	// Reason is a fixed word for the audit log.
	Reason Reason
	// Cause holds no value, so that the webhook may hear it.
	Cause string
	// Report is the check that refused it, if one did.
	Report *report.Report
}

// Reason is the kind of a Departure.
type Reason string

const (
	Cancelled Reason = "cancelled"
	GaveUp    Reason = "gave-up"
	Refused   Reason = "refused"
)

func (d *Departure) Error() string { return d.Cause }

// Refusef is the Departure of an operation that may no longer start.
func Refusef(format string, args ...any) *Departure {
	return &Departure{Reason: Refused, Cause: fmt.Sprintf(format, args...)}
}

// EndWait fails an operation that waits in line. It gives instance.ErrNotWaiting if that has started or ended.
func (q *Queue) EndWait(ctx context.Context, id string, why *Departure) error {
	r, op, err := q.Waiting(ctx, id)
	if err != nil {
		return err
	}
	why.explain(r, op)
	err = q.DB.Tx(ctx, func(ctx context.Context) error {
		if err := q.Store.EndWait(ctx, op); err != nil {
			return err
		}
		if err := q.Notifier.Announce(ctx, r, "operation.failed", fmt.Sprintf("failed to %s: %s", op.Kind, why.Cause)); err != nil {
			return err
		}
		event := r.Event(op.Actor, "finish-"+string(op.Kind))
		event.Outcome, event.Details = audit.Failed, map[string]string{"operation": op.ID, "leftLine": string(why.Reason)}
		return q.Audit.Record(ctx, event)
	})
	if err == nil {
		q.worker.metrics.operations.WithLabelValues(string(op.Kind), string(op.State)).Inc()
		q.Log.Info("operation left the line", "operation", op.ID, "kind", op.Kind, "workspace", r.Workspace, "instance", r.Name, "reason", why.Reason)
	}
	return err
}

func (d *Departure) explain(r instance.Record, op *instance.OperationRecord) {
	op.Cause = d.Cause
	switch {
	case d.Report != nil:
		op.Content.Report = d.Report
		for _, finding := range d.Report.Findings {
			if finding.Severity == report.Error || finding.LosesData {
				op.Findings = append(op.Findings, finding)
			}
		}
		if len(op.Findings) > 0 {
			op.Cause += ": " + op.Findings[0].Message
		}
	case r.OperationID != op.ID:
		// The instance shows the report of what it runs again.
		op.Content.Report = nil
	default:
		op.Content.Report.Wait = nil
	}
	op.Cause = instance.Storable(op.Cause)
}

// AnnounceStart belongs in the transaction that starts an operation that has waited.
func (q *Queue) AnnounceStart(ctx context.Context, r instance.Record, op *instance.OperationRecord) error {
	if err := q.Notifier.Announce(ctx, r, "operation.started", fmt.Sprintf("has got its room, and its %s has started", op.Kind)); err != nil {
		return err
	}
	event := r.Event(op.Actor, "start-"+string(op.Kind))
	event.Details = map[string]string{"operation": op.ID}
	return q.Audit.Record(ctx, event)
}
