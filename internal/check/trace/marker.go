package trace

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// A marker is a value that occurs nowhere else. It keeps the type and the unit of what it replaces, so
// that templates take the same branches, and a number stays small, because templates loop over them.
const (
	firstMarker = 211
	markerWord  = "zzberth" // sorts last, so that a new key shifts no list that is made from a map
)

var (
	amount = regexp.MustCompile(`^(\d+(?:\.\d+)?)([A-Za-z]{0,3})$`)
	digits = regexp.MustCompile(`\d+`)
)

func isAmount(node any) bool { return amount.MatchString(tree.Text(node)) }

func markerFor(value any, n int) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64, int64, json.Number:
		return float64(firstMarker + n)
	case string:
		if parts := amount.FindStringSubmatch(value); parts != nil {
			return strconv.Itoa(firstMarker+n) + parts[2]
		}
	}
	return markerWord + strconv.Itoa(firstMarker+n)
}

func (t *Tracer) markers(group []tree.Path) []tree.Change {
	changes := make([]tree.Change, len(group))
	for n, path := range group {
		value, _ := path.Get(t.Values)
		changes[n] = tree.Change{Path: path, Value: markerFor(value, n)}
	}
	return changes
}

// linksProvenBy are the links that the markers in a leaf's new content prove.
func linksProvenBy(leaf Field, before, now any, changes []tree.Change) []Link {
	old, found := digits.FindAllString(tree.Text(before), -1), digits.FindAllString(tree.Text(now), -1)
	found = slices.DeleteFunc(found, func(number string) bool { return slices.Contains(old, number) })
	if len(found) == 0 {
		return nil
	}
	var links []Link
	for _, change := range changes {
		if text := tree.Text(change.Value); slices.Contains(found, digits.FindString(text)) && strings.Contains(tree.Text(now), text) {
			links = append(links, Link{change.Path, leaf, flowOf(now, change.Value)})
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
func bisect[T any](group []T, try func([]T) (split bool)) {
	if len(group) > 0 && try(group) && len(group) > 1 {
		bisect(group[:len(group)/2], try)
		bisect(group[len(group)/2:], try)
	}
}
