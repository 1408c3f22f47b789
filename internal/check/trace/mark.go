package trace

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// A mark is a value that occurs nowhere else. It keeps the type and the unit of what it replaces, so
// that templates take the same branches, and a number stays small, because templates loop over them.
const (
	firstMark = 211
	markWord  = "zzberth" // sorts last, so that a new key shifts no list that is made from a map
)

var (
	amount = regexp.MustCompile(`^(\d+(?:\.\d+)?)([A-Za-z]{0,3})$`)
	digits = regexp.MustCompile(`\d+`)
)

func isAmount(node any) bool { return amount.MatchString(tree.Text(node)) }

func mark(value any, n int) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64, int64, json.Number:
		return float64(firstMark + n)
	case string:
		if parts := amount.FindStringSubmatch(value); parts != nil {
			return strconv.Itoa(firstMark+n) + parts[2]
		}
	}
	return markWord + strconv.Itoa(firstMark+n)
}

func (t *Tracer) marks(group []tree.Path) []tree.Change {
	changes := make([]tree.Change, len(group))
	for n, path := range group {
		value, _ := path.Get(t.Values)
		changes[n] = tree.Change{Path: path, Value: mark(value, n)}
	}
	return changes
}

// markScalars links leaves to the values, among those that pick admits, that lead to them.
func (t *Tracer) markScalars(leaves []Field, pick func(tree.Path, any) bool) {
	if len(leaves) == 0 {
		return
	}
	// Booleans have no mark of their own and switch whole objects off, so they go apart.
	var plain, switches []tree.Path
	for path, value := range tree.Scalars(t.Values, nil) {
		if !pick(path, value) || !t.untried(path, leaves) {
			continue
		}
		if _, isBool := value.(bool); isBool {
			switches = append(switches, path)
		} else {
			plain = append(plain, path)
		}
	}
	bisect(plain, func(group []tree.Path) bool { return t.probe(group, leaves) })
	if leaves = t.unlinked(leaves); len(leaves) > 0 {
		bisect(switches, func(group []tree.Path) bool { return t.probe(group, leaves) })
	}
}

// untried reports whether the value has yet to be tried against one of the leaves, and notes that it now is.
func (t *Tracer) untried(value tree.Path, leaves []Field) bool {
	fresh, name := false, value.String()
	for _, leaf := range leaves {
		key := triedKey(name, leaf)
		fresh = fresh || !t.tried[key]
		t.tried[key] = true
	}
	return fresh
}

func triedKey(value string, leaf Field) string {
	return value + "\x00" + strconv.Itoa(leaf.Object) + leaf.Path.String()
}

// probe marks a group of values and records where they come out. It asks for smaller groups
// when the chart refuses the marks, or a leaf changes without showing one.
func (t *Tracer) probe(group []tree.Path, leaves []Field) (split bool) {
	if leaves = t.unlinked(leaves); len(leaves) == 0 || t.renders >= renderBudget {
		return false
	}
	changes := t.marks(group)
	out := t.render(changes)
	if out == nil {
		return true
	}
	for _, leaf := range leaves {
		now, present := out.get(leaf)
		if links := shown(leaf, t.Get(leaf), now, changes); len(links) > 0 {
			t.links = append(t.links, links...)
		} else if !t.moved(out, leaf) {
			continue
		} else if len(group) > 1 {
			split = true
		} else if present {
			t.links = append(t.links, Link{group[0], leaf, flowOf(now, changes[0].Value)})
		}
	}
	return split
}

// shown are the links that the marks in a leaf's new content prove.
func shown(leaf Field, before, now any, changes []tree.Change) []Link {
	var links []Link
	old := digits.FindAllString(tree.Text(before), -1)
	for _, number := range digits.FindAllString(tree.Text(now), -1) {
		n, _ := strconv.Atoi(number)
		if n -= firstMark; n < 0 || n >= len(changes) || slices.Contains(old, number) {
			continue
		}
		if strings.Contains(tree.Text(now), tree.Text(changes[n].Value)) {
			links = append(links, Link{changes[n].Path, leaf, flowOf(now, changes[n].Value)})
		}
	}
	return links
}

func flowOf(field, value any) Flow {
	if tree.Text(field) == tree.Text(value) {
		return Copied
	}
	return Computed
}

// bisect calls try on the group, and on the halves of each group for which it returns true.
func bisect(group []tree.Path, try func([]tree.Path) (split bool)) {
	if len(group) > 0 && try(group) && len(group) > 1 {
		bisect(group[:len(group)/2], try)
		bisect(group[len(group)/2:], try)
	}
}
