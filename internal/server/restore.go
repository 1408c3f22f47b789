package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/workspace"
)

// comparisonTime bounds the look at one cluster, which may be the very thing that is broken.
const comparisonTime = 2 * time.Minute

// Restored is what a restore did, and what it found afterwards.
type Restored struct {
	backup.Restored
	// Defused are the operations and expiries that were kept from acting, and Differences those from the clusters.
	Defused, Differences []string
}

// Restore puts a backup into a server's database, so that nothing in it acts by itself, and compares the result with the clusters.
func (s Storage) Restore(ctx context.Context, d *db.DB, file io.Reader, options backup.Options) (result Restored, err error) {
	opened, err := backup.Open(ctx, file)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	keys, err := secret.Load(ctx, opened.DB, s.EncryptionKey, s.KeyFile())
	if err != nil {
		return result, fmt.Errorf("the backup does not open: %w", err)
	}
	if result.Defused, err = instance.Defuse(ctx, opened.DB, keys); err != nil {
		return result, err
	}
	if result.Restored, err = opened.Restore(ctx, d, options); err != nil {
		return result, err
	}
	result.Differences, err = differences(ctx, d, cluster.New(d, keys))
	return result, err
}

// differences asks the clusters side by side. One that does not answer is a difference, and no error.
func differences(ctx context.Context, d *db.DB, clusters *cluster.Clusters) (all []string, _ error) {
	names, err := clusters.Names(ctx)
	found := make([][]string, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { found[i] = differencesOn(ctx, d, workspace.New(d, clusters), name) })
	}
	group.Wait()
	for i, name := range names {
		for _, difference := range found[i] {
			all = append(all, "cluster "+name+": "+difference)
		}
	}
	return all, err
}

func differencesOn(ctx context.Context, d *db.DB, workspaces *workspace.Workspaces, name string) []string {
	ctx, cancel := context.WithTimeout(ctx, comparisonTime)
	defer cancel()
	found, bindings, err := workspaces.Differences(ctx, name)
	if err != nil {
		return []string{"nothing could be compared: " + err.Error()}
	}
	for _, binding := range bindings {
		more, err := helmsync.Differences(ctx, d, workspaces, binding)
		if found = append(found, more...); err != nil {
			found = append(found, fmt.Sprintf("the releases of workspace %s could not be compared: %v", binding.Workspace, err))
		}
	}
	return found
}
