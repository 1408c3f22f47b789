package room

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// shape is a Size on one cluster's nodes. Like pods of all requests share it.
type shape struct {
	Size
	// terms begin with the accelerators, which are the likeliest to be short.
	terms []term
	// spots are the nodes that suit it and that could hold it if they were empty.
	spots []spot
	nodes nodeSet
	// served are its requests that a DeviceClass provides on a node that does not.
	served map[corev1.ResourceName]Devices
	// counted remembers, by depth, how many of its pods all the nodes took in some version of the stock.
	counted [afterSeats + 1]struct {
		version int
		pods    int64
	}
}

// term is what one pod takes of one resource.
type term struct {
	*column
	each int64
	// byNode takes the place of each for cards and devices, of which nodes offer different ones.
	byNode []int64
	// smallest and largest are those among the nodes on which it takes any.
	smallest, largest int64
	// shown is what a user calls the resource.
	shown corev1.ResourceName
}

func (t *term) on(n int) int64 {
	if t.byNode != nil {
		return t.byNode[n]
	}
	return t.each
}

func (t *term) note(n int) {
	if amount := t.on(n); amount > 0 {
		t.smallest, t.largest = min(amount, cmp.Or(t.smallest, amount)), max(amount, t.largest)
	}
}

// spot is a node for a shape.
type spot struct {
	node int
	// most is how many such pods it holds if it is empty.
	most int64
	// pieces is how many its cards and devices take now, one by one. That may be fewer than their sums allow.
	pieces int64
}

const unlimited = math.MaxInt32

func (s *stock) shape(size Size) *shape {
	key := textOf(size)
	if known := s.shapes[key]; known != nil {
		return known
	}
	sh := &shape{Size: size, nodes: newNodeSet(len(s.nodes)), served: map[corev1.ResourceName]Devices{}}
	pool := s.pool(size.Placement)
	for _, name := range slices.Sorted(maps.Keys(size.Requests)) {
		sh.terms = append(sh.terms, term{column: s.column(name), each: size.Requests[name], shown: name})
		if class := s.devices.serving(name); class != "" {
			sh.served[name] = Devices{Class: class, Count: size.Requests[name]}
		}
	}
	for _, n := range pool {
		if sh.takesPieces() {
			s.addPieces(sh, n)
		}
	}
	slices.SortStableFunc(sh.terms, func(a, b term) int { return cmp.Compare(commonness(a.shown), commonness(b.shown)) })
	for _, n := range pool {
		most := s.pieces(sh, n, nil)
		for i := range sh.terms {
			most = times(sh.terms[i].most[n], sh.terms[i].on(n), most)
		}
		if most > 0 {
			sh.nodes.add(n)
			for i := range sh.terms {
				sh.terms[i].note(n)
			}
			sh.spots = append(sh.spots, spot{node: n, most: most, pieces: s.pieces(sh, n, s.hasEnded)})
		}
	}
	s.shapes[key] = sh
	return sh
}

func (sh *shape) spotOf(node int) (int, bool) {
	return slices.BinarySearchFunc(sh.spots, node, func(at spot, node int) int { return at.node - node })
}

func (sh *shape) takesPieces() bool { return sh.Shares != nil || len(sh.Devices)+len(sh.served) > 0 }

// commonness puts first what tells a user most about a shortage.
func commonness(name corev1.ResourceName) int {
	switch {
	case name == gpu.Memory:
		return 0
	case strings.Contains(string(name), "/"):
		return 1
	case name == corev1.ResourceCPU, name == corev1.ResourceMemory:
		return 2
	}
	return 3
}

// times is how often an amount holds another, up to a bound.
func times(amount, each, most int64) int64 {
	switch {
	case each <= 0:
		return most
	case amount < each:
		return 0
	}
	return min(most, amount/each)
}

// addPieces sets what a shape takes of one node's cards and devices.
func (s *stock) addPieces(sh *shape, n int) {
	if sh.Shares != nil && s.cards.shared(n) {
		least := sh.Shares.Least(s.cards.empty(n))
		s.varying(sh, gpu.Percentage, gpu.Percentage)[n] = 0
		for _, name := range cardResources {
			s.varying(sh, name, name)[n] = part(least, name)
		}
	}
	for _, name := range s.servedOn(sh, n) {
		s.varying(sh, name, name)[n] = 0
		s.addDevices(sh, n, name, sh.served[name])
	}
	for _, alternatives := range sh.Devices {
		s.addDevices(sh, n, "", alternatives...)
	}
}

// addDevices counts the alternative that asks for the fewest, among those that the node has.
func (s *stock) addDevices(sh *shape, n int, shown corev1.ResourceName, alternatives ...Devices) {
	for _, wanted := range slices.SortedStableFunc(slices.Values(alternatives), func(a, b Devices) int { return cmp.Compare(a.Count, b.Count) }) {
		if picked := s.devices.picked(n, wanted); len(picked) > 0 {
			amount := wanted.Count
			if !slices.ContainsFunc(picked, func(d dra.Device) bool { return ptr.Deref(d.AllowMultipleAllocations, false) }) {
				amount *= wholeDevice
			}
			s.varying(sh, corev1.ResourceName(devicesPrefix+picked[0].ID.Driver.String()), cmp.Or(shown, dra.QuotaKey(wanted.Class)))[n] += amount
			return
		}
	}
}

func (s *stock) servedOn(sh *shape, n int) (names []corev1.ResourceName) {
	for _, name := range slices.Sorted(maps.Keys(sh.served)) {
		if s.nodes[n].Allocatable.ScalarResources[name] == 0 {
			names = append(names, name)
		}
	}
	return names
}

// varying returns the amounts of a term by node, which may be changed.
func (s *stock) varying(sh *shape, name, shown corev1.ResourceName) []int64 {
	i := slices.IndexFunc(sh.terms, func(t term) bool { return t.name == name })
	if i < 0 {
		i, sh.terms = len(sh.terms), append(sh.terms, term{column: s.column(name), shown: shown})
	}
	if t := &sh.terms[i]; t.byNode == nil {
		t.byNode = slices.Repeat([]int64{t.each}, len(s.nodes))
	}
	return sh.terms[i].byNode
}
