package trace

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
)

// SourcesOfNumber are the links into a field from the values that are a number, or that state it under a name.
// Sources would stop at the first link into a script that many values make.
func (t *Tracer) SourcesOfNumber(field Field, name string, number int) []Link {
	key, digits := fmt.Sprint(field, name, number), strconv.Itoa(number)
	links, known := t.numbers[key]
	if known {
		return links
	}
	var candidates []tree.Path
	for path, value := range tree.Scalars(t.Values, nil) {
		if text := tree.Text(value); text == digits || strings.Contains(text, name) && strings.Contains(text, digits) {
			candidates = append(candidates, path)
		}
	}
	bisect(candidates, func(group []tree.Path) (split bool) {
		changes := t.markers(group)
		out := t.render(changes)
		if out == nil || (*out)[field.Object] == nil {
			return !t.budgetSpent()
		}
		now, _ := out.get(field)
		links = append(links, linksProvenBy(field, t.Get(field), now, changes)...)
		return false
	})
	t.numbers[key] = links
	return links
}
