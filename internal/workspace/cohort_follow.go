package workspace

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/pause"
)

// leavingPause is the time between two looks at a namespace that is on its way out of the cohort.
const leavingPause = 5 * time.Second

// FollowCohort keeps the quotas of a cluster's cohort in step with its nodes and with the pods outside the queues, and
// repairs Kueue's objects as they change. It returns at once if there is no cohort, and else after some minutes.
func (w *Workspaces) FollowCohort(ctx context.Context, name string) error {
	if id, err := w.storedCohort(ctx, name); id == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, followTime)
	defer cancel()
	err := w.followCohort(ctx, name)
	if ctx.Err() != nil || errors.Is(err, errWatchEnded) {
		return nil
	}
	pause.For(ctx, followPause)
	if apierrors.IsNotFound(err) {
		// Kueue has gone, which the bindings show.
		_, err = w.syncCohort(ctx, name, cohort.Quick)
	}
	return cluster.Failure(name, err)
}

func (w *Workspaces) followCohort(ctx context.Context, name string) error {
	config, err := w.clusters.Reachable(ctx, name)
	if err != nil {
		return err
	}
	clients, err := kube.NewClients(config)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	changed := watchCohort(ctx, group, clients.Metadata)
	group.Go(func() error {
		var again <-chan time.Time
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-changed:
			case <-again:
			}
			start := time.Now()
			leaving, err := w.syncCohort(ctx, name, cohort.Quick)
			if id, _ := w.storedCohort(ctx, name); err != nil || id == "" {
				return cmp.Or(err, errWatchEnded)
			}
			if again = nil; leaving {
				again = time.After(leavingPause)
			}
			// A sync lists every pod, so on a large and busy cluster it gets at most a fifth of the time.
			pause.For(ctx, min(max(time.Second, 4*time.Since(start)), followPause))
		}
	})
	return group.Wait()
}

// watchCohort passes over the pods that Kueue has admitted, since it counts those itself.
func watchCohort(ctx context.Context, group *errgroup.Group, client metadata.Interface) <-chan struct{} {
	changed := make(chan struct{}, 1)
	note := func(string) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for _, kind := range append(cohort.Kinds(), corev1.SchemeGroupVersion.WithResource("nodes")) {
		group.Go(func() error { return watchKind(ctx, client, kind, "", note) })
	}
	group.Go(func() error {
		return watchKind(ctx, client, corev1.SchemeGroupVersion.WithResource("pods"), "!"+cohort.AdmittedLabel, note)
	})
	return changed
}
