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
func (p proposer) dropClashingDefaults() []remedy {
	if !p.failure.InStage("api", "schedule") {
		return nil
	}
	var remedies []remedy
	for _, parent := range p.mergedMaps() {
		merged, _ := parent.Get(p.Tracer.Values)
		var all []tree.Change
		for _, key := range slices.Sorted(maps.Keys(merged.(map[string]any))) {
			if _, given := parent.Child(key).Get(p.Given); !given && p.reachesFailure(parent.Child(key)) {
				all = append(all, tree.Change{Path: parent.Child(key)})
			}
		}
		// A clash is between alternatives, which are maps more often than settings are.
		slices.SortStableFunc(all, func(a, b tree.Change) int { return p.scalarsLast(a.Path) - p.scalarsLast(b.Path) })
		for _, change := range all[:min(len(all), 4)] {
			remedies = append(remedies, remedy{changes: []tree.Change{change}})
		}
		remedies = append(remedies, remedy{changes: all})
	}
	return remedies
}

func (p proposer) scalarsLast(path tree.Path) int {
	if node, _ := path.Get(p.Tracer.Values); tree.IsScalar(node) {
		return 1
	}
	return 0
}

// nearSources are the values that lead to the error's fields or to their siblings. Resources are left
// out: removing a default there takes away a request or a limit.
func (p proposer) nearSources() []trace.Link {
	var links []trace.Link
	for _, field := range p.fields() {
		if parent := field.Path.Parent(); p.failure.InStage("api") && len(parent) > 0 && parent.Key() != "spec" && !strings.HasSuffix(parent.Parent().Key(), "ontainers") {
			field.Path = parent
		}
		if !slices.Contains(field.Path, any("resources")) {
			links = append(links, p.Tracer.Sources(field)...)
		}
	}
	return links
}

func (p proposer) reachesFailure(value tree.Path) bool {
	// An empty map, such as emptyDir: {}, takes no marker, but shows by its key.
	beside := func(field trace.Field) bool {
		content, isMap := p.get(p.field(field.Path.Parent()...).Child(value.Key())).(map[string]any)
		return isMap && len(content) == 0 && value.Key() != "resources"
	}
	return slices.ContainsFunc(p.fields(), beside) ||
		slices.ContainsFunc(p.nearSources(), func(link trace.Link) bool { return link.Value.HasPrefix(value) })
}

// mergedMaps are the maps, deepest first, in which a key of the user's leads to the error.
func (p proposer) mergedMaps() []tree.Path {
	var parents []tree.Path
	for _, link := range p.nearSources() {
		if _, given := link.Value.Get(p.Given); !given {
			continue
		}
		for parent := link.Value.UpToList().Parent(); len(parent) > 0; parent = parent.Parent() {
			if !slices.ContainsFunc(parents, func(known tree.Path) bool { return slices.Equal(known, parent) }) {
				parents = append(parents, parent)
			}
		}
	}
	slices.SortStableFunc(parents, func(a, b tree.Path) int { return len(b) - len(a) })
	return parents
}
