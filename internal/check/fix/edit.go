package fix

import (
	"reflect"
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// edit turns changes to the fields of objects into changes to values.
type edit struct {
	tracer  *trace.Tracer
	changes []tree.Change
	// restated are the changes that only repeat what the template wrote.
	restated []tree.Change
	// done are the changes of earlier remedies.
	done []tree.Change
}

func (p proposer) edit() *edit {
	return &edit{tracer: p.Tracer, done: changesOf(p.state.remedies)}
}

// source is the one value that a field is made from.
func (e *edit) source(field trace.Field) (trace.Link, bool) {
	if !tree.IsScalar(e.tracer.Get(field)) {
		return trace.Link{}, false
	}
	links := e.tracer.Sources(field)
	if len(links) == 0 || links[0].Flow == trace.Selected {
		return trace.Link{}, false
	}
	return links[0], true
}

// reaches reports whether any value sets the field.
func (e *edit) reaches(field trace.Field) bool {
	if _, linked := e.source(field); linked {
		return true
	}
	_, found := e.tracer.PassThrough(field)
	return found
}

// set makes the field hold value, and reports whether values can do that.
func (e *edit) set(field trace.Field, value any) bool {
	if link, ok := e.source(field); ok && link.Flow == trace.Copied {
		e.add(link.Value, value)
		return true
	}
	through, ok := e.tracer.PassThrough(field)
	if !ok {
		return false
	}
	inside := func(c tree.Change) bool { return c.Path.HasPrefix(through.Value) }
	if through.Flow == trace.ReplacesContent && !slices.ContainsFunc(slices.Concat(e.done, e.changes), inside) {
		// What the template wrote by itself must be said again, or it is lost.
		for path, kept := range tree.Scalars(e.tracer.Get(through.Field), nil) {
			e.add(through.Value.Child(path...), kept)
			e.restated = append(e.restated, tree.Change{Path: through.Value.Child(path...), Value: kept})
		}
	}
	e.add(through.Value.Child(field.Path[len(through.Field.Path):]...), value)
	return true
}

// setAmount is set for a quantity. One that the template computes is taken to follow its value in a straight line.
func (e *edit) setAmount(field trace.Field, name string, amount float64) bool {
	link, linked := e.source(field)
	if !linked {
		return e.set(field, formatLike(name, amount, nil))
	}
	old, _ := link.Value.Get(e.tracer.Values)
	if link.Flow == trace.Copied {
		return e.set(field, formatLike(name, amount, old))
	}
	input, ok := parseAmount(old)
	output, _ := parseAmount(e.tracer.Get(field))
	// Without a second point, the line goes through zero.
	marker, became := e.tracer.SecondSample(link)
	otherInput, _ := parseAmount(marker)
	otherOutput, _ := parseAmount(became)
	if !ok || output == otherOutput {
		return false
	}
	scaled := wholeAwayFrom(input+(amount-output)*(input-otherInput)/(output-otherOutput), input)
	if scaled < 1 {
		return false
	}
	e.add(link.Value, formatLike("", scaled, old))
	return true
}

func (e *edit) add(path tree.Path, value any) {
	e.changes = slices.DeleteFunc(e.changes, func(c tree.Change) bool { return slices.Equal(c.Path, path) })
	e.changes = append(e.changes, tree.Change{Path: path, Value: value})
}

// remedy is a list, as the proposers return them.
func (e *edit) remedy(cost string) []remedy {
	return []remedy{{changes: e.changes, restated: e.restated, cost: cost}}
}

func sameValue(a, b any) bool {
	_, aText := a.(string)
	_, bText := b.(string)
	if tree.IsScalar(a) && tree.IsScalar(b) {
		return aText == bText && tree.Text(a) == tree.Text(b)
	}
	return reflect.DeepEqual(a, b)
}
