package operation

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// finish makes the operation final. If it cannot, the next attempt finds the same outcome in Helm's records.
func (r *run) finish(ctx context.Context, result release.Report) error {
	op := r.op
	cause, commandLine := grant.CutCommand(result.Cause)
	op.Revision, op.Notes, op.Cause, op.State = result.Revision, result.Notes, instance.Storable(cause), instance.Unsuccessful
	op.CommandLine = cmp.Or(result.CommandLine, commandLine)
	if result.Outcome == release.Succeeded {
		op.State, op.Findings, op.Warning = instance.Succeeded, nil, instance.Storable(result.Warning)
	}
	undone := op.Warning != ""
	leaves := func(how, workloads, commandLine string) {
		if workloads != "" {
			op.Warning, op.CommandLine = instance.Storable(strings.TrimPrefix(op.Warning+"; ", "; ")+how+": "+workloads), commandLine
		}
	}
	const stillWaits = "`berth diagnose` shows whether it still waits"
	leaves("left waiting for Kueue to admit it", result.Queued, stillWaits)
	leaves("admitted, and left waiting for room on a node", result.Crowded, stillWaits)
	leaves("still running at the timeout", result.Unfinished, "`berth status --wait` follows it to its end")
	op.LeftUnderWay = !undone && op.Warning != ""
	sealed, err := r.Operations.Seal(op.ID, op.Outcome())
	if err != nil {
		return err
	}
	err = r.DB.Tx(ctx, func(ctx context.Context) error {
		if err := r.update(ctx, `state = $3, revision = $4, outcome_sealed = $5, finished_at = $6, progress = '', parked = FALSE, parking = '', input_sealed = NULL`,
			op.State, op.Revision, sealed, db.Now()); err != nil {
			return err
		}
		if err := r.settle(ctx); err != nil {
			return err
		}
		return r.tell(ctx, undone)
	})
	if err == nil {
		r.metrics.operations.WithLabelValues(string(op.Kind), string(op.State)).Inc()
		r.Log.Info("operation "+string(op.State), "operation", op.ID, "kind", op.Kind, "workspace", r.record.Workspace, "instance", r.record.Name)
	}
	return err
}

// settle brings the instance in line with its finished operation.
func (r *run) settle(ctx context.Context) error {
	op, record := r.op, r.record
	switch {
	case op.Kind == instance.Uninstall && op.Succeeded():
		_, err := r.DB.Exec(ctx, `DELETE FROM instances WHERE id = $1`, op.Instance)
		return err
	case op.Kind == instance.Stop && r.attempt > 0:
		// Even one that has failed may have switched something off.
		record.ResumeTo = op.From
	case op.Succeeded():
		record.ResumeTo = 0
	}
	if op.Revision > 0 {
		record.Revision = op.Revision
		if err := r.Operations.Supersede(ctx, op); err != nil {
			return err
		}
	}
	if _, err := r.DB.Exec(ctx, `UPDATE instances SET status = $2, revision = $3, resume_to = $4, updated_at = $5 WHERE id = $1`,
		op.Instance, op.Status(), record.Revision, record.ResumeTo, db.Now()); err != nil {
		return err
	}
	if err := r.Holds.Release(ctx, op.ID); err != nil {
		return err
	}
	return r.Operations.Prune(ctx, record, op)
}

// leftUndone words an operation's warning for the audit log and the webhook, which get no text of the cluster's.
var leftUndone = map[instance.Kind]string{instance.Uninstall: "a post-delete hook did not succeed", instance.Stop: "some of its pods may still run"}

// tell audits the outcome, which the request that was accepted could not know, and announces a failure or
// what was left undone. A wait in a queue, or a Job that runs on, is neither.
func (r *run) tell(ctx context.Context, undone bool) error {
	event := r.record.Event(r.op.Actor, "finish-"+string(r.op.Kind))
	event.Details = map[string]string{"operation": r.op.ID}
	if undone {
		event.Details["warning"] = cmp.Or(leftUndone[r.op.Kind], "not every volume was dealt with")
		if err := r.Notifier.Announce(ctx, r.record, "operation.incomplete", fmt.Sprintf("has finished its %s, but %s", r.op.Kind, event.Details["warning"])); err != nil {
			return err
		}
	}
	if !r.op.Succeeded() {
		event.Outcome = audit.Failed
		if err := r.Notifier.Announce(ctx, r.record, "operation.failed", fmt.Sprintf("failed to %s: %s", r.op.Kind, r.op.CauseForViewer())); err != nil {
			return err
		}
	}
	return r.Audit.Record(ctx, event)
}
