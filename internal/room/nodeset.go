package room

// nodeSet holds nodes by their index, one bit each.
type nodeSet []uint64

func newNodeSet(nodes int) nodeSet { return make(nodeSet, (nodes+63)/64) }

func (s nodeSet) add(node int) { s[node/64] |= 1 << (node % 64) }

func (s nodeSet) has(node int) bool { return node/64 < len(s) && s[node/64]&(1<<(node%64)) != 0 }

func (s nodeSet) meets(other nodeSet) bool {
	for i, word := range s[:min(len(s), len(other))] {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s nodeSet) within(other nodeSet) bool {
	for i, word := range s {
		if word&^other[i] != 0 {
			return false
		}
	}
	return true
}

// area is, for some resources, a set of nodes each.
type area []patch

type patch struct {
	*column
	nodes nodeSet
}

// of returns a resource's nodes, which may be changed.
func (a *area) of(c *column) nodeSet {
	for _, p := range *a {
		if p.column == c {
			return p.nodes
		}
	}
	*a = append(*a, patch{c, newNodeSet(len(c.free))})
	return (*a)[len(*a)-1].nodes
}

func (a *area) add(c *column, nodes nodeSet) {
	own := a.of(c)
	for i, word := range nodes {
		own[i] |= word
	}
}

func (a area) meets(other area) bool {
	for _, p := range a {
		for _, q := range other {
			if p.column == q.column && p.nodes.meets(q.nodes) {
				return true
			}
		}
	}
	return false
}
