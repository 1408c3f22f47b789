package instance

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/release"
)

// finish makes the operation final. If it cannot, the next attempt finds the same outcome in Helm's records.
func (r *run) finish(ctx context.Context, result release.Report) error {
	op := r.op
	op.revision, op.notes, op.Cause, op.State = result.Revision, result.Notes, storable(result.Cause), Unsuccessful
	if result.Outcome == release.Succeeded {
		op.State, op.Findings, op.Warning = Succeeded, nil, storable(result.Warning)
	}
	undone := op.Warning != ""
	if result.Queued != "" {
		op.Warning = storable(strings.TrimPrefix(op.Warning+"; ", "; ") + "left waiting for Kueue to admit it: " + result.Queued + ". `berth diagnose` shows whether it still waits")
	}
	sealed, err := r.sealOutcome(op)
	if err != nil {
		return err
	}
	err = r.DB.Tx(ctx, func(ctx context.Context) error {
		if err := r.update(ctx, `state = $3, revision = $4, outcome_sealed = $5, finished_at = $6, progress = '', input_sealed = NULL`,
			op.State, op.revision, sealed, db.Now()); err != nil {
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
	op, resumeTo := r.op, r.record.resumeTo
	switch {
	case op.Kind == Uninstall && op.succeeded():
		_, err := r.DB.Exec(ctx, `DELETE FROM instances WHERE id = $1`, op.instance)
		return err
	case op.Kind == Stop && op.revision > 0:
		resumeTo = op.from
	case op.succeeded():
		resumeTo = 0
	}
	revision := max(r.record.Revision, op.revision)
	if _, err := r.DB.Exec(ctx, `UPDATE instances SET status = $2, revision = $3, resume_to = $4, updated_at = $5 WHERE id = $1`,
		op.instance, op.status(), revision, resumeTo, db.Now()); err != nil {
		return err
	}
	if _, err := r.DB.Exec(ctx, `UPDATE holds SET released_at = $2 WHERE operation = $1`, op.ID, db.Now()); err != nil {
		return err
	}
	// Like Helm, keep the newest revisions and the last one that ran.
	_, err := r.DB.Exec(ctx, `DELETE FROM operations WHERE instance = $1 AND id <> $2 AND (revision = 0 OR (revision <= $3 AND revision <> $4
		AND revision <> (SELECT coalesce(max(revision), 0) FROM operations WHERE instance = $1 AND state = $5)))`,
		op.instance, op.ID, revision-release.MaxHistory, resumeTo, Succeeded)
	return err
}

// leftUndone words an operation's warning for the audit log and the webhook, which get no text of the cluster's.
var leftUndone = map[Kind]string{Uninstall: "a post-delete hook did not succeed", Stop: "some of its pods may still run"}

// tell audits the outcome, which the request that was accepted could not know, and announces a failure or
// what was left undone. A wait in a queue is neither.
func (r *run) tell(ctx context.Context, undone bool) error {
	event := r.record.event(r.op.Actor, "finish-"+string(r.op.Kind))
	event.Details = map[string]string{"operation": r.op.ID}
	if undone {
		event.Details["warning"] = cmp.Or(leftUndone[r.op.Kind], "not every volume was dealt with")
		if err := r.announce(ctx, announcementOf(r.record, "operation.incomplete", fmt.Sprintf("has finished its %s, but %s", r.op.Kind, event.Details["warning"]))); err != nil {
			return err
		}
	}
	if !r.op.succeeded() {
		event.Outcome = audit.Failed
		if err := r.announce(ctx, failure(r.record, r.op)); err != nil {
			return err
		}
	}
	return r.Audit.Record(ctx, event)
}

func (r record) event(actor, action string) audit.Event {
	return audit.Event{Actor: actor, Action: action, Workspace: r.Workspace, Target: "/workspaces/" + r.Workspace + "/instances/" + r.Name, Outcome: audit.Succeeded}
}
