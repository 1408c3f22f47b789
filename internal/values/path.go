// Package values merges layers of Helm values as Helm does, and knows where each value was set.
//
// Values are trees of map[string]any and []any, shared freely and never changed in place. A number
// from a file or from JSON is a json.Number, exactly as written, which Helm reads as a float64; one
// from --set is an int64, as in Helm.
package values

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// maxIndex is the highest list index that Helm's --set accepts.
const maxIndex = 65536

// Path leads to a value. Each step is a key (string) or a list index (int).
type Path []any

var keyEscaper = strings.NewReplacer(`\`, `\\`, `.`, `\.`, `[`, `\[`, `,`, `\,`, `=`, `\=`)

// String writes the path as for --set: env[0].value, annotations.example\.com/team.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		key, isKey := step.(string)
		if !isKey {
			fmt.Fprintf(&text, "[%d]", step)
			continue
		}
		if i > 0 {
			text.WriteByte('.')
		}
		text.WriteString(keyEscaper.Replace(key))
	}
	return text.String()
}

// ParsePath reads what String writes.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest, more := text, true; more; {
		var key string
		key, rest = cutKey(rest)
		path = append(path, key)
		for strings.HasPrefix(rest, "[") {
			digits, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.Atoi(digits)
			if !closed || err != nil || index < 0 || index > maxIndex {
				return nil, fmt.Errorf("%q has a bad list index", text)
			}
			path, rest = append(path, index), after
		}
		if rest, more = strings.CutPrefix(rest, "."); !more && rest != "" {
			return nil, fmt.Errorf("%q lacks a dot after a list index", text)
		}
	}
	return path, nil
}

func cutKey(text string) (key, rest string) {
	var read strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '.' || text[i] == '[':
			return read.String(), text[i:]
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		read.WriteByte(text[i])
	}
	return read.String(), ""
}

// Child is a new path, longer by the given steps.
func (p Path) Child(steps ...any) Path { return slices.Concat(p, steps) }

// HasPrefix reports whether p is prefix or lies below it.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// HasSuffix reports whether p ends with those steps.
func (p Path) HasSuffix(suffix Path) bool {
	return len(p) >= len(suffix) && slices.Equal(p[len(p)-len(suffix):], suffix)
}

// Get finds the value at the path.
func (p Path) Get(tree map[string]any) (value any, found bool) {
	value = tree
	for _, step := range p {
		switch step := step.(type) {
		case string:
			parent, _ := value.(map[string]any)
			if value, found = parent[step]; !found {
				return nil, false
			}
		case int:
			list, _ := value.([]any)
			if step >= len(list) {
				return nil, false
			}
			value = list[step]
		}
	}
	return value, true
}

// With is a copy of tree that holds value at the path, and shares the rest.
func (p Path) With(tree map[string]any, value any) map[string]any {
	result, _ := put(tree, p, value).(map[string]any)
	return result
}

func put(node any, path Path, value any) any {
	if len(path) == 0 {
		return value
	}
	if index, ok := path[0].(int); ok {
		old, _ := node.([]any)
		list := make([]any, max(len(old), index+1))
		copy(list, old)
		list[index] = put(list[index], path[1:], value)
		return list
	}
	key := path[0].(string)
	old, _ := node.(map[string]any)
	table := make(map[string]any, len(old)+1)
	maps.Copy(table, old)
	table[key] = put(old[key], path[1:], value)
	return table
}

// Without is a copy of tree that lacks the key at the path.
func (p Path) Without(tree map[string]any) map[string]any {
	if len(p) == 0 {
		return nil
	}
	parent := p[:len(p)-1]
	key, isKey := p[len(p)-1].(string)
	node, _ := parent.Get(tree)
	table, isTable := node.(map[string]any)
	if !isKey || !isTable {
		return tree
	}
	table = maps.Clone(table)
	delete(table, key)
	return parent.With(tree, table)
}

// Leaves yields every scalar, empty map and empty list, in the order of their paths.
func Leaves(tree map[string]any) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) { walk(nil, tree, true, yield) }
}

// Settings is like Leaves, but yields each list whole, as layers replace it.
func Settings(tree map[string]any) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) { walk(nil, tree, false, yield) }
}

func walk(path Path, node any, intoLists bool, yield func(Path, any) bool) bool {
	if table, ok := node.(map[string]any); ok && (len(table) > 0 || len(path) == 0) {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if !walk(path.Child(key), table[key], intoLists, yield) {
				return false
			}
		}
		return true
	}
	if list, ok := node.([]any); ok && len(list) > 0 && intoLists {
		for i, item := range list {
			if !walk(path.Child(i), item, intoLists, yield) {
				return false
			}
		}
		return true
	}
	return yield(path, node)
}

// Naming lists paths for a finding whose values are not yet traced to their layers.
func Naming(paths ...Path) (named []report.Value) {
	for _, path := range paths {
		named = append(named, report.Value{Path: path.String()})
	}
	return named
}
