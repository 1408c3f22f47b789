package workspace

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
)

func (b Binding) member() cohort.Member {
	m := cohort.Member{Workspace: b.Workspace, Namespace: b.Namespace, NamespaceUID: b.namespaceUID, Guaranteed: b.guaranteed(), Ceiling: cohort.Counts{}, Standing: b.Queue}
	for _, name := range b.accelerators(offer{}) {
		if name != grant.Vendor(name) {
			m.Ceiling[corev1.ResourceName(name)] = b.ceiling(name)
		}
	}
	return m
}

// membersOf is all of a cluster's bindings if any has a guarantee, since the others could take its cards. Otherwise it is none.
func membersOf(bindings []Binding) (members []cohort.Member) {
	if !slices.ContainsFunc(bindings, func(b Binding) bool { return len(b.Guaranteed) > 0 }) {
		return nil
	}
	for _, b := range bindings {
		m := b.member()
		// A share of a card has no ceiling unless the quota names it.
		for _, other := range bindings {
			for name := range other.Guaranteed {
				m.Ceiling[corev1.ResourceName(name)] = b.ceiling(name)
			}
		}
		members = append(members, m)
	}
	return members
}

// cohortID is that of the cluster's cohort, or one that no object has.
func (w *Workspaces) cohortID(ctx context.Context, name string) (string, error) {
	id, err := w.storedCohort(ctx, name)
	if id == "" {
		id = db.NewID()
	}
	return id, err
}

// storedCohort is "" for a cluster on which Berth has no queues and wants none.
func (w *Workspaces) storedCohort(ctx context.Context, name string) (id string, _ error) {
	if err := w.db.Row(ctx, `SELECT id FROM cohorts WHERE cluster = $1`, name).Scan(&id); !db.IsMissing(err) {
		return id, err
	}
	return "", nil
}

func (w *Workspaces) keepCohort(ctx context.Context, name, id string) error {
	_, err := w.db.Exec(ctx, `INSERT INTO cohorts (cluster, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, id)
	return err
}

func guaranteesLock(cluster string) string { return "guarantees " + cluster }

// syncCohort makes Kueue's objects match the bindings as they are stored, until they are still stored so afterwards.
// That is what makes it safe beside other replicas. It reports whether a namespace is still on its way out.
func (w *Workspaces) syncCohort(ctx context.Context, name string, depth cohort.Depth) (leaving bool, _ error) {
	id, err := w.storedCohort(ctx, name)
	if id == "" {
		return false, err
	}
	turn, _ := w.syncing.LoadOrStore(name, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	var synced []Binding
	for {
		bindings, err := w.BindingsOn(ctx, name)
		if err != nil {
			return leaving, err
		}
		if synced != nil && slices.EqualFunc(synced, bindings, func(a, b Binding) bool { return a.ETag == b.ETag && a.namespaceUID == b.namespaceUID }) {
			break
		}
		if id, err = w.storedCohort(ctx, name); id == "" {
			return false, err
		}
		outcome, err := w.writeCohort(ctx, name, id, membersOf(bindings), depth)
		if err := errors.Join(err, w.saveStandings(context.WithoutCancel(ctx), bindings, outcome, err)); err != nil {
			return true, err
		}
		synced, leaving = bindings, outcome.Leaving
	}
	if leaving || len(membersOf(synced)) > 0 {
		return leaving, nil
	}
	return false, w.forgetCohort(ctx, name)
}

func (w *Workspaces) writeCohort(ctx context.Context, name, id string, members []cohort.Member, depth cohort.Depth) (outcome cohort.Outcome, _ error) {
	site, err := w.site(ctx, name)
	if err == nil && len(members) > 0 && (depth == cohort.Thorough || slices.ContainsFunc(members, func(m cohort.Member) bool { return m.Standing == nil })) {
		err = ensureQueuePolicies(ctx, site)
	}
	if err == nil {
		outcome, err = cohort.Cohort{Clients: site.clients, ID: id}.Sync(ctx, members, depth)
	}
	if ctx.Err() != nil {
		return cohort.Outcome{}, ctx.Err()
	}
	return outcome, cluster.Failure(name, err)
}

// saveStandings adds a failure to what was known, unless the sync got far enough to tell of each member.
func (w *Workspaces) saveStandings(ctx context.Context, bindings []Binding, outcome cohort.Outcome, failure error) (err error) {
	if errors.Is(failure, context.Canceled) || errors.Is(failure, context.DeadlineExceeded) || errors.Is(failure, fault.Busy) {
		return nil
	}
	wanted := len(membersOf(bindings)) > 0
	for _, b := range bindings {
		standing := outcome.Standings[b.Namespace]
		if standing == nil && wanted {
			standing = &cohort.QueueStanding{}
			if b.Queue != nil {
				*standing = *b.Queue
			}
			// The cause may name another workspace's queue, so only the server's log has it.
			standing.Problems = []string{cohort.Unrepaired("the server's log says why")}
		}
		if !reflect.DeepEqual(standing, b.Queue) {
			_, errSave := w.db.Exec(ctx, `UPDATE bindings SET queue = $2 WHERE id = $1`, b.id, db.JSON{V: standing})
			err = errors.Join(err, errSave)
		}
	}
	return err
}

// forgetCohort holds the lock under which a guarantee is saved.
func (w *Workspaces) forgetCohort(ctx context.Context, name string) error {
	return w.db.Locked(ctx, guaranteesLock(name), func(ctx context.Context) error {
		bindings, err := w.BindingsOn(ctx, name)
		if err == nil && len(membersOf(bindings)) == 0 {
			_, err = w.db.Exec(ctx, `DELETE FROM cohorts WHERE cluster = $1`, name)
		}
		return err
	})
}

// settleCohort is for the end of a request. What fails shows in the bindings, and the next repair does it again.
func (w *Workspaces) settleCohort(ctx context.Context, name string) {
	if leaving, err := w.syncCohort(ctx, name, cohort.Thorough); leaving && err == nil {
		_, _ = w.syncCohort(ctx, name, cohort.Quick)
	}
}
