package gpuuse

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/db"
)

// LastTurn is when a replica last set out to read a cluster, or the zero time if a reading is wanted at once.
func (s *Sources) LastTurn(ctx context.Context, cluster string) (time.Time, error) {
	last, err := db.Column[*time.Time](s.db.Row(ctx, `SELECT gpus_read_at FROM clusters WHERE name = $1`, cluster))
	if last == nil {
		return time.Time{}, err
	}
	return *last, err
}

// TakeTurn succeeds for one of the replicas that have seen the same last turn.
func (s *Sources) TakeTurn(ctx context.Context, cluster string, last time.Time) (taken bool, _ error) {
	changed, err := s.db.Exec(ctx, `UPDATE clusters SET gpus_read_at = $2 WHERE name = $1 AND (gpus_read_at IS NULL OR gpus_read_at = $3)`, cluster, db.Now(), last)
	return changed > 0, err
}

// ReadSoon brings a cluster's next reading forward.
func (s *Sources) ReadSoon(ctx context.Context, cluster string) error {
	_, err := s.db.Exec(ctx, `UPDATE clusters SET gpus_read_at = NULL WHERE name = $1`, cluster)
	return err
}
