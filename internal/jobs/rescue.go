package jobs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"
)

const silence = "its replica fell silent"

// Failures counts the attempts at a job that have returned an error. A rescue is not the job's doing.
func Failures(job *rivertype.JobRow) (count int) {
	for _, attempt := range job.Errors {
		if attempt.Error != silence {
			count++
		}
	}
	return count
}

// Rescue puts back into their queues the jobs of a kind that have been running for longer than age, but for those that are alive.
// It is River's own rescue, for a caller who has heartbeats. River goes by a job's age alone.
func (q *Queue) Rescue(ctx context.Context, kind string, age time.Duration, alive []int64) error {
	const page = 500
	executor, now := q.client.Driver().GetExecutor(), time.Now().UTC()
	rescue := riverdriver.JobRescueManyParams{StuckHorizon: now.Add(-age)}
	for after, more := int64(0), true; more; {
		stuck, err := executor.JobGetStuck(ctx, &riverdriver.JobGetStuckParams{AfterID: after, Max: page, StuckHorizon: rescue.StuckHorizon})
		if err != nil {
			return err
		}
		more = len(stuck) == page
		for _, job := range stuck {
			if after = job.ID; job.Kind != kind || slices.Contains(alive, job.ID) {
				continue
			}
			why, _ := json.Marshal(rivertype.AttemptError{At: now, Attempt: job.Attempt, Error: silence})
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
