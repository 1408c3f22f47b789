package queue

import (
	"math"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
)

// Siblings are the like workloads of one object, such as the pods of a Deployment.
type Siblings struct {
	// Wanted is how many must be admitted together, and CountPath holds that number.
	Wanted    int
	CountPath string
	// Current are those that are admitted, and Old those of earlier templates, which go away.
	Current, Old []*Booking
}

// Crowded says why a workload is not admitted while the release's own keep running.
// Its shortfalls are those of all the siblings. It has none if the old ones are all that is in the way.
func (k *Kueue) Crowded(w *Workload, siblings Siblings) cause.Cause {
	r := w.prepared
	c := cause.Cause{Rule: cause.QueueTooSmall, Related: r.queue.ref(), Fields: []string{w.queue.path}}
	short := r.shortage(k.used[Later])
	if short == nil {
		return c
	}
	c.Shortfalls, c.Fields, c.Notes = short.shortfalls(), short.fields(), short.standing(nil)
	own := slices.Concat(siblings.Current, siblings.Old)
	others := slices.DeleteFunc(k.admitted(r.queue.Name, Later), func(b *Booking) bool { return slices.Contains(own, b) || !b.usesAny(short.resources()) })
	if c = c.With(k.tell(others, 0, cause.QueueHeldBy)...); siblings.Wanted <= 1 && len(own) == 0 {
		return c
	}
	k.used[Later].count(own, -1)
	defer k.used[Later].count(own, 1)
	if all := short.forAll(siblings.Wanted, k.used[Later]); len(all) > 0 {
		c.Shortfalls, c.Fields = all, slices.DeleteFunc(c.Fields, func(field string) bool { return field == r.PodSets[short.set].CountPath })
		if siblings.CountPath != "" {
			c.Fields = append(c.Fields, siblings.CountPath)
		}
	} else if len(siblings.Old) > 0 {
		c.Rule = cause.QueueHeldByOldPods
	}
	return c
}

// forAll scales a shortage to a number of like workloads, each of which may take another flavor.
func (s *shortage) forAll(count int, used usage) (all []cause.Shortfall) {
	for _, of := range s.resources() {
		each, free, most := 0.0, 0.0, 0.0
		for _, d := range s.demands {
			each += s.total(d, of.name)
		}
		for _, flavor := range s.flavors {
			room := max(0, used.room(s.queue, flavorResource{flavor, of.name}))
			if most += s.queue.most(flavorResource{flavor, of.name}); len(s.flavors) > 1 {
				room, of.flavor = each*math.Floor(room/each), ""
			}
			free += room
		}
		if short := s.shortfall(of, count, each, free); each*float64(count) > free {
			short.Hard = quantityOf(of.name, most)
			all = append(all, short)
		}
	}
	return all
}
