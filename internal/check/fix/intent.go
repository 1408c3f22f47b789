package fix

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// moveKeys puts values that the chart never reads where they were meant: together those that
// bear on the error, or else each by itself.
func (at site) moveKeys() []remedy {
	if len(at.Misplaced) == 0 {
		return nil
	}
	sources := at.sources()
	var bearing []Misplaced
	var singles []remedy
	for _, key := range at.Misplaced {
		if slices.ContainsFunc(sources, func(link trace.Link) bool { return link.Value.HasPrefix(key.To) }) {
			bearing = append(bearing, key)
		}
		singles = append(singles, at.move(key))
	}
	return append([]remedy{at.move(bearing...)}, singles[:min(len(singles), 4)]...)
}

func (at site) move(keys ...Misplaced) remedy {
	e := at.edit()
	var moves []string
	for _, key := range keys {
		moved, _ := key.From.Get(at.Given)
		if _, isMap := moved.(map[string]any); !isMap {
			e.add(key.To, moved)
		}
		for path, node := range tree.Walk(moved, nil) {
			if _, isMap := node.(map[string]any); !isMap && len(path) > 0 && len(path.UpToList()) == len(path) {
				e.add(key.To.Child(path...), node)
			}
		}
		moves = append(moves, fmt.Sprintf("%s to %s", key.From, key.To))
	}
	return remedy{changes: e.changes, action: "move " + sentence(moves), sweeping: true}
}

// quoteStrings turns a number or a boolean into the string that its field must be.
func (at site) quoteStrings() []remedy {
	if !at.inStage("api") {
		return nil
	}
	e := at.edit()
	for _, field := range at.fields() {
		node := at.get(field)
		if _, isText := node.(string); tree.IsScalar(node) && !isText && takesText(field.Path) {
			e.set(field, tree.Text(node))
		}
	}
	return []remedy{{changes: e.changes}}
}

func takesText(path tree.Path) bool {
	return path.Key() == "value" || path.Key() == "" ||
		slices.Contains([]string{"labels", "annotations", "nodeSelector", "data", "stringData"}, path.Parent().Key())
}

// dropClashingDefaults removes a chart's default from a map to which the user added another key.
// Helm merges the two, where the user meant theirs in its place: a second node selector, a second kind of probe.
func (at site) dropClashingDefaults() []remedy {
	if !at.inStage("api", "schedule") {
		return nil
	}
	var remedies []remedy
	for _, parent := range at.mixedMaps() {
		merged, _ := parent.Get(at.Tracer.Values)
		var all []tree.Change
		for _, key := range slices.Sorted(maps.Keys(merged.(map[string]any))) {
			if _, given := parent.Child(key).Get(at.Given); !given && at.reachesFault(parent.Child(key)) {
				all = append(all, tree.Change{Path: parent.Child(key)})
			}
		}
		// A clash is between alternatives, which are maps more often than settings are.
		slices.SortStableFunc(all, func(a, b tree.Change) int { return at.plainness(a.Path) - at.plainness(b.Path) })
		for _, change := range all[:min(len(all), 4)] {
			remedies = append(remedies, remedy{changes: []tree.Change{change}})
		}
		remedies = append(remedies, remedy{changes: all})
	}
	return remedies
}

func (at site) plainness(path tree.Path) int {
	if node, _ := path.Get(at.Tracer.Values); tree.IsScalar(node) {
		return 1
	}
	return 0
}

// nearSources are the values that lead to the error's fields or to their siblings. Resources are left
// out: removing a default there takes away a request or a limit.
func (at site) nearSources() []trace.Link {
	var links []trace.Link
	for _, field := range at.fields() {
		if parent := field.Path.Parent(); at.inStage("api") && parent.Key() != "" && parent.Key() != "spec" {
			field.Path = parent
		}
		if !slices.Contains(field.Path, any("resources")) {
			links = append(links, at.Tracer.Sources(field)...)
		}
	}
	return links
}

func (at site) reachesFault(value tree.Path) bool {
	return slices.ContainsFunc(at.nearSources(), func(link trace.Link) bool { return link.Value.HasPrefix(value) })
}

// mixedMaps are the maps, deepest first, in which a key of the user's leads to the error.
func (at site) mixedMaps() []tree.Path {
	var parents []tree.Path
	for _, link := range at.nearSources() {
		if _, given := link.Value.Get(at.Given); !given {
			continue
		}
		for parent := link.Value.UpToList().Parent(); len(parent) > 0; parent = parent.Parent() {
			if !slices.ContainsFunc(parents, func(p tree.Path) bool { return slices.Equal(p, parent) }) {
				parents = append(parents, parent)
			}
		}
	}
	slices.SortStableFunc(parents, func(a, b tree.Path) int { return len(b) - len(a) })
	return parents
}

// keepRunningValues puts back the values that lead to a field which cannot change, or which someone
// else has set: to those of the running revision, or else to what the live object holds.
func (at site) keepRunningValues() []remedy {
	if !at.inStage("upgrade") {
		return nil
	}
	e := at.edit()
	for _, link := range at.sources() {
		before, existed := link.Value.Get(at.Running)
		if now, _ := link.Value.Get(at.Tracer.Values); existed && !sameValue(before, now) {
			e.add(link.Value, before)
		}
	}
	cost := fmt.Sprintf("%s stays as it is there, so that part of the upgrade is not made", at.ref)
	return append(e.remedy(cost), at.matchLive().remedy(cost)...)
}

func (at site) matchLive() *edit {
	e := at.edit()
	live := at.Snapshot.Get(at.Objects[at.index].GroupVersionKind().GroupKind(), at.Namespace, at.ref.Name)
	if live == nil || at.ref.Kind == "Secret" {
		return e
	}
	for _, link := range at.sources() {
		if held, _ := link.Field.Path.Get(live.Object); link.Flow == trace.Copied && tree.IsScalar(held) && tree.Text(held) != tree.Text(at.get(link.Field)) {
			e.add(link.Value, held)
		}
	}
	return e
}
