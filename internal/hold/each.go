package hold

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/held"
)

// Each reads the holds one by one, oldest first, for a request that is short of room. Of a release's holds it takes the
// newest, which includes what the earlier ones have left. Only those of the request's namespace have their quota.
func (f *InFlight) Each(ctx context.Context) ([]held.Hold, error) {
	r := reading{InFlight: f, byOperation: map[string]*held.Hold{}, groups: map[group]int{}}
	for _, read := range []func(context.Context) error{r.readHolds, r.readQuotas, r.readOwners, r.readPods, r.readNodes} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	var holds []held.Hold
	for _, hold := range r.ordered {
		if r.newest[[2]string{hold.Namespace, hold.Release}] == hold {
			holds = append(holds, *hold)
		}
	}
	return holds, nil
}

// reading is one call of Each. A hold is stored whole, so the later queries find all of each hold that the first has found.
type reading struct {
	*InFlight
	ordered     []*held.Hold
	byOperation map[string]*held.Hold
	newest      map[[2]string]*held.Hold
	// groups are indexes into a hold's Pods.
	groups map[group]int
}

type group struct {
	operation string
	number    int
}

// of is the hold of an operation, or one to throw away if it came after the first query.
func (r *reading) of(operation string) *held.Hold {
	if hold := r.byOperation[operation]; hold != nil {
		return hold
	}
	return newHold("", "")
}

func newHold(namespace, release string) *held.Hold {
	return &held.Hold{Namespace: namespace, Release: release, Quota: held.Quota{}, PassingQuota: held.Quota{}, Kept: held.Amounts{}, Surge: held.Amounts{}}
}

func (r *reading) readHolds(ctx context.Context) error {
	var operation, namespace, release string
	var waited bool
	r.newest = map[[2]string]*held.Hold{}
	return r.scan(ctx, `SELECT h.operation, h.namespace, h.release_name, h.waited FROM holds h`+counted+` ORDER BY h.turn`, func() {
		hold := newHold(namespace, release)
		hold.Waited = waited
		r.ordered, r.byOperation[operation], r.newest[[2]string{namespace, release}] = append(r.ordered, hold), hold, hold
	}, &operation, &namespace, &release, &waited)
}

func (r *reading) readQuotas(ctx context.Context) error {
	var operation, quota, resource string
	var passing bool
	var amount int64
	return r.scan(ctx, `SELECT h.operation, q.quota, q.resource, q.passing, q.amount FROM holds h JOIN held_quotas q ON q.operation = h.operation`+
		counted+` AND h.namespace = $2`, func() {
		amounts := r.of(operation).Quota
		if passing {
			amounts = r.of(operation).PassingQuota
		}
		amounts[held.QuotaKey{Quota: quota, Resource: corev1.ResourceName(resource)}] = amount
	}, &operation, &quota, &resource, &passing, &amount)
}

func (r *reading) readOwners(ctx context.Context) error {
	var operation string
	var owner held.Owner
	return r.scan(ctx, `SELECT h.operation, o.kind, o.name, o.role FROM holds h JOIN held_owners o ON o.operation = h.operation`+counted, func() {
		hold := r.of(operation)
		hold.Owners = append(hold.Owners, owner)
	}, &operation, &owner.Kind, &owner.Name, &owner.Role)
}

func (r *reading) readPods(ctx context.Context) error {
	var at group
	var pods held.Pods
	return r.scan(ctx, `SELECT h.operation, p.number, p.pods, p.priority, p.placement, p.early FROM holds h JOIN held_pods p ON p.operation = h.operation`+
		counted+` ORDER BY p.number`, func() {
		if hold := r.byOperation[at.operation]; hold != nil {
			pods.Each = held.Amounts{}
			r.groups[at], hold.Pods = len(hold.Pods), append(hold.Pods, pods)
		}
	}, &at.operation, &at.number, &pods.Count, &pods.Priority, &pods.Placement, &pods.Early)
}

func (r *reading) readNodes(ctx context.Context) error {
	var at group
	var node, resource string
	var amount int64
	return r.scan(ctx, `SELECT h.operation, n.number, n.node, n.resource, n.amount FROM holds h JOIN held_nodes n ON n.operation = h.operation`+counted, func() {
		hold := r.of(at.operation)
		if i, found := r.groups[at]; found {
			pods := &hold.Pods[i]
			pods.Node, pods.Each[corev1.ResourceName(resource)] = node, amount/int64(pods.Count)
		} else if at.number == kept {
			hold.Kept[corev1.ResourceName(resource)] = amount
		} else if at.number == surge {
			hold.Surge[corev1.ResourceName(resource)] = amount
		}
	}, &at.operation, &at.number, &node, &resource, &amount)
}
