package room

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// shortage is a group that does not fit at some moment.
type shortage struct {
	group
	moment *moment
	// missing is how many of its pods get no node. It is 0 if they all would, but for the others of the moment.
	missing int64
	// together is what the moment's groups then lack in all.
	together []cause.Lack
}

// shortages lists each group once. It tests only what must hold however the pods are placed, so it finds none where a check would pass.
func (s *stock) shortages(moments []moment, at depth, besides ...bound) (found []shortage) {
	for i := range moments {
		m := &moments[i]
		v := &view{depth: at, relief: m.preempting()}
		if len(besides) > 0 {
			v.pods = reliefOf(besides).pods
		}
		for _, g := range m.groups {
			if slices.ContainsFunc(found, func(known shortage) bool { return known.of == g.of }) {
				continue
			}
			short := shortage{group: g, moment: m, missing: g.count - s.fitting(g.shape, v, g.count)}
			if short.missing == 0 && len(m.groups) > 1 && !g.of.PerNode {
				short.together = s.crowding(g, m.groups, v)
			}
			if short.missing > 0 || short.together != nil {
				found = append(found, short)
			}
		}
	}
	return found
}

// crowding compares what a group's nodes have free in all with what it and the groups that have no other nodes need.
func (s *stock) crowding(g group, all []group, v *view) (lacks []cause.Lack) {
	all = slices.DeleteFunc(slices.Clone(all), func(other group) bool { return !other.nodes.within(g.nodes) })
	for i := 0; len(all) > 1 && i < len(g.terms); i++ {
		t, lacking := &g.terms[i], int64(0)
		for _, other := range all {
			if j := slices.IndexFunc(other.terms, func(u term) bool { return u.column == t.column }); j >= 0 {
				lacking += other.count * other.terms[j].least(other.shape)
			}
		}
		for j := 0; lacking > 0 && j < len(g.spots); j++ {
			n := g.spots[j].node
			lacking -= max(0, s.room(t.column, n, v, s.leaving(n, &v.relief)))
		}
		if lacking > 0 {
			lacks = append(lacks, t.lack(lacking, cause.OfNodes))
		}
	}
	return lacks
}

func (t *term) least(sh *shape) int64 {
	if t.byNode == nil || len(sh.spots) == 0 {
		return t.each
	}
	return t.on(slices.MinFunc(sh.spots, func(a, b spot) int { return cmp.Compare(t.on(a.node), t.on(b.node)) }).node)
}

func (t *term) lack(amount int64, of cause.Holder) cause.Lack {
	return cause.Lack{Resource: t.shown, Amount: t.quantity(amount), Of: of}
}

func (c *column) quantity(amount int64) resource.Quantity {
	if strings.HasPrefix(string(c.name), devicesPrefix) {
		amount = (amount + wholeDevice - 1) / wholeDevice
	}
	return held.Quantity(c.name, amount)
}

// gap is what a node lacks for one more pod, by term.
type gap struct {
	node    int
	amounts []int64
	// size is their sum, each as a part of the pod's request.
	size float64
}

// lacks is what the closest nodes lack for the missing pods.
func (s *stock) lacks(short shortage, at depth) (lacks []cause.Lack) {
	if short.missing == 0 || len(short.spots) == 0 {
		return short.together
	}
	v := &view{depth: at, relief: short.moment.preempting()}
	gaps := s.closest(short, v)
	if len(gaps) == 0 {
		return nil
	}
	for i := range short.terms {
		t, amount := &short.terms[i], int64(0)
		for _, g := range gaps {
			amount += g.amounts[i]
		}
		// The rest would need a whole pod's room each.
		if rest := short.missing - int64(len(gaps)); amount > 0 {
			lacks = append(lacks, t.lack(amount+rest*t.on(gaps[0].node), cause.OfNodes))
		}
	}
	if len(lacks) == 0 {
		lacks = append(lacks, s.lackOfPieces(short, gaps[0].node))
	}
	// The release's other pods may lack the same. Those who read the lacks take the larger amount.
	if len(short.moment.groups) > 1 && !short.of.PerNode && !short.takesPieces() {
		lacks = append(lacks, s.crowding(short.group, short.moment.groups, v)...)
	}
	return short.inWholeCards(lacks, gaps[0].node)
}

// lackOfPieces is for a node whose sums suffice, but lie on too many cards or on the wrong devices.
func (s *stock) lackOfPieces(short shortage, n int) cause.Lack {
	t := &short.terms[max(0, slices.IndexFunc(short.terms, func(t term) bool { return t.on(n) > 0 }))]
	amount, largest := short.missing*t.on(n), int64(0)
	if t.name == gpu.Memory && short.Shares != nil && !short.Shares.Whole() {
		for _, card := range s.cards.without(n, s.hasEnded) {
			if free := card.Free().Memory; card.Healthy && free < t.on(n)/max(1, short.amountOn(n, gpu.Count)) {
				largest = max(largest, free)
			}
		}
	}
	return t.lack(amount-largest, cause.OfNodes)
}

// closest finds a gap for each missing pod, one on each node, with the smallest first.
func (s *stock) closest(short shortage, v *view) (gaps []gap) {
	amounts := make([]int64, len(short.terms))
	for _, at := range short.spots {
		fit := s.fit(short.shape, at, v)
		if fit >= at.most {
			continue
		}
		g, leaving := gap{node: at.node}, s.leaving(at.node, &v.relief)
		for i := range short.terms {
			t := &short.terms[i]
			if amounts[i] = min(t.on(at.node), max(0, (fit+1)*t.on(at.node)-s.room(t.column, at.node, v, leaving))); amounts[i] > 0 {
				g.size += float64(amounts[i]) / float64(t.on(at.node))
			}
		}
		if i, _ := slices.BinarySearchFunc(gaps, g, func(a, b gap) int { return cmp.Or(cmp.Compare(a.size, b.size), -1) }); int64(i) < short.missing {
			g.amounts = slices.Clone(amounts)
			gaps = slices.Insert(gaps, i, g)
			gaps = gaps[:min(int64(len(gaps)), short.missing)]
		}
	}
	return gaps
}

// inWholeCards counts GPUs for a pod that shares none of those that HAMi gives it.
func (sh *shape) inWholeCards(lacks []cause.Lack, n int) []cause.Lack {
	first := slices.IndexFunc(lacks, func(l cause.Lack) bool { return gpu.Manages(l.Resource) })
	if sh.Shares == nil || !sh.Shares.Whole() || first < 0 || sh.amountOn(n, lacks[first].Resource) == 0 {
		return lacks
	}
	each, perPod := sh.amountOn(n, lacks[first].Resource), sh.amountOn(n, gpu.Count)
	whole := cause.Lack{Resource: gpu.Count, Amount: held.Quantity(gpu.Count, (lacks[first].Amount.Value()*perPod+each-1)/each), Of: lacks[first].Of}
	return slices.Insert(slices.DeleteFunc(lacks, func(l cause.Lack) bool { return gpu.Manages(l.Resource) }), 0, whole)
}

func (sh *shape) amountOn(n int, name corev1.ResourceName) int64 {
	if i := slices.IndexFunc(sh.terms, func(t term) bool { return t.name == name }); i >= 0 {
		return sh.terms[i].on(n)
	}
	return 0
}

// merged has each resource once, with its largest amount.
func merged(lacks []cause.Lack) (all []cause.Lack) {
	for _, lack := range lacks {
		i := slices.IndexFunc(all, func(known cause.Lack) bool { return known.Resource == lack.Resource && known.Of == lack.Of })
		if i < 0 {
			all = append(all, lack)
		} else if lack.Amount.Cmp(all[i].Amount) > 0 {
			all[i] = lack
		}
	}
	slices.SortStableFunc(all, func(a, b cause.Lack) int { return cmp.Compare(commonness(a.Resource), commonness(b.Resource)) })
	return all
}
