package cohort

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/kube"
)

// Outcome is what a sync has left.
type Outcome struct {
	// Standings are by namespace.
	Standings map[string]*QueueStanding
	// Leaving says that a namespace that is no member needs another sync.
	Leaving bool
}

// Depth is how much a sync asks of Kueue's webhooks.
type Depth bool

const (
	// Quick trusts what the last sync found of them.
	Quick Depth = false
	// Thorough probes them for each member.
	Thorough Depth = true
)

// Sync makes the cluster's queues those of the members. With no members, it takes the cohort away.
func (c Cohort) Sync(ctx context.Context, members []Member, depth Depth) (Outcome, error) {
	s, err := c.survey(ctx, members)
	if err != nil {
		return Outcome{}, err
	}
	standings := make([]*QueueStanding, len(members))
	why, err := s.obstacleToAll(ctx, members, depth)
	if err != nil {
		return Outcome{}, err
	}
	each(members, func(i int, m Member) { standings[i] = s.vet(ctx, m, why, depth) })
	var joining []Member
	for i, m := range members {
		if standings[i] == nil || standings[i].InCohort {
			joining = append(joining, m)
		}
	}
	leaving, errLeave := s.dismiss(ctx, joining)
	d := divide(takeCensus(s.nodes, s.pods, joining), joining, scarce(members))
	if err := s.writeQuotas(ctx, joining, d); err != nil {
		return Outcome{}, errors.Join(errLeave, err)
	}
	each(members, func(i int, m Member) {
		if standings[i] == nil {
			standings[i] = s.unless(m, s.standing(m, d), s.open(ctx, m))
		}
	})
	outcome := Outcome{Standings: map[string]*QueueStanding{}, Leaving: leaving}
	for i, m := range members {
		outcome.Standings[m.Namespace] = standings[i]
	}
	return outcome, errLeave
}

func each(members []Member, do func(int, Member)) {
	var group errgroup.Group
	group.SetLimit(8)
	for i, m := range members {
		group.Go(func() error { do(i, m); return nil })
	}
	_ = group.Wait() // None fails.
}

// obstacleToAll looks at Kueue's setup only before there is a cohort, since a fault there is no reason to give guarantees up.
func (s *survey) obstacleToAll(ctx context.Context, members []Member, depth Depth) (string, error) {
	if len(members) == 0 {
		return "", nil
	}
	if why := s.obstacle(); why != "" || depth == Quick || slices.ContainsFunc(members, s.joined) {
		return why, nil
	}
	return s.misconfiguration(ctx)
}

// vet returns nil for a member that is ready for its queues.
func (s *survey) vet(ctx context.Context, m Member, why string, depth Depth) *QueueStanding {
	namespace := s.namespaceOf(m)
	switch {
	case why != "":
		return keptOut(why)
	case s.obstacleTo(m) != "":
		return keptOut(s.obstacleTo(m))
	case namespace == nil:
		return keptOut(fmt.Sprintf("namespace %s is not ready", m.Namespace))
	case depth == Quick && s.joined(m):
		return nil
	case depth == Quick && namespace.Annotations[Mark] == "" && m.Standing != nil && !m.Standing.InCohort:
		return m.Standing
	}
	why, err := s.prepare(ctx, m, namespace)
	if why != "" {
		return keptOut(why)
	}
	return s.unless(m, nil, err)
}

// unless replaces a standing after an error. A member that has joined keeps its queues through an outage of Kueue's.
func (s *survey) unless(m Member, standing *QueueStanding, err error) *QueueStanding {
	switch {
	case err == nil:
		return standing
	case s.joined(m):
		return &QueueStanding{InCohort: true, ClusterQueue: m.queueName(), Problems: []string{Unrepaired(kube.Explain(err))}}
	}
	return keptOut("its queue could not be set up yet: " + kube.Explain(err))
}

// Unrepaired is the problem of a member whose queue may be out of date.
func Unrepaired(why string) string { return "its queue could not be checked or repaired: " + why }

// dismiss clears up after all that are not among the members.
func (s *survey) dismiss(ctx context.Context, members []Member) (leaving bool, err error) {
	for _, namespace := range s.namespaces {
		member := slices.ContainsFunc(members, func(m Member) bool { return m.Namespace == namespace.Name })
		if !member && (namespace.Annotations[Mark] == s.ID || s.owns(s.find(localQueues, namespace.Name, localQueueName))) {
			done, errLeave := s.leave(ctx, namespace)
			leaving, err = leaving || !done, errors.Join(err, errLeave)
		}
	}
	for _, kind := range []schema.GroupVersionResource{clusterQueues, cohorts, flavors} {
		for _, object := range s.objects[kind] {
			wanted := slices.ContainsFunc(members, func(m Member) bool { return kind != clusterQueues || m.queueName() == object.GetName() })
			if s.owns(&object) && !wanted {
				err = errors.Join(err, s.drop(ctx, kind, &object))
			}
		}
	}
	return leaving, err
}

// writeQuotas lowers quotas before it raises any. Kueue admits at once into a sum that is too large for a moment.
func (s *survey) writeQuotas(ctx context.Context, members []Member, d division) error {
	if len(members) == 0 {
		return nil
	}
	quotas, groups := map[*unstructured.Unstructured]schema.GroupVersionResource{s.root(d): cohorts}, 1
	for _, m := range members {
		covered, err := s.covered(ctx, m, d.scarce)
		if err != nil {
			return err
		}
		quotas[s.clusterQueue(m, d, covered)], groups = clusterQueues, max(groups, (len(covered)+mostInGroup-1)/mostInGroup)
	}
	for n := range groups {
		if err := s.put(ctx, flavors, s.flavor(n)); err != nil {
			return err
		}
	}
	for _, rising := range []bool{false, true} {
		for wanted, kind := range quotas {
			if rises(s.find(kind, "", wanted.GetName()), wanted, d) != rising {
				continue
			}
			if err := s.put(ctx, kind, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

func rises(stored, wanted *unstructured.Unstructured, d division) bool {
	nominal := func(object *unstructured.Unstructured) Counts {
		return amountsAt(object, "nominalQuota", "spec", "resourceGroups", "flavors", "resources")
	}
	before, after := nominal(stored), nominal(wanted)
	for _, name := range d.scarce {
		if after[name] > before[name] {
			return true
		}
	}
	return false
}
