package fix

import "math"

// divisorAtMost is the largest divisor of n up to a bound, or 0. A model that runs on n devices is sure to divide between so many.
func divisorAtMost(n, bound float64) float64 {
	for d := math.Floor(min(n, bound, 1<<12) + epsilon); d >= 1; d-- {
		if math.Mod(n, d) == 0 {
			return d
		}
	}
	return 0
}

// fewerGPUs asks for the devices that are free, as long as that is at least one: in this pod set, or else in all of the object's.
func (p proposer) fewerGPUs() (remedies []remedy) {
	if !isShortage(p.failure) {
		return nil
	}
	groups := [][]*subject{{p.subject}}
	if len(p.sets) > 1 && isAllowance(p.failure) {
		groups = [][]*subject{p.sameCount(), p.perSet(), groups[0]}
	}
	for _, sets := range groups {
		for _, fewer := range []func(n, bound float64) float64{math.Min, divisorAtMost} {
			remedies = append(remedies, p.shrinkDevices(sets, fewer))
		}
	}
	return remedies
}

func (p proposer) shrinkDevices(sets []*subject, fewer func(n, bound float64) float64) (r remedy) {
	e := p.edit()
	for _, o := range sets {
		s := p.sizing(e, o)
		for _, short := range p.failure.Shortfalls {
			kept := availableShare(short)
			if isAllowance(p.failure) {
				kept = p.shareKept(sets, short)
			}
			if side, name, ok := splitQuotaKey(short.Resource); ok && isDevice(name) {
				s.shrink(side, name, fewer(s.total(side, name), s.total(side, name)*kept))
			}
		}
		if len(s.lowered) > 0 {
			s.fitBounds(true)
			r.resized = append(r.resized, s.resizing)
		}
	}
	r.changes, r.restated = e.changes, e.restated
	return r
}
