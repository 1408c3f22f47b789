package parallel

import "slices"

// Pods is how many pods run the layout's model or job in another render.
func (l Layout) Pods(in Layout) int { return in.supplies[l.scope].pods }

// Holds reports whether a later render of the container has kept its degrees in step with what it has lost.
func (l Layout) Holds(now Layout) bool {
	return !l.shrinks(now) || l.clear() && l.agrees(now, now.Degrees())
}

// Follow finds the degrees that suit a later render. It keeps the tensor degree as high as it can, and then the pipeline's.
func (l Layout) Follow(now Layout) (Degrees, bool) {
	was, next := l.Degrees(), l.Degrees()
	if !l.clear() {
		return next, false
	}
	if l.states(Processes) && l.supplies[container].accelerators > 0 {
		next[Processes] = min(was[Processes], now.supplies[container].accelerators)
	}
	next[Nodes] = min(was[Nodes], l.Pods(now))
	for next[Tensor] = was[Tensor]; next[Tensor] >= min(was[Tensor], 1); next[Tensor]-- {
		for next[Pipeline] = was[Pipeline]; next[Pipeline] >= min(was[Pipeline], 1) && l.divides(next[Tensor]); next[Pipeline]-- {
			if each := next[Tensor] * next[Pipeline]; each > 0 && was[Data] > 0 {
				next[Data] = max(1, min(was[Data], now.supplies[l.scope].accelerators/each))
			}
			if l.agrees(now, next) {
				return next, true
			}
		}
	}
	return was, false
}

func (l Layout) shrinks(now Layout) bool {
	return slices.ContainsFunc([]scope{container, l.scope}, func(s scope) bool {
		return now.supplies[s].accelerators < l.supplies[s].accelerators || now.supplies[s].pods < l.supplies[s].pods
	})
}

// clear is false where there is no telling which degrees would have to change.
func (l Layout) clear() bool {
	for axis := range axes {
		if len(l.stated(axis)) > 1 {
			return false
		}
	}
	return !l.open || l.Degrees().shards() <= l.supplies[l.scope].accelerators
}

// divides is true of the tensor degrees that a model is known to allow: its attention heads must divide evenly.
func (l Layout) divides(tensor int) bool { return tensor == 0 || l.Degrees()[Tensor]%tensor == 0 }

// agrees reports whether degrees fit what a later render has, and use all of it if the earlier ones did.
func (l Layout) agrees(now Layout, next Degrees) bool {
	was := l.Degrees()
	follows := func(wanted, had, wants, has int) bool { return wants <= has && (wanted != had || wants == has) }
	own, ownNow := l.supplies[container].accelerators, now.supplies[container].accelerators
	switch {
	case !l.divides(next[Tensor]), was[Tensor] <= own && next[Tensor] > ownNow:
		return false
	case l.states(Processes) && was[Processes] > 0 && own > 0 && !follows(was[Processes], own, next[Processes], ownNow):
		return false
	case was[Nodes] > 1 && !follows(was[Nodes], l.Pods(l), next[Nodes], l.Pods(now)):
		return false
	case was.shards() == 0:
		// What is worked out at run time is taken to follow.
		return max(next[Tensor], 1)*max(next[Pipeline], 1) <= now.supplies[l.scope].accelerators
	}
	return !l.states(Tensor, Pipeline, Data) || follows(was.shards(), l.supplies[l.scope].accelerators, next.shards(), now.supplies[l.scope].accelerators)
}
