package controllers

import (
	"math"
	"slices"
)

// limits returns how many pods a rolling update may add, and how many may be down.
func (d *deployment) limits() (surge, unavailable int) {
	rolling := d.object.Spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0, 0
	}
	surge, unavailable = scaled(rolling.MaxSurge, d.replicas, true), scaled(rolling.MaxUnavailable, d.replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, d.replicas)
}

func (d *deployment) total() (size, available int) {
	for set, n := range d.size {
		size, available = size+n, available+min(n, set.count(ready))
	}
	return size, available
}

// roll takes one step of a rolling update. Like the real controller it counts
// the pods that it has asked for, not those that exist: hence its deadlocks.
func (d *deployment) roll() {
	if !d.start() {
		return
	}
	surge, unavailable := d.limits()
	size, available := d.total()
	if grown := min(d.replicas, d.size[d.current]+max(0, d.replicas+surge-size)); grown != d.size[d.current] {
		d.size[d.current] = grown
		return
	}
	minimum := d.replicas - unavailable
	spare := size - minimum - (d.size[d.current] - d.current.count(ready))
	if spare <= 0 {
		return
	}
	d.shrinkOld(spare, func(set *podSet) int { return d.size[set] - set.count(ready) })
	d.shrinkOld(available-minimum, func(set *podSet) int { return d.size[set] })
}

func (d *deployment) shrinkOld(by int, atMost func(*podSet) int) {
	for _, set := range d.old {
		n := max(0, min(by, atMost(set)))
		d.size[set] -= n
		by -= n
	}
}

// rescale answers a change of replicas, which the controller does before it looks at the
// template: an upgrade that changes both first resizes the old ReplicaSet.
func (d *deployment) rescale() {
	if d.sizedFor != d.replicas {
		d.sizedFor = d.replicas
		d.moves++
	}
	active := slices.DeleteFunc(d.sets(), func(set *podSet) bool { return d.size[set] == 0 })
	switch {
	case len(active) == 0 && d.started():
		d.size[d.current] = d.replicas
	case len(active) == 1:
		d.size[active[0]] = d.replicas
	case len(active) > 1 && !d.object.Spec.Paused:
		d.share(active)
	}
}

// share resizes the sets of an unfinished rollout in proportion.
func (d *deployment) share(active []*podSet) {
	surge, _ := d.limits()
	allowed := 0
	if d.replicas > 0 {
		allowed = d.replicas + surge
	}
	size, _ := d.total()
	slices.SortStableFunc(active, func(a, b *podSet) int { return d.size[b] - d.size[a] })
	left := allowed
	for _, set := range active[1:] {
		d.size[set] = int(math.Round(float64(d.size[set]) * float64(allowed) / float64(size)))
		left -= d.size[set]
	}
	d.size[active[0]] = max(0, left)
}
