package queue

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
)

// shortage is a demand that no flavor has room for, with the flavor that comes closest.
type shortage struct {
	*request
	demand
	flavor string
	// free is what is left for the demand, of each resource that is short.
	free map[corev1.ResourceName]float64
}

// shortage is nil if all demands have room. It blames the pod set that asks for the most of what is short.
func (r *request) shortage(used usage) *shortage {
	first := r.firstShortage(r.demands, used)
	if first == nil {
		return nil
	}
	name, bySize := first.resources()[0].name, slices.Clone(r.demands)
	slices.SortStableFunc(bySize, func(a, b demand) int { return cmp.Compare(r.total(a, name), r.total(b, name)) })
	return cmp.Or(r.firstShortage(bySize, used), first)
}

func (r *request) total(d demand, name corev1.ResourceName) float64 {
	return d.each[name] * float64(r.PodSets[d.set].Count)
}

func (r *request) firstShortage(demands []demand, used usage) *shortage {
	taken := amounts{}
	for _, d := range demands {
		var options []*shortage
		for _, flavor := range d.flavors {
			s := &shortage{r, d, flavor, map[corev1.ResourceName]float64{}}
			for name := range d.each {
				of := flavorResource{flavor, name}
				if free := max(0, used.room(r.queue, of)-taken[of]); free < r.total(d, name) {
					s.free[name] = free
				}
			}
			options = append(options, s)
		}
		closest := slices.MaxFunc(options, func(a, b *shortage) int { return cmp.Compare(a.share(), b.share()) })
		if len(closest.free) > 0 {
			return closest
		}
		for name := range d.each {
			taken[flavorResource{closest.flavor, name}] += r.total(d, name)
		}
	}
	return nil
}

// share is the part of the demand that has room.
func (s *shortage) share() float64 {
	share := 1.0
	for name, free := range s.free {
		share = min(share, free/s.total(s.demand, name))
	}
	return share
}

func (s *shortage) resources() (short []flavorResource) {
	for _, name := range slices.Sorted(maps.Keys(s.free)) {
		short = append(short, flavorResource{s.flavor, name})
	}
	return short
}

func (s *shortage) shortfalls() (all []cause.Shortfall) {
	for _, of := range s.resources() {
		all = append(all, s.shortfall(of, s.PodSets[s.set].Count, s.each[of.name], s.free[of.name]))
	}
	return all
}

func (r *request) shortfall(of flavorResource, count int, each, free float64) cause.Shortfall {
	return cause.Shortfall{
		Holder: r.queue.ref(), Flavor: of.flavor, Resource: of.name, Count: count, Each: quantityOf(of.name, each),
		Needed: quantityOf(of.name, each*float64(count)), Free: quantityOf(of.name, free), Hard: quantityOf(of.name, r.queue.most(of)),
	}
}

// fields begin with those of the pod set that is blamed, and go on to the others that ask for what is short.
func (s *shortage) fields() (fields []string) {
	var counts []string
	for _, d := range append([]demand{s.demand}, s.demands...) {
		for _, of := range s.resources() {
			if set := s.PodSets[d.set]; d.each[of.name] > 0 {
				if fields = append(fields, set.fields(of.name)...); set.Count > 1 {
					counts = append(counts, set.CountPath, set.GroupPath)
				}
			}
		}
	}
	var once []string
	for _, field := range append(fields, counts...) {
		if field != "" && !slices.Contains(once, field) {
			once = append(once, field)
		}
	}
	return once
}

// inAll tells the whole need, where the blamed pod set has only a part of it.
func (s *shortage) inAll() (notes []cause.Note) {
	for _, of := range s.resources() {
		sum := 0.0
		for _, d := range s.demands {
			sum += s.total(d, of.name)
		}
		if sum > s.total(s.demand, of.name) {
			notes = append(notes, cause.Note{Topic: cause.QueueAskedInAll, Detail: string(of.name), Amount: quantityOf(of.name, sum)})
		}
	}
	return notes
}

// tooLarge is the answer to a request that an empty queue does not admit.
func (r *request) tooLarge() error {
	short := r.shortage(usage{})
	if short == nil || r.mayFitOtherwise() {
		return noModelOf("every way to spread several pod sets over the flavors")
	}
	return never(cause.Cause{Rule: cause.QueueTooSmall, Related: r.queue.ref(), Shortfalls: short.shortfalls(), Fields: short.fields(), Notes: append(short.inAll(), short.standing(nil)...)})
}

// mayFitOtherwise is true if the pod sets fit in some flavors, though not in the first that have room. Kueue tries a few such ways.
func (r *request) mayFitOtherwise() bool {
	const maxTries = 10000
	tries, taken := 0, amounts{}
	var place func(demands []demand) bool
	place = func(demands []demand) bool {
		if tries++; len(demands) == 0 || tries > maxTries {
			return true
		}
		return slices.ContainsFunc(demands[0].flavors, func(flavor string) bool {
			wanted, within := amounts{}, true
			for name := range demands[0].each {
				of := flavorResource{flavor, name}
				wanted[of] = r.total(demands[0], name)
				within = within && taken[of]+wanted[of] <= r.queue.most(of)
			}
			taken.add(wanted, 1)
			defer taken.add(wanted, -1)
			return within && place(demands[1:])
		})
	}
	return place(r.demands)
}
