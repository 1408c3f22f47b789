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
	// Where only the processes are in the way, fewer of them are a better change than another division of the model.
	if each := was.shards(); each > 0 && l.states(Processes) && next.world() >= each && next.world()%each != 0 && was.world()%each == 0 {
		return was, false
	}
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
	if slices.ContainsFunc(l.Statements, func(s Statement) bool { return s.Axis != Other && (s.opaque || len(l.stated(s.Axis)) > 1) }) {
		return false
	}
	d, all := l.Degrees(), l.supplies[l.scope]
	return !l.open && !l.severalCores || d.shards() <= all.accelerators && d[Nodes] <= all.pods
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
	case slices.ContainsFunc(now.stated(Other), func(degree int) bool { return !l.fitsOther(now, degree) }):
		return false
	case was.shards() > 0 && next.shards() > 0 && l.states(Processes) && was.world()%was.shards() == 0 && next.world()%next.shards() != 0:
		return false
	case was.shards() == 0:
		// What is worked out at run time is taken to follow.
		return max(next[Tensor], 1)*max(next[Pipeline], 1) <= now.supplies[l.scope].accelerators
	}
	return !l.states(Tensor, Pipeline, Data) || follows(was.shards(), l.supplies[l.scope].accelerators, next.shards(), now.supplies[l.scope].accelerators)
}

// world is the number of processes that a launcher starts in all.
func (d Degrees) world() int { return d[Processes] * d[Nodes] }

// fitsOther holds a degree that Berth cannot change against the narrowest scope that all such degrees fitted before.
func (l Layout) fitsOther(now Layout, degree int) bool {
	if slices.Max(append(l.stated(Other), 0)) <= l.supplies[container].accelerators {
		return degree <= now.supplies[container].accelerators
	}
	return degree <= now.supplies[l.scope].accelerators
}
