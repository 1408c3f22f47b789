package instance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/workspace"
)

// Defuse changes the copy of a backup so that a server on it starts nothing by itself: the clusters have moved on since,
// and what was wanted then may destroy what is there now. It returns a sentence for each change.
func Defuse(ctx context.Context, backup *db.DB, keys *secret.Keyring) (changes []string, err error) {
	s := &Instances{Config: Config{DB: backup, Keys: keys}}
	err = backup.Tx(ctx, func(ctx context.Context) error {
		abandoned, errOperations := s.abandonUnfinished(ctx)
		postponed, errExpiries := s.postponeExpiries(ctx)
		changes = append(abandoned, postponed...)
		return errors.Join(errOperations, errExpiries)
	})
	return changes, err
}

func (s *Instances) abandonUnfinished(ctx context.Context) (changes []string, _ error) {
	unfinished, err := db.All(ctx, s.DB, s.scanOperation, selectOperations+` WHERE finished_at IS NULL ORDER BY id`)
	if err != nil {
		return nil, err
	}
	for _, op := range unfinished {
		op.Cause, op.Findings = "it was unfinished in the backup that was restored, so it was not run again; part or all of it may have been applied", nil
		sealed, errSeal := s.sealOutcome(op)
		r, errRecord := scanRecord(s.DB.Row(ctx, selectRecords+` WHERE id = $1`, op.instance))
		// Without a revision of its own, it gives way to whatever Helm's records say at the next request.
		_, errOperation := s.DB.Exec(ctx, `UPDATE operations SET state = $2, revision = 0, outcome_sealed = $3, finished_at = $4, progress = '', input_sealed = NULL
			WHERE id = $1`, op.ID, Unsuccessful, sealed, db.Now())
		_, errInstance := s.DB.Exec(ctx, `UPDATE instances SET status = $2, updated_at = $3 WHERE id = $1`, op.instance, Failed, db.Now())
		if err := errors.Join(errSeal, errRecord, errOperation, errInstance); err != nil {
			return nil, err
		}
		changes = append(changes, fmt.Sprintf("the %s of %s was unfinished: it is marked as failed, and will not run again", op.Kind, r.ref()))
	}
	_, err = s.DB.Exec(ctx, `DELETE FROM holds`)
	return changes, err
}

// postponeExpiries leaves the usual warning time, since an instance may have been extended after the backup.
func (s *Instances) postponeExpiries(ctx context.Context) (changes []string, _ error) {
	until := db.Now().Add(warningTime)
	due, err := db.All(ctx, s.DB, scanRecord, selectRecords+` WHERE expires_at < $1 AND status <> $2 ORDER BY workspace, name`, until, Stopped)
	for _, r := range due {
		_, errMove := s.DB.Exec(ctx, `UPDATE instances SET expires_at = $2, warned = FALSE WHERE id = $1`, r.id, until)
		err = errors.Join(err, errMove)
		changes = append(changes, fmt.Sprintf("%s may have been extended since: it now expires at %s", r.ref(), until.Format(expiryLayout)))
	}
	return changes, err
}

// Differences says where a binding's instances differ from the Helm releases in its namespace. It changes neither.
func Differences(ctx context.Context, d *db.DB, workspaces *workspace.Workspaces, binding workspace.Binding) (differences []string, _ error) {
	s := &Instances{Config: Config{DB: d, Workspaces: workspaces, Descriptions: descriptions.New(d)}}
	place, err := s.locate(ctx, record{InstanceSummary: InstanceSummary{Workspace: binding.Workspace, Cluster: binding.Cluster}}, tokenLifetime)
	if err != nil {
		return nil, err
	}
	releases, errCluster := place.releases(ctx, "")
	records, errRecords := db.All(ctx, d, scanRecord, selectRecords+` WHERE workspace = $1 AND cluster = $2 ORDER BY name`, binding.Workspace, binding.Cluster)
	if err := errors.Join(errCluster, errRecords); err != nil {
		return nil, err
	}
	for _, r := range records {
		difference, err := s.difference(ctx, r, helmRecords{place: place, History: releases[r.Name]})
		if delete(releases, r.Name); err != nil {
			return nil, err
		} else if difference != "" {
			differences = append(differences, r.ref().String()+" "+difference)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		differences = append(differences, fmt.Sprintf("release %s in namespace %s is unknown to Berth: `berth adopt %[1]s -w %[3]s` takes it over", name, binding.Namespace, binding.Workspace))
	}
	return differences, nil
}

func (s *Instances) difference(ctx context.Context, r record, stored helmRecords) (string, error) {
	last := stored.Last()
	restarted, err := s.restarted(ctx, r, stored)
	switch {
	case err != nil:
		return "", err
	case last.Number == 0:
		return "has no release on the cluster: deploy it again, or `berth forget` it", nil
	case r.Revision == 0 && madeBy(last) != r.operation:
		return fmt.Sprintf("was never installed, but the cluster has revision %d of it: `berth forget` it, and then `berth adopt` it", last.Number), nil
	case restarted:
		return fmt.Sprintf("was installed anew, and is at revision %d (%s) on the cluster: its history starts again with its next operation", last.Number, last.Status), nil
	case last.Number != r.Revision:
		return fmt.Sprintf("is at revision %d here and at %d (%s) on the cluster: its next operation takes up the newer ones", r.Revision, last.Number, last.Status), nil
	}
	return "", nil
}
