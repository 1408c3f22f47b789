package trace

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// probe is one render with a group of values changed. It is kept, since it answers for every field.
type probe struct {
	changes []tree.Change
	// marked is false where the changes are not markers, so that no field can show which of them it comes from.
	marked bool
	// out is nil until rendered, and stays so if the chart refuses the changes.
	out      *rendering
	rendered bool
	halves   []*probe
}

// probeScalars links leaves to the values, among those that pick admits, that lead to them.
func (t *Tracer) probeScalars(leaves []Field, pick func(any) bool) {
	for _, earlier := range t.probes {
		t.readProbe(earlier, leaves, false)
	}
	if leaves = t.untraced(leaves); len(leaves) == 0 {
		return
	}
	// Booleans have no marker of their own and switch whole objects off, so they go apart.
	var plain, switches []tree.Path
	for path, value := range tree.Scalars(t.Values, nil) {
		if t.ctx.Err() != nil {
			return
		}
		if !pick(value) || t.marked[path.String()] {
			continue
		}
		t.marked[path.String()] = true
		if _, isBool := value.(bool); isBool {
			switches = append(switches, path)
		} else {
			plain = append(plain, path)
		}
	}
	for _, group := range [][]tree.Path{plain, switches} {
		if len(group) > 0 {
			t.probes = append(t.probes, &probe{changes: t.markers(group), marked: true})
		}
	}
	for _, p := range t.probes {
		if slices.ContainsFunc(p.changes, func(c tree.Change) bool { was, _ := c.Path.Get(t.Values); return pick(was) }) {
			t.readProbe(p, leaves, true)
		}
	}
}

// readProbe records what a probe shows of the leaves. If it may render, it halves the probe
// where the chart refuses it, or a leaf changes without showing a marker.
func (t *Tracer) readProbe(p *probe, leaves []Field, mayRender bool) {
	if leaves = t.untraced(leaves); len(leaves) == 0 || !p.rendered && !mayRender {
		return
	}
	if !p.rendered {
		p.out, p.rendered = t.render(p.changes), true
	}
	unclear := leaves
	if p.out != nil {
		unclear = slices.DeleteFunc(leaves, func(leaf Field) bool { return t.ctx.Err() != nil || t.explainsLeaf(p, leaf) })
	}
	if n := len(p.changes); n > 1 && p.halves == nil {
		p.halves = []*probe{{changes: p.changes[:n/2], marked: p.marked}, {changes: p.changes[n/2:], marked: p.marked}}
	}
	for _, half := range p.halves {
		t.readProbe(half, unclear, mayRender && !t.budgetSpent())
	}
}

// explainsLeaf reports whether the probe tells how the leaf depends on its values, if at all.
func (t *Tracer) explainsLeaf(p *probe, leaf Field) bool {
	now, present := p.out.get(leaf)
	if links := linksProvenBy(leaf, t.Get(leaf), now, p.changes); p.marked && len(links) > 0 {
		t.links = append(t.links, links...)
		return true
	}
	switch {
	case !p.out.differs(leaf, t.Get(leaf)):
	case len(p.changes) > 1:
		return false
	case !p.marked && (*p.out)[leaf.Object] != nil:
		t.links = append(t.links, Link{p.changes[0].Path, leaf, Selected})
	case present && !isOnlyCondition(p.changes[0].Value, now):
		t.links = append(t.links, Link{p.changes[0].Path, leaf, flowOf(now, p.changes[0].Value)})
	}
	return true
}

// SecondSample is a second point of a link: another value that was tried by itself, and what the field became. Both may be nil.
func (t *Tracer) SecondSample(link Link) (value, field any) {
	for pending := slices.Clone(t.probes); len(pending) > 0; {
		p := pending[0]
		if pending = append(pending[1:], p.halves...); p.out != nil && len(p.changes) == 1 && slices.Equal(p.changes[0].Path, link.Value) {
			field, _ = p.out.get(link.Field)
			return p.changes[0].Value, field
		}
	}
	return nil, nil
}

// isOnlyCondition is true of a switch that is not itself printed in the field. It chooses between texts, and sets none.
func isOnlyCondition(value, field any) bool {
	_, isSwitch := value.(bool)
	return isSwitch && !strings.Contains(tree.Text(field), tree.Text(value))
}
