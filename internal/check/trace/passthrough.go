package trace

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// PassThrough finds the value through which a field can be given content that it does not have yet, such as
// `resources: {}` for a container's limits. The link's Field is field itself or lies above it.
func (t *Tracer) PassThrough(field Field) (Link, bool) {
	for _, candidates := range []func(Field) []tree.Path{t.candidateMaps, t.emptyValues, t.undeclared} {
		if link, ok := t.passThroughAbove(field); ok {
			return link, true
		}
		fresh := slices.DeleteFunc(candidates(field), func(path tree.Path) bool { return t.probedForPassThrough[path.String()] })
		t.findPassThrough(field, fresh)
	}
	return t.passThroughAbove(field)
}

// findPassThrough stops as soon as field has a pass-through, and leaves the rest for another question.
func (t *Tracer) findPassThrough(field Field, candidates []tree.Path) {
	bisect(candidates, func(group []tree.Path) bool {
		if _, found := t.passThroughAbove(field); found {
			for _, path := range group {
				delete(t.probedForPassThrough, path.String())
			}
			return false
		}
		for _, path := range group {
			t.probedForPassThrough[path.String()] = true
		}
		return !t.insertMarkers(group, field) && !t.budgetSpent()
	})
}

func (t *Tracer) passThroughAbove(field Field) (best Link, found bool) {
	for _, link := range t.links {
		if link.Flow >= PassedThrough && field.within(link.Field) && (!found || len(link.Field.Path) > len(best.Field.Path)) {
			best, found = link, true
		}
	}
	return best, found
}

// candidateMaps lists the empty maps, and the maps that hold a value known to be copied into the object.
func (t *Tracer) candidateMaps(field Field) []tree.Path {
	t.Prepare(t.enclosingMap(field))
	var paths []tree.Path
	for path, node := range tree.Walk(t.Values, nil) {
		if t.ctx.Err() != nil {
			return nil
		}
		content, isMap := node.(map[string]any)
		if isMap && len(path) > 0 && (len(content) == 0 || t.copiedWithSameKeys(path, field.Object)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// enclosingMap is what exists around a field, as long as that is small enough to be the copy of one map.
func (t *Tracer) enclosingMap(field Field) Field {
	for range 3 {
		if _, isMap := t.Get(field).(map[string]any); isMap && len(t.untraced([]Field{field}))+len(t.linksInto(field)) > 0 {
			break
		}
		if parent := field.Path.Parent(); parent.Key() != "" && parent.Key() != "spec" {
			field.Path = parent
		}
	}
	return field
}

// copiedWithSameKeys reports whether a value below the map comes out in the object at the end of the same steps.
func (t *Tracer) copiedWithSameKeys(parent tree.Path, object int) bool {
	return slices.ContainsFunc(t.links, func(link Link) bool {
		if link.Flow != Copied || link.Field.Object != object || !link.Value.HasPrefix(parent) {
			return false
		}
		rest := link.Value[len(parent):]
		return len(rest) <= len(link.Field.Path) && slices.Equal(rest, link.Field.Path[len(link.Field.Path)-len(rest):])
	})
}

func (t *Tracer) undeclared(Field) []tree.Path { return slices.Clone(t.Undeclared()) }

// emptyValues lists the values that are null or empty strings.
func (t *Tracer) emptyValues(Field) []tree.Path {
	var paths []tree.Path
	for path, node := range tree.Walk(t.Values, nil) {
		if node == nil || node == "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// insertMarkers puts a marker into each value of the group, and reports whether the render could be read for wanted.
func (t *Tracer) insertMarkers(group []tree.Path, wanted Field) bool {
	changes := make([]tree.Change, len(group))
	for n, path := range group {
		changes[n] = t.markerChange(path, markerWord+strconv.Itoa(n))
	}
	out := t.render(changes)
	if out == nil {
		return false
	}
	for i, object := range *out {
		for path, node := range tree.Walk(object, nil) {
			if n, ok := markerNumber(path.Key(), len(group)); ok {
				t.addPassThrough(group[n], Field{i, path.Parent()}, out)
			} else if n, ok := markerNumber(tree.Text(node), len(group)); ok && len(changes[n].Path) == len(group[n]) {
				t.addPassThrough(group[n], Field{i, path}, out)
			}
		}
	}
	return (*out)[wanted.Object] != nil
}

// markerChange gives a map one more key, shaped like its last one, and makes any other value the word itself.
func (t *Tracer) markerChange(path tree.Path, word string) tree.Change {
	node, _ := path.Get(t.Values)
	content, isMap := node.(map[string]any)
	switch {
	case !isMap:
		return tree.Change{Path: path, Value: word}
	case len(content) == 0:
		return tree.Change{Path: path.Child(word), Value: "x"}
	}
	return tree.Change{Path: path.Child(word), Value: content[slices.Max(slices.Collect(maps.Keys(content)))]}
}

func markerNumber(text string, count int) (int, bool) {
	number, marked := strings.CutPrefix(text, markerWord)
	if !marked {
		return 0, false
	}
	n, err := strconv.Atoi(number)
	return n, err == nil && n >= 0 && n < count
}

func (t *Tracer) addPassThrough(value tree.Path, field Field, out *rendering) {
	if field.Path.Key() == "spec" && value.Key() != "spec" {
		return // A template that indents too little spills any map here, over fields that it writes itself.
	}
	link := Link{value, field, PassedThrough}
	for path := range tree.Scalars(t.Get(field), field.Path) {
		if _, kept := out.get(Field{field.Object, path}); !kept {
			link.Flow = ReplacesContent
		}
	}
	t.links = append(t.links, link)
}
