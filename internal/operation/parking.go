package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// leaderLag is how late River may be with a job that has snoozed for longer than retryTime.
const leaderLag = 5 * time.Second

// errParked ends an attempt that has left the waiting to the server.
var errParked = errors.New("the operation is parked")

// parking is all that is remembered of a wait, since any replica may look next. Its JSON is a stored format.
type parking struct {
	release.Wait
	// Since is when the operation parked.
	Since time.Time `json:"since,omitzero"`
	// Away says that the cluster did not answer the last look.
	Away bool `json:"away,omitempty"`
	// Rejoined says that the Workloads that a stop took out of Kueue's queues are back.
	Rejoined bool       `json:"rejoined,omitempty"`
	Extended *extension `json:"extended,omitempty"`
	// stored is the JSON that it was read from.
	stored string
}

// extension is the last wait for which the deadline was moved, and the attempt that had parked in it.
type extension struct {
	Phase   release.Phase `json:"phase"`
	Goal    diagnose.Goal `json:"goal"`
	Attempt int           `json:"attempt"`
}

// parking also gives the number of the operation's latest attempt.
func (w *worker) parking(ctx context.Context, id string) (attempt int, p parking, err error) {
	if err := w.DB.Row(ctx, `SELECT attempt, parking FROM operations WHERE id = $1`, id).Scan(&attempt, &p.stored); err != nil {
		return 0, p, err
	}
	err = json.Unmarshal([]byte(cmp.Or(p.stored, "{}")), &p)
	return attempt, p, err
}

// park ends the lease, and leaves the operation to looks. The worker must have gone.
func (r *run) park(ctx context.Context, wait release.Wait) error {
	r.parking.Wait, r.parking.Since, r.parking.Away = wait, db.Now(), false
	stored, err := json.Marshal(r.parking)
	if err != nil {
		return err
	}
	if r.interrupted {
		// The time was lost to the interruption.
		err = r.extend(ctx, patience)
	}
	return cmp.Or(err, r.update(ctx, `parked = TRUE, parking = $3, revision = $4, lease_until = $5`, string(stored), r.revision(), db.Now()), errParked)
}

// remember stores what a look has learnt, unless an attempt has begun since.
func (r *run) remember(ctx context.Context, progress string) error {
	stored, err := json.Marshal(r.parking)
	if err != nil || string(stored) == r.parking.stored && progress == r.op.Progress {
		return err
	}
	return r.update(ctx, `parking = $3, progress = $4`, string(stored), instance.Storable(progress))
}

// extend leaves the operation at least that much time.
func (r *run) extend(ctx context.Context, left time.Duration) error {
	if time.Until(*r.op.Deadline) >= left {
		return nil
	}
	r.op.Deadline = new(db.Now().Add(left))
	return r.update(ctx, `deadline = $3`, *r.op.Deadline)
}

// snooze has River work the job again after a pause, and not later than at its deadline. A change of the release wakes it sooner.
func (r *run) snooze(pause time.Duration) error {
	if left := time.Until(*r.op.Deadline); left > 0 {
		pause = min(pause, max(left-leaderLag, min(left, retryTime)))
	}
	return river.JobSnooze(pause)
}
