package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/secret"
)

// Defuse changes the copy of a backup so that a server on it starts nothing by itself, but for what waits in line and loses no data:
// the clusters have moved on since, and what was wanted then may destroy what is there now. It returns a sentence for each change.
func Defuse(ctx context.Context, backup *db.DB, keys *secret.Keyring) (changes []string, err error) {
	s := NewStore(backup, keys)
	err = backup.Tx(ctx, func(ctx context.Context) error {
		abandoned, errOperations := abandonUnfinished(ctx, s)
		postponed, errExpiries := postponeExpiries(ctx, s)
		waiting, errWaits := reviewWaits(ctx, s)
		changes = slices.Concat(abandoned, postponed, waiting)
		return errors.Join(errOperations, errExpiries, errWaits)
	})
	return changes, err
}

func abandonUnfinished(ctx context.Context, s Store) (changes []string, _ error) {
	unfinished, err := db.All(ctx, s.DB, s.Operations.scan, selectOperations+` WHERE finished_at IS NULL AND state <> $1 ORDER BY id`, Waiting)
	if err != nil {
		return nil, err
	}
	for _, op := range unfinished {
		op.Cause, op.Findings = "it was unfinished in the backup that was restored, so it was not run again; part or all of it may have been applied", nil
		sealed, errSeal := s.Operations.Seal(op.ID, op.Outcome())
		r, errRecord := s.Instances.Of(ctx, op)
		// Without a revision of its own, it gives way to whatever Helm's records say once the server runs.
		_, errOperation := s.DB.Exec(ctx, `UPDATE operations SET state = $2, revision = 0, outcome_sealed = $3, finished_at = $4, progress = '', input_sealed = NULL
			WHERE id = $1`, op.ID, Unsuccessful, sealed, db.Now())
		_, errInstance := s.DB.Exec(ctx, `UPDATE instances SET status = $2, updated_at = $3 WHERE id = $1`, op.Instance, Failed, db.Now())
		if err := errors.Join(errSeal, errRecord, errOperation, errInstance); err != nil {
			return nil, err
		}
		changes = append(changes, fmt.Sprintf("the %s of %s was unfinished: it is marked as failed, and will not run again", op.Kind, r.Ref()))
	}
	_, err = s.DB.Exec(ctx, `DELETE FROM holds`)
	return changes, err
}

// reviewWaits leaves in line those that lose no data. Each is checked against its release and its requester's rights before it starts.
func reviewWaits(ctx context.Context, s Store) (changes []string, _ error) {
	waiting, err := db.All(ctx, s.DB, s.Operations.scan, selectOperations+` WHERE state = $1 ORDER BY id`, Waiting)
	for _, op := range waiting {
		r, errRecord := s.Instances.Of(ctx, op)
		change := "still waits in line: cancel it if it is no longer wanted"
		if len(op.Content.Report.Unaccepted(nil)) > 0 {
			change = "waited in line, and would lose data: it is marked as failed, and will not start"
			op.Cause = "it waited in line in the backup that was restored, and would lose data, so it was not started: review it again"
			err = errors.Join(err, s.EndWait(ctx, op))
		}
		changes, err = append(changes, fmt.Sprintf("the %s of %s %s", op.Kind, r.Ref(), change)), errors.Join(err, errRecord)
	}
	return changes, err
}

// postponeExpiries leaves the usual warning time, since an instance may have been extended after the backup.
func postponeExpiries(ctx context.Context, s Store) (changes []string, _ error) {
	until := db.Now().Add(WarningTime)
	due, err := s.Instances.Where(ctx, `expires_at < $1 AND status <> $2 ORDER BY workspace, name`, until, Stopped)
	for _, r := range due {
		_, errMove := s.DB.Exec(ctx, `UPDATE instances SET expires_at = $2, warned = FALSE WHERE id = $1`, r.ID, until)
		err = errors.Join(err, errMove)
		changes = append(changes, fmt.Sprintf("%s may have been extended since: it now expires at %s", r.Ref(), until.Format(ExpiryLayout)))
	}
	return changes, err
}
