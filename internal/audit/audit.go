// Package audit records who did what, when, and with which outcome.
// An event holds names and settings, and never a request's body or an error's text, so that no secret can reach it.
package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/db"
)

// Outcome is how an action ended.
type Outcome string

const (
	// Started means that the request still runs, or that its server died before the end.
	Started   Outcome = "started"
	Succeeded Outcome = "succeeded"
	// Denied means that the caller lacked the right, Refused that the request was at fault, and Failed that something else was.
	Denied  Outcome = "denied"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
)

// Event is one entry of the log.
type Event struct {
	ID        string            `json:"id"`
	Time      time.Time         `json:"time"`
	Actor     string            `json:"actor" doc:"Empty if nobody was signed in, or if Berth acted by itself"`
	Action    string            `json:"action" doc:"The route's operationId, or what Berth did by itself"`
	Workspace string            `json:"workspace,omitempty"`
	Target    string            `json:"target" doc:"The path of the thing acted on"`
	Outcome   Outcome           `json:"outcome" enum:"started,succeeded,denied,refused,failed"`
	Status    int               `json:"status,omitempty" doc:"The answer's HTTP status"`
	Details   map[string]string `json:"details,omitempty"`
	Changes   []Change          `json:"changes,omitempty" doc:"What the action changed. A request that changed nothing has none"`
	Address   string            `json:"address,omitempty"`
	RequestID string            `json:"requestId,omitempty"`
}

// Log is the audit log.
type Log struct{ db *db.DB }

// New returns the log kept in d.
func New(d *db.DB) *Log { return &Log{db: d} }

// Record appends an event, giving it its id and time, or updates the event of a Request.
// A change that was stored stays succeeded, although more steps follow or the caller hangs up.
func (l *Log) Record(ctx context.Context, e Event) error {
	if e.ID == "" {
		e.ID, e.Time = db.NewID(), db.Now()
	}
	_, err := l.db.Exec(ctx, `INSERT INTO audit_events (`+columns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO UPDATE SET actor = excluded.actor, status = excluded.status, details = excluded.details, changes = excluded.changes,
		outcome = CASE WHEN $13 AND audit_events.outcome = 'succeeded' THEN audit_events.outcome ELSE excluded.outcome END`,
		e.ID, e.Time, e.Actor, e.Action, clip(e.Workspace), clip(e.Target), e.Outcome, e.Status, db.JSON{V: e.Details}, e.Address, e.RequestID,
		db.JSON{V: e.Changes}, e.Outcome == Started || e.Status == StatusClientClosed)
	return err
}

// StatusClientClosed is nginx's status for a caller who hung up, which keeps that out of the server's errors.
const StatusClientClosed = 499

const columns = `id, happened_at, actor, action, workspace, target, outcome, status, details, address, request_id, changes`

func scan(row db.Row) (e Event, err error) {
	err = row.Scan(&e.ID, &e.Time, &e.Actor, &e.Action, &e.Workspace, &e.Target, &e.Outcome, &e.Status, db.JSON{V: &e.Details}, &e.Address, &e.RequestID, db.JSON{V: &e.Changes})
	return e, err
}

// clip bounds text that anyone can choose.
func clip(text string) string { return fmt.Sprintf("%.300s", text) }
