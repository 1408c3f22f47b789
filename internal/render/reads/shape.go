package reads

import (
	"fmt"
	"maps"
	"slices"
)

// maxNesting bounds the dicts within dicts that are followed. Deeper ones count as read whole.
const maxNesting = 8

// shape is all that an expression may be. It is never changed, and nil means "none of the values".
type shape struct {
	keys []*key
	// fields are those of a dict, and items those of a list or of a dict with computed keys.
	fields map[string]*shape
	items  *shape

	nesting int
	// id is the same for equal shapes.
	id int
}

// shaped finishes a shape.
func (w *walker) shaped(s shape) *shape {
	maps.DeleteFunc(s.fields, func(_ string, field *shape) bool { return field == nil })
	if len(s.keys) == 0 && len(s.fields) == 0 && s.items == nil {
		return nil
	}
	slices.SortFunc(s.keys, func(a, b *key) int { return a.id - b.id })
	s.keys = slices.Compact(s.keys)
	var signature []byte
	for _, k := range s.keys {
		signature = fmt.Append(signature, k.id, ",")
	}
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		signature = fmt.Appendf(signature, "%q%d", name, s.fields[name].id)
		s.nesting = max(s.nesting, s.fields[name].nesting+1)
	}
	if s.items != nil {
		signature = fmt.Append(signature, "*", s.items.id)
		s.nesting = max(s.nesting, s.items.nesting+1)
	}
	w.steps += len(s.keys) + len(s.fields)
	if s.nesting > maxNesting {
		w.markEscaped(&s)
		return nil
	}
	if w.shapes[string(signature)] == nil {
		s.id = len(w.shapes) + 1
		w.shapes[string(signature)] = &s
	}
	return w.shapes[string(signature)]
}

func (w *walker) union(shapes ...*shape) *shape {
	shapes = slices.Compact(slices.DeleteFunc(slices.Clone(shapes), func(s *shape) bool { return s == nil }))
	if len(shapes) == 0 {
		return nil
	} else if len(shapes) == 1 {
		return shapes[0]
	}
	all := shape{fields: map[string]*shape{}}
	for _, s := range shapes {
		all.keys = append(all.keys, s.keys...)
		all.items = w.union(all.items, s.items)
		for name, field := range s.fields {
			all.fields[name] = w.union(all.fields[name], field)
		}
	}
	return w.shaped(all)
}

func (w *walker) field(s *shape, name string) *shape {
	if s == nil || name == "AsMap" {
		return s
	}
	if name == "YAML" || name == "Table" || name == "PathValue" {
		w.consume(s) // Methods of .Values.
	}
	var keys []*key
	for _, k := range s.keys {
		keys = append(keys, w.child(k, name))
	}
	return w.union(w.shaped(shape{keys: keys}), s.fields[name], s.items)
}

// element is any child: each in turn, or else one with a computed name.
func (w *walker) element(s *shape, each bool) *shape {
	if s == nil {
		return nil
	}
	var keys []*key
	for _, k := range s.keys {
		if each {
			keys = append(keys, w.wildcard(k, &k.ranged))
		} else {
			keys = append(keys, w.wildcard(k, &k.picked))
		}
	}
	return w.union(append(slices.Collect(maps.Values(s.fields)), s.items, w.shaped(shape{keys: keys}))...)
}

// consume notes that everything in the shape is used.
func (w *walker) consume(s *shape) { w.mark(s, true) }

// markEscaped is for a shape that goes where it cannot be followed. A chart's own scope is spared:
// what is read from it is read by name, somewhere in the templates.
func (w *walker) markEscaped(s *shape) { w.mark(s, false) }

func (w *walker) mark(s *shape, scopes bool) {
	if s == nil {
		return
	}
	w.steps++
	for _, k := range s.keys {
		k.whole = k.whole || scopes || !k.scope
	}
	for _, field := range s.fields {
		w.mark(field, scopes)
	}
	w.mark(s.items, scopes)
}
