// Package audit records who did what, when, and with which outcome.
// An event holds names and never a request's body or an error's text, so that no secret can reach it.
package audit

import (
	"context"
	"fmt"
	"strings"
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
	_, err := l.db.Exec(ctx, `INSERT INTO audit_events (`+columns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET actor = excluded.actor, status = excluded.status, details = excluded.details,
		outcome = CASE WHEN $12 AND audit_events.outcome = 'succeeded' THEN audit_events.outcome ELSE excluded.outcome END`,
		e.ID, e.Time, e.Actor, e.Action, clip(e.Workspace), clip(e.Target), e.Outcome, e.Status, db.JSON{V: e.Details}, e.Address, e.RequestID,
		e.Outcome == Started || e.Status == StatusClientClosed)
	return err
}

// StatusClientClosed is nginx's status for a caller who hung up, which keeps that out of the server's errors.
const StatusClientClosed = 499

const columns = `id, happened_at, actor, action, workspace, target, outcome, status, details, address, request_id`

// Filter narrows a listing. An empty field matches everything.
type Filter struct {
	Actor     string    `query:"actor"`
	Action    string    `query:"action"`
	Workspace string    `query:"workspace"`
	Outcome   string    `query:"outcome" enum:"started,succeeded,denied,refused,failed"`
	Since     time.Time `query:"since"`
	Until     time.Time `query:"until"`
}

// List returns events, newest first.
func (l *Log) List(ctx context.Context, filter Filter, page db.Page) (db.List[Event], error) {
	conditions, args := []string{"TRUE"}, []any{page.Fetch()}
	where := func(condition string, value any, given bool) {
		if given {
			args = append(args, value)
			conditions = append(conditions, fmt.Sprintf("%s $%d", condition, len(args)))
		}
	}
	where("id <", page.After, page.After != "")
	where("actor =", filter.Actor, filter.Actor != "")
	where("action =", filter.Action, filter.Action != "")
	where("workspace =", filter.Workspace, filter.Workspace != "")
	where("outcome =", filter.Outcome, filter.Outcome != "")
	where("happened_at >=", filter.Since, !filter.Since.IsZero())
	where("happened_at <", filter.Until, !filter.Until.IsZero())
	events, err := db.All(ctx, l.db, scan,
		`SELECT `+columns+` FROM audit_events WHERE `+strings.Join(conditions, " AND ")+` ORDER BY id DESC LIMIT $1`, args...)
	return db.Cut(page, events, func(e Event) string { return e.ID }), err
}

func scan(row db.Row) (e Event, err error) {
	err = row.Scan(&e.ID, &e.Time, &e.Actor, &e.Action, &e.Workspace, &e.Target, &e.Outcome, &e.Status, db.JSON{V: &e.Details}, &e.Address, &e.RequestID)
	return e, err
}

// clip bounds text that anyone can choose.
func clip(text string) string { return fmt.Sprintf("%.300s", text) }
