package reads

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/values"
)

func (a *Analysis) roots() []*key {
	var roots []*key
	for _, w := range a.walkers {
		if w.steps > maxSteps {
			return []*key{{whole: true}}
		}
		roots = append(roots, w.root)
	}
	return roots
}

// Unread lists the topmost keys in given that no template could read. defaults are the charts' own values.
func (a *Analysis) Unread(given, defaults map[string]any) []values.Path {
	return unread(nil, a.roots(), given, defaults)
}

func unread(at values.Path, keys []*key, given, defaults map[string]any) []values.Path {
	var paths []values.Path
	node, _ := at.Get(given)
	for _, to := range steps(node) {
		path := at.Child(to)
		_, isIndex := to.(int)
		switch next := step(keys, to, declares(defaults, path)); {
		case len(next) > 0:
			paths = append(paths, unread(path, next, given, defaults)...)
		case !isIndex:
			paths = append(paths, path)
		}
	}
	return paths
}

// declares reports whether the defaults have the path, or leave room for it in a list or an empty map.
func declares(defaults map[string]any, path values.Path) bool {
	for length := range path {
		node, found := path[:length+1].Get(defaults)
		if table, _ := node.(map[string]any); !found || len(table) == 0 {
			return found
		}
	}
	return true
}

// Reads reports whether a template could read the path.
func (a *Analysis) Reads(path values.Path) bool {
	keys := a.roots()
	for _, to := range path {
		keys = step(keys, to, true)
	}
	return len(keys) > 0
}

// Names reports whether a template spells out the path, as opposed to reading a map above it.
func (a *Analysis) Names(path values.Path) bool {
	k := a.walkers[0].root
	for i := 0; i < len(path) && k != nil; i++ {
		k = k.named[path[:i+1].Key()]
	}
	return k != nil
}

// Named lists the paths that templates name. Where one ranges over a map or list, it follows the tree.
func (a *Analysis) Named(tree map[string]any) []values.Path {
	var paths []values.Path
	var collect func(*key)
	collect = func(k *key) {
		for _, child := range k.named {
			paths = append(paths, child.paths(tree)...)
			collect(child)
		}
		for _, wildcard := range []*key{k.ranged, k.picked} {
			if wildcard != nil && !wildcard.guessed() {
				collect(wildcard)
			}
		}
	}
	collect(a.walkers[0].root)
	return paths
}

// At lists the values that one line reads: those within the expression, or else all.
func (a *Analysis) At(file string, line int, expression string, tree map[string]any) []values.Path {
	uses := a.walkers[0].uses[place{file, line}]
	within := slices.DeleteFunc(slices.Clone(uses), func(u use) bool {
		return u.node != nil && !strings.Contains(expression, u.node.String())
	})
	if len(within) > 0 {
		uses = within
	}
	return pathsOf(uses, tree)
}

// In lists the values that a file reads by itself, without its helpers.
func (a *Analysis) In(file string, tree map[string]any) []values.Path {
	var uses []use
	for at, some := range a.walkers[0].uses {
		if at.file == file {
			uses = append(uses, some...)
		}
	}
	return pathsOf(uses, tree)
}

func pathsOf(uses []use, tree map[string]any) []values.Path {
	var paths []values.Path
	for _, u := range uses {
		for _, k := range u.keys {
			if !k.scope && !k.guessed() {
				paths = append(paths, k.paths(tree)...)
			}
		}
	}
	return narrowest(paths)
}

// narrowest drops repeats, and paths that only lead to another.
func narrowest(paths []values.Path) []values.Path {
	slices.SortFunc(paths, func(a, b values.Path) int { return slices.CompareFunc(a, b, compareSteps) })
	var kept []values.Path
	for i, path := range paths {
		if i == len(paths)-1 || !paths[i+1].HasPrefix(path) {
			kept = append(kept, path)
		}
	}
	return kept
}

func compareSteps(a, b any) int {
	first, isIndex := a.(int)
	if second, ok := b.(int); ok && isIndex {
		return first - second
	}
	return strings.Compare(values.Path{a}.String(), values.Path{b}.String())
}
