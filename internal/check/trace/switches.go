package trace

import (
	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
)

// switchBudget bounds the renders that look for switches. It is apart from renderBudget, since a large chart has many.
const switchBudget = 64

// Switch is a change of one boolean value, and what the chart renders with it.
type Switch struct {
	tree.Change
	Objects []rehearse.Object
}

// Switches are the booleans without each of which the chart does not make an object: those that are true, or else those that are false.
func (t *Tracer) Switches(object int) (found []Switch) {
	ref := cause.RefTo(t.Objects[object].Unstructured)
	for _, now := range []bool{true, false} {
		var flips []tree.Change
		for path, value := range tree.Scalars(t.Values, nil) {
			if value == now {
				flips = append(flips, tree.Change{Path: path, Value: !now})
			}
		}
		bisect(flips, func(group []tree.Change) (split bool) {
			out, tried := t.flipped(group)
			gone := tried && IndexOf(out, ref) < 0
			if gone && out != nil && len(group) == 1 {
				found = append(found, Switch{group[0], out})
			}
			return gone
		})
		if len(found) > 0 {
			break
		}
	}
	return found
}

// flipped keeps each render, which answers for every object. It has no objects if the chart refuses the changes.
func (t *Tracer) flipped(group []tree.Change) (objects []rehearse.Object, tried bool) {
	key := [2]string{group[0].Path.String(), group[len(group)-1].Path.String()}
	if objects, tried = t.flips[key]; tried || len(t.flips) >= switchBudget || t.ctx.Err() != nil {
		return objects, tried
	}
	objects, _ = t.Render(tree.Layer(t.Values, group)) // A refusal splits the group, like any other loss of the object.
	t.flips[key] = objects
	return objects, true
}
