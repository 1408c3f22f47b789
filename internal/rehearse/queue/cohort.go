package queue

import (
	"slices"
)

// node is a ClusterQueue or a cohort, in the tree through which they lend to each other.
type node struct {
	*quotaObject
	quotas   map[flavorResource]quota
	parent   *node
	children []*node
	isCohort bool
	// outside is the part of its own quota that pods outside the queues hold.
	outside amounts
}

func newNode(object *quotaObject, isCohort bool) *node {
	n := &node{quotaObject: object, quotas: map[flavorResource]quota{}, isCohort: isCohort}
	for _, group := range object.Spec.Groups {
		for _, flavor := range group.Flavors {
			for _, q := range flavor.Resources {
				n.quotas[flavorResource{flavor.Name, q.Name}] = q
			}
		}
	}
	return n
}

// capacity is the node's nominal quota, with all that its children lend.
func (n *node) capacity(of flavorResource) float64 {
	total := amountOf(of.name, n.quotas[of].Nominal)
	for _, child := range n.children {
		total += child.capacity(of) - child.kept(of)
	}
	return total
}

// kept is the part of its capacity that it does not lend.
func (n *node) kept(of flavorResource) float64 {
	if limit := n.quotas[of].Lending; limit != nil {
		return max(0, n.capacity(of)-amountOf(of.name, *limit))
	}
	return 0
}

func (n *node) height() (height int) {
	for _, child := range n.children {
		height = max(height, child.height()+1)
	}
	return height
}

// queues are the ClusterQueues at and below the node.
func (n *node) queues() (all []*node) {
	if !n.isCohort {
		return []*node{n}
	}
	for _, child := range n.children {
		all = append(all, child.queues()...)
	}
	return all
}

func (n *node) root() *node {
	if n.parent == nil {
		return n
	}
	return n.parent.root()
}

// usage is what each ClusterQueue has reserved, by its name.
type usage map[string]amounts

func (u usage) add(queue string, taken amounts, times float64) {
	if u[queue] == nil {
		u[queue] = amounts{}
	}
	u[queue].add(taken, times)
}

// used is, for a cohort, what its children use beyond what they keep.
func (u usage) used(n *node, of flavorResource) (total float64) {
	total = u[n.account()][of]
	for _, child := range n.children {
		total += max(0, u.used(child, of)-child.kept(of))
	}
	return total
}

// keptFree is what is left of the quota that a node does not lend.
func (u usage) keptFree(n *node, of flavorResource) float64 {
	return max(0, n.kept(of)-u.used(n, of))
}

// room is what a node could take now, borrowing included.
func (u usage) room(n *node, of flavorResource) float64 {
	spare := n.capacity(of) - u.used(n, of)
	if n.parent == nil {
		return spare
	}
	room := u.keptFree(n, of) + u.room(n.parent, of)
	if limit := n.quotas[of].Borrowing; limit != nil {
		room = min(room, spare+amountOf(of.name, *limit))
	}
	return room
}

// most is the room in an empty tree.
func (n *node) most(of flavorResource) float64 { return usage{}.room(n, of) }

// lender is the lowest node, from n up, whose own capacity has room for an amount, or nil.
func (u usage) lender(n *node, of flavorResource, amount float64) *node {
	for ; n != nil; n = n.parent {
		if u.used(n, of)+amount <= n.capacity(of) {
			return n
		}
		amount -= u.keptFree(n, of)
	}
	return nil
}

// reach is how far up its tree a queue goes to borrow an amount. It is 0 if it does not borrow.
func (u usage) reach(q *node, of flavorResource, amount float64) int {
	if lender := u.lender(q, of, amount); lender != nil {
		return lender.height()
	}
	return q.root().height()
}

func (u usage) borrowsAny(n *node, resources []flavorResource) bool {
	return slices.ContainsFunc(resources, func(of flavorResource) bool { return u.used(n, of) > n.capacity(of) })
}
