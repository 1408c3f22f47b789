package helmsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workspace"
)

// Differences says where a binding's instances differ from the Helm releases in its namespace. It changes neither.
func Differences(ctx context.Context, d *db.DB, workspaces *workspace.Workspaces, binding workspace.Binding) (differences []string, _ error) {
	s := &Follower{Store: instance.NewStore(d, nil), Access: access.Locator{Workspaces: workspaces, Descriptions: descriptions.New(d)}}
	place, err := s.Access.Locate(ctx, binding.Workspace, binding.Cluster, access.TokenLifetime)
	if err != nil {
		return nil, err
	}
	releases, errCluster := place.Releases(ctx, "")
	records, errRecords := s.Instances.Where(ctx, `workspace = $1 AND cluster = $2 ORDER BY name`, binding.Workspace, binding.Cluster)
	if err := errors.Join(errCluster, errRecords); err != nil {
		return nil, err
	}
	for _, r := range records {
		difference, err := s.difference(ctx, r, access.HelmRecords{Place: place, History: releases[r.Name]})
		if delete(releases, r.Name); err != nil {
			return nil, err
		} else if difference != "" {
			differences = append(differences, r.Ref().String()+" "+difference)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		differences = append(differences, fmt.Sprintf("release %s in namespace %s is unknown to Berth: `berth adopt %[1]s -w %[3]s` takes it over", name, binding.Namespace, binding.Workspace))
	}
	return differences, nil
}

func (s *Follower) difference(ctx context.Context, r instance.Record, stored access.HelmRecords) (string, error) {
	last := stored.Last()
	shared, err := s.shared(ctx, r, stored)
	switch {
	case err != nil:
		return "", err
	case last.Number == 0 && r.Waiting == instance.Install:
		return "", nil
	case last.Number == 0:
		return "has no release on the cluster: deploy it again, or `berth forget` it", nil
	case r.Revision == 0 && access.MadeBy(last) != r.OperationID:
		return fmt.Sprintf("was never installed, but the cluster has revision %d of it: `berth forget` it, and then `berth adopt` it", last.Number), nil
	case shared == 0 && r.Revision > 0:
		return fmt.Sprintf("was installed anew, and is at revision %d (%s) on the cluster: its history starts again once the server runs", last.Number, last.Status), nil
	case last.Number != r.Revision || shared != r.Revision:
		return fmt.Sprintf("is at revision %d here and at %d (%s) on the cluster: the server takes up the cluster's", r.Revision, last.Number, last.Status), nil
	}
	return "", nil
}
