package line

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/secret"
)

// MaxPerWorkspace bounds what one workspace can make Berth store and order.
const MaxPerWorkspace = 1000

// Table is the table of waits.
type Table struct {
	db    *db.DB
	keys  *secret.Keyring
	holds hold.Holds
}

// Arrival is an operation that joins a line.
type Arrival struct {
	Record    instance.Record
	Operation *instance.OperationRecord
	Want      room.Want
	Token     string
	// Request is sealed, and given back by Table.Request.
	Request any
}

// HasPlace is nil unless the workspace has as many waiting as it may.
func (t Table) HasPlace(ctx context.Context, workspace string) error {
	count, err := db.Column[int](t.db.Row(ctx, `SELECT count(*) FROM waits w JOIN instances i ON i.id = w.instance WHERE i.workspace = $1`, workspace))
	if err == nil && count >= MaxPerWorkspace {
		return fault.Conflict.Errorf("workspace %s already has %d operations waiting in line, which is the most that it may have: cancel some, or wait until some have started", workspace, count)
	}
	return err
}

// Join belongs in the transaction that stores the operation, under the cluster's lock of holds.
func (t Table) Join(ctx context.Context, a Arrival) error {
	op := a.Operation
	sealed, sealErr := t.keys.SealJSON(instance.Label(op.ID, "request"), a.Request)
	turn, turnErr := t.holds.NextTurn(ctx, a.Record.Cluster)
	if err := errors.Join(sealErr, turnErr); err != nil {
		return err
	}
	_, err := t.db.Exec(ctx, `INSERT INTO waits (operation, instance, kind, cluster, turn, written, wants, follows, token, request_sealed, claimed_until, gives_up_at)
		VALUES ($1, $2, $3, $4, $5, $5, $6, $7, $8, $9, $10, $11)`,
		op.ID, op.Instance, op.Kind, a.Record.Cluster, turn, db.JSON{V: a.Want}, a.Record.OperationID, a.Token, sealed, time.Unix(0, 0), op.GivesUpAt)
	return err
}

// Request opens what an operation joined with. follows is the operation that must still be its instance's latest.
func (t Table) Request(ctx context.Context, id string, into any) (follows string, _ error) {
	var sealed []byte
	switch err := t.db.Row(ctx, `SELECT follows, request_sealed FROM waits WHERE operation = $1`, id).Scan(&follows, &sealed); {
	case db.IsMissing(err):
		return "", instance.ErrNotWaiting
	case err != nil:
		return "", err
	}
	return follows, t.keys.OpenJSON(instance.Label(id, "request"), sealed, into)
}

// Outlast lets an operation go on waiting after another that makes no revision.
func (t Table) Outlast(ctx context.Context, id, previous, latest string) error {
	_, err := t.db.Exec(ctx, `UPDATE waits SET follows = $3 WHERE operation = $1 AND follows = $2`, id, previous, latest)
	return err
}

// Rewrite stores what a later check has found that an entry wants. It keeps its place.
func (t Table) Rewrite(ctx context.Context, e *Entry, want room.Want) error {
	text, err := json.Marshal(want)
	if err != nil || string(text) == e.stored {
		return err
	}
	return t.holds.Locked(ctx, e.Cluster, func(ctx context.Context) error {
		turn, err := t.holds.NextTurn(ctx, e.Cluster)
		if err == nil {
			_, err = t.db.Exec(ctx, `UPDATE waits SET wants = $2, written = $3 WHERE operation = $1`, e.Operation, string(text), turn)
		}
		return err
	})
}

// claim only saves work: two checks of one operation could not both start it.
func (t Table) claim(ctx context.Context, id string, length time.Duration) (bool, error) {
	now := db.Now()
	claimed, err := t.db.Exec(ctx, `UPDATE waits SET claimed_until = $3 WHERE operation = $1 AND claimed_until <= $2`, id, now, now.Add(length))
	return claimed > 0, err
}

func (t Table) unclaim(ctx context.Context, id string) error {
	_, err := t.db.Exec(ctx, `UPDATE waits SET claimed_until = $2 WHERE operation = $1`, id, time.Unix(0, 0))
	return err
}

func (t Table) clusters(ctx context.Context) ([]string, error) {
	return db.All(ctx, t.db, db.Column[string], `SELECT DISTINCT cluster FROM waits`)
}

// overtaken lists the operations whose releases were changed beside Berth.
func (t Table) overtaken(ctx context.Context, cluster string) ([]string, error) {
	return db.All(ctx, t.db, db.Column[string], `SELECT w.operation FROM waits w JOIN instances i ON i.id = w.instance
		WHERE w.cluster = $1 AND (i.operation <> w.follows OR i.status = $2 AND w.kind <> $3)`, cluster, instance.Uninstalled, instance.Install)
}
