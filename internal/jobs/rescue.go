package jobs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

// Rescue puts back into their queues those of the jobs that have been running for longer than age.
// It is River's own rescue, for a caller who knows that their replica is silent. River goes by a job's age alone.
func (q *Queue) Rescue(ctx context.Context, ids []int64, age time.Duration) error {
	const page = 500
	executor, now := q.client.Driver().GetExecutor(), time.Now().UTC()
	rescue := riverdriver.JobRescueManyParams{StuckHorizon: now.Add(-age)}
	for after, more := int64(0), len(ids) > 0; more; {
		stuck, err := executor.JobGetStuck(ctx, &riverdriver.JobGetStuckParams{AfterID: after, Max: page, StuckHorizon: rescue.StuckHorizon})
		if err != nil {
			return err
		}
		more = len(stuck) == page
		for _, job := range stuck {
			if after = job.ID; !slices.Contains(ids, job.ID) {
				continue
			}
			why, _ := json.Marshal(rivertype.AttemptError{At: now, Attempt: job.Attempt, Error: "its replica fell silent"})
			rescue.ID, rescue.Error, rescue.State = append(rescue.ID, job.ID), append(rescue.Error, why), append(rescue.State, string(rivertype.JobStateAvailable))
			rescue.ScheduledAt, rescue.FinalizedAt = append(rescue.ScheduledAt, now), append(rescue.FinalizedAt, nil)
		}
	}
	if len(rescue.ID) == 0 {
		return nil
	}
	_, err := executor.JobRescueMany(ctx, &rescue)
	return err
}
