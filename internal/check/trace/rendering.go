package trace

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
)

// rendering holds, at the index of each original object, its counterpart in another render, or nil.
type rendering []map[string]any

func (r rendering) get(field Field) (any, bool) {
	return field.Path.Get(r[field.Object])
}

// differs relies on renders being repeatable, random passwords and the clock included.
func (r rendering) differs(field Field, original any) bool {
	now, _ := r.get(field)
	return !reflect.DeepEqual(now, original)
}

// budgetSpent reports whether the budget or the time is used up.
func (t *Tracer) budgetSpent() bool { return t.renders >= renderBudget || t.ctx.Err() != nil }

// render returns nil if the chart refuses the changes or the budget is spent.
func (t *Tracer) render(changes []tree.Change) *rendering {
	if t.budgetSpent() {
		return nil
	}
	t.renders++
	objects, err := t.Render(tree.Layer(t.Values, changes))
	if err != nil {
		return nil
	}
	out := matchObjects(t.Objects, objects)
	return &out
}

// matchObjects matches objects by template, kind and position, since a marker may change their names.
func matchObjects(originals, others []rehearse.Object) rendering {
	type origin struct {
		file string
		kind schema.GroupKind
	}
	queues := map[origin][]map[string]any{}
	for _, object := range others {
		key := origin{object.File, object.GroupVersionKind().GroupKind()}
		queues[key] = append(queues[key], object.Object)
	}
	out := make(rendering, len(originals))
	for i, object := range originals {
		key := origin{object.File, object.GroupVersionKind().GroupKind()}
		if queue := queues[key]; len(queue) > 0 {
			out[i], queues[key] = queue[0], queue[1:]
		}
	}
	return out
}
