package fix

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/wording"
)

// describe says what the remedies change, then what that costs.
func (s *search) describe(end state) string {
	remedies := end.withDegrees(end.remedies, cause.Ref{})
	parts := []string{s.action(remedies)}
	for _, r := range remedies {
		if r.cost != "" && !slices.Contains(parts, r.cost) {
			parts = append(parts, r.cost)
		}
	}
	return strings.Join(slices.Concat(parts, s.groupCosts(end), resizingCosts(remedies)), "; ")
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
				actions = append(actions, s.describeChange(change))
			}
		}
	}
	return wording.Enumerate(abridged(slices.Compact(actions), "make %d more changes"))
}

func (s *search) describeChange(change tree.Change) string {
	if change.Value == nil {
		return "remove the chart's default " + change.Path.String()
	}
	old, _ := change.Path.Get(s.Tracer.Values)
	text := tree.Text(change.Value)
	before, wasAmount := parseAmount(old)
	after, isAmount := parseAmount(change.Value)
	switch {
	case text == tree.Text(old) || text == "" || wasAmount && before == after:
		quoted, _ := json.Marshal(change.Value) // decoded JSON always encodes
		return fmt.Sprintf("set %s to %s", change.Path, quoted)
	case !wasAmount || !isAmount || after < before/500 || after > before*500:
		return fmt.Sprintf("set %s to %s", change.Path, text)
	case after < before:
		return fmt.Sprintf("lower %s to %s", change.Path, text)
	}
	return fmt.Sprintf("raise %s to %s", change.Path, text)
}

// abridged keeps a sentence readable. The flags hold every change.
func abridged(items []string, rest string) []string {
	const shown = 4
	if len(items) <= shown+1 {
		return items
	}
	return append(items[:shown:shown], fmt.Sprintf(rest, len(items)-shown))
}

func pathsOf(changes []tree.Change) string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path.String()
	}
	return wording.Enumerate(abridged(paths, "%d more"))
}
