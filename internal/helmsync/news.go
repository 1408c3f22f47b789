package helmsync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// news is what Helm's records hold and Berth's do not.
type news struct {
	history helmhistory.History
	// shared is the newest revision that both have. It is below Berth's newest if someone has deleted
	// records, and 0 if the release was installed anew.
	shared    int
	revisions []outsider
}

func (s *Follower) newsOf(ctx context.Context, r instance.Record, stored access.HelmRecords) (n news, err error) {
	n.history = stored.History
	if n.shared, err = s.shared(ctx, r, stored); err != nil {
		return n, err
	}
	unseen := slices.DeleteFunc(slices.Clone(stored.History), func(h helmhistory.Revision) bool {
		return h.Number <= n.shared || h.Status.IsPending()
	})
	for _, revision := range unseen[max(len(unseen)-release.MaxHistory, 0):] {
		opened, err := stored.Open(ctx, revision)
		if errors.Is(err, fault.Conflict) {
			return n, unreadable{err}
		} else if err != nil {
			return n, err
		}
		opened.Version = revision.Number
		made, err := outsiderOf(r.Chart, opened)
		if err != nil {
			return n, err
		}
		n.revisions = append(n.revisions, made)
	}
	// Berth's history stays until there is another to take its place.
	if n.shared == 0 && len(n.revisions) == 0 {
		n.shared = r.Revision
	}
	return n, nil
}

// shared takes it on trust that a history goes on from Berth's if Helm has pruned all that could be compared.
func (s *Follower) shared(ctx context.Context, r instance.Record, stored access.HelmRecords) (int, error) {
	shared := r.Revision
	for _, revision := range slices.Backward(stored.History) {
		if revision.Number > r.Revision {
			continue
		}
		if known, err := s.knows(ctx, r, stored, revision); known || err != nil {
			return revision.Number, err
		}
		shared = 0
	}
	return shared, nil
}

// knows reports whether a revision is the very one that Berth has under its number.
func (s *Follower) knows(ctx context.Context, r instance.Record, stored access.HelmRecords, revision helmhistory.Revision) (bool, error) {
	var op instance.Operation
	err := s.DB.Row(ctx, `SELECT id, kind, created_at FROM operations WHERE instance = $1 AND revision = $2`, r.ID, revision.Number).Scan(&op.ID, &op.Kind, &op.CreatedAt)
	switch {
	case db.IsMissing(err):
		return revision.Number == r.Revision, nil
	case err != nil || op.Kind != instance.Adopt:
		return op.ID == access.MadeBy(revision), err
	}
	// A revision of Helm's bears no stamp, but it has its time.
	opened, err := stored.Open(ctx, revision)
	if errors.Is(err, fault.Conflict) {
		return false, unreadable{err}
	}
	return err == nil && opened.Info.LastDeployed.Sub(op.CreatedAt).Abs() < time.Millisecond, err
}
