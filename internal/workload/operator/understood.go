package operator

import (
	"errors"
	"maps"
	"slices"
)

// Understood holds, for the path of a map or of a list of maps, the fields that a model takes into account.
type Understood map[string][]string

// covers names the first field at or below a path that is set and not understood.
func (u Understood) covers(path string, node any) error {
	fields, restricted := u[path]
	if !restricted {
		return nil
	}
	items, isList := node.([]any)
	if !isList {
		items = []any{node}
	}
	for _, item := range items {
		content, _ := item.(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(content)) {
			if !slices.Contains(fields, field) && isSet(content[field]) {
				return errors.New(path + "." + field)
			}
			if err := u.covers(path+"."+field, content[field]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isSet(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(node)), isSet)
	case []any:
		return len(node) > 0
	}
	return node != nil && node != "" && node != false && node != int64(0)
}
