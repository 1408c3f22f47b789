// Package reads works out which values a chart's templates could read, on any branch.
//
// A render shows only the branches that it takes, so it cannot tell a misspelt key from one that
// belongs to a feature that is switched off. This can, and it errs towards "read".
package reads

import (
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/values"
)

// key is a place in the values that some template reaches.
type key struct {
	id     int
	parent *key
	name   string
	named  map[string]*key
	// ranged stands for every child, and picked for one whose name is computed.
	ranged, picked *key
	// whole means that all below it is used, as by toYaml.
	whole bool
	// scope marks the .Values of a chart or subchart.
	scope bool
}

func (w *walker) newKey(parent *key, name string) *key {
	w.keys++
	return &key{id: w.keys, parent: parent, name: name}
}

func (w *walker) child(k *key, name string) *key {
	if k.named[name] == nil {
		if k.named == nil {
			k.named = map[string]*key{}
		}
		k.named[name] = w.newKey(k, name)
	}
	return k.named[name]
}

func (w *walker) wildcard(k *key, slot **key) *key {
	if *slot == nil {
		*slot = w.newKey(k, "")
	}
	return *slot
}

// step follows one key or index of the values. declared says whether the chart's defaults have it.
//
// Library charts look up dotted names in .Values one step at a time. Taken at its word that reads
// everything, so a computed name directly below .Values reaches only what the chart declares.
func step(keys []*key, to any, declared bool) []*key {
	name, isName := to.(string)
	var next []*key
	for _, k := range keys {
		if k.whole && (declared || !k.guessed()) {
			return []*key{k}
		}
		if isName && k.named[name] != nil {
			next = append(next, k.named[name])
		}
		if k.ranged != nil {
			next = append(next, k.ranged)
		}
		if k.picked != nil && (declared || !k.scope) {
			next = append(next, k.picked)
		}
	}
	return next
}

func (k *key) guessed() bool { return k.parent != nil && k.parent.scope && k.parent.picked == k }

// paths gives the key's paths, with each wildcard replaced by what the values hold there.
func (k *key) paths(tree map[string]any) []values.Path {
	if k.parent == nil {
		return []values.Path{nil}
	}
	var paths []values.Path
	for _, parent := range k.parent.paths(tree) {
		if k.parent.named[k.name] == k {
			paths = append(paths, parent.Child(k.name))
			continue
		}
		node, _ := parent.Get(tree)
		for _, step := range steps(node) {
			paths = append(paths, parent.Child(step))
		}
	}
	return paths
}

// steps lists the keys of a map or the indexes of a list.
func steps(node any) []any {
	var all []any
	switch node := node.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			all = append(all, name)
		}
	case []any:
		for i := range node {
			all = append(all, i)
		}
	}
	return all
}
