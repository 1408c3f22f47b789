package fix

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// dropClashingDefaults removes a chart's default from a map to which the user added another key.
// Helm merges the two, where the user meant theirs in its place: a second node selector, a second kind of probe.
func (at site) dropClashingDefaults() []remedy {
	if !at.fault.InStage("api", "schedule") {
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
		if parent := field.Path.Parent(); at.fault.InStage("api") && len(parent) > 0 && parent.Key() != "spec" && !strings.HasSuffix(parent.Parent().Key(), "ontainers") {
			field.Path = parent
		}
		if !slices.Contains(field.Path, any("resources")) {
			links = append(links, at.Tracer.Sources(field)...)
		}
	}
	return links
}

func (at site) reachesFault(value tree.Path) bool {
	// An empty map, such as emptyDir: {}, takes no mark, but shows by its key.
	beside := func(field trace.Field) bool {
		content, isMap := at.get(at.field(field.Path.Parent()...).Child(value.Key())).(map[string]any)
		return isMap && len(content) == 0 && value.Key() != "resources"
	}
	return slices.ContainsFunc(at.fields(), beside) ||
		slices.ContainsFunc(at.nearSources(), func(link trace.Link) bool { return link.Value.HasPrefix(value) })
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
