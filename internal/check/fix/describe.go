package fix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// describe says what the remedies change, then what that costs.
func (s *search) describe(remedies []remedy) string {
	parts := []string{s.action(remedies)}
	for _, r := range remedies {
		if r.cost != "" && !slices.Contains(parts, r.cost) {
			parts = append(parts, r.cost)
		}
	}
	return strings.Join(parts, "; ")
}

// action leaves out the changes that a later remedy overrides.
func (s *search) action(remedies []remedy) string {
	var actions []string
	for i, r := range remedies {
		if r.action != "" {
			actions = append(actions, r.action)
			continue
		}
		later := changesOf(remedies[i+1:])
		for _, change := range r.changes {
			restated := slices.ContainsFunc(r.restated, func(c tree.Change) bool { return reflect.DeepEqual(c, change) })
			if !restated && !slices.ContainsFunc(later, func(c tree.Change) bool { return change.Path.HasPrefix(c.Path) }) {
				actions = append(actions, s.word(change))
			}
		}
	}
	return sentence(actions)
}

func (s *search) word(change tree.Change) string {
	if change.Value == nil {
		return "remove the chart's default " + change.Path.String()
	}
	old, _ := change.Path.Get(s.Tracer.Values)
	text := tree.Text(change.Value)
	before, wasAmount := parseAmount(old)
	after, isAmount := parseAmount(change.Value)
	switch {
	case text == tree.Text(old) || text == "":
		quoted, _ := json.Marshal(change.Value) // decoded JSON always encodes
		return fmt.Sprintf("set %s to %s", change.Path, quoted)
	case !wasAmount || !isAmount || after < before/500 || after > before*500:
		return fmt.Sprintf("set %s to %s", change.Path, text)
	case after < before:
		return fmt.Sprintf("lower %s to %s", change.Path, text)
	}
	return fmt.Sprintf("raise %s to %s", change.Path, text)
}

func sentence(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// cost says what the workload has less of, or else what it reserves more of.
func (s *sizing) cost(o *subject) string {
	if less := changed(s.lowered); len(less) > 0 {
		cost := fmt.Sprintf("%s gets less %s", o.ref, sentence(less))
		switch {
		case slices.ContainsFunc(less, func(noun string) bool { return strings.HasPrefix(noun, "GPU") }):
			return cost + ", which its model must still fit into"
		case slices.Contains(less, "memory"):
			return cost + ", and may be killed if it needs more"
		}
		return cost + ", and may be slower"
	}
	if more := changed(s.raised); len(more) > 0 {
		return fmt.Sprintf("%s reserves more %s", o.ref, sentence(more))
	}
	return ""
}

func changed(resources map[string]bool) []string {
	nouns := map[string]string{"cpu": "CPU", "nvidia.com/gpu": "GPU capacity", "nvidia.com/gpumem": "GPU memory"}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if resources[name] {
			list = append(list, cmp.Or(nouns[name], name))
		}
	}
	return list
}
