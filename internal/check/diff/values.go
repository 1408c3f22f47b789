package diff

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/values"
)

// Paths lists the scalars that differ between two sets of values, in order.
func Paths(before, after map[string]any) []values.Path {
	var paths []values.Path
	for path, now := range tree.Scalars(after, nil) {
		if was, _ := path.Get(before); !values.Equal(was, now) {
			paths = append(paths, path)
		}
	}
	for path := range tree.Scalars(before, nil) {
		if now, _ := path.Get(after); !tree.IsScalar(now) {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(a, b values.Path) int { return strings.Compare(a.String(), b.String()) })
	return paths
}
