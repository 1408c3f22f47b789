// Package merges watches what merge, mergeOverwrite, set and unset do to maps during a render, and
// can make a second render behave as if the chart had used deepCopy. If the two renders agree, no harm was done.
package merges

import (
	"maps"
	"reflect"
	"unsafe"

	"helm.sh/helm/v4/pkg/chart/common"
)

type table = map[string]any

// asTable accepts both types of map that templates see.
func asTable(value any) (table, bool) {
	switch t := value.(type) {
	case table:
		return t, true
	case common.Values:
		return t, true
	}
	return nil, false
}

// mapID tells maps apart, and keeps its map alive so that the address is not used again.
type mapID unsafe.Pointer

func idOf(t table) mapID { return mapID(reflect.ValueOf(t).UnsafePointer()) }

// Cyclic reports whether a walk of the value would never end. Only maps can be changed, so every cycle has one.
func Cyclic(value any) bool { return hasCycle(value, map[mapID]bool{}) }

// open holds true for the maps being walked, and false for those found sound.
func hasCycle(value any, open map[mapID]bool) bool {
	list, _ := value.([]any)
	for _, item := range list {
		if hasCycle(item, open) {
			return true
		}
	}
	t, _ := asTable(value)
	if len(t) == 0 {
		return false
	}
	if within, seen := open[idOf(t)]; seen {
		return within
	}
	open[idOf(t)] = true
	for _, child := range t {
		if hasCycle(child, open) {
			return true
		}
	}
	open[idOf(t)] = false
	return false
}

// snapshot is one map, and what it held.
type snapshot struct{ live, before table }

func take(t table) snapshot { return snapshot{t, maps.Clone(t)} }

func (s snapshot) changed() bool { return !maps.EqualFunc(s.live, s.before, identical) }

func (s snapshot) restore() {
	clear(s.live)
	maps.Copy(s.live, s.before)
}

// identical never looks inside maps, which may be cyclic.
func identical(a, b any) bool {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case !x.IsValid() || !y.IsValid() || x.Type() != y.Type():
		return x.IsValid() == y.IsValid() && !x.IsValid()
	case x.Kind() == reflect.Map || x.Kind() == reflect.Slice:
		return x.Len() == y.Len() && (x.Len() == 0 || x.UnsafePointer() == y.UnsafePointer())
	}
	return x.Comparable() && x.Equal(y)
}

// overlaps visits the maps that merging src into dst can change: dst, and the maps that both have under one key.
func overlaps(dst, src table, at []any, seen map[mapID]bool, visit func(dst, src table, at []any)) {
	if dst == nil || seen[idOf(dst)] {
		return
	}
	seen[idOf(dst)] = true
	visit(dst, src, at)
	for key, value := range src {
		inner, ok := asTable(value)
		if own, both := asTable(dst[key]); ok && both {
			overlaps(own, inner, append(at[:len(at):len(at)], key), seen, visit)
		}
	}
}

// detached is a copy of dst into which src can be merged without changing anything else.
func detached(dst, src table) table {
	copied := table{}
	maps.Copy(copied, dst)
	// Each map is replaced before the walk descends into it.
	overlaps(copied, src, nil, map[mapID]bool{}, func(dst, src table, at []any) {
		const deepEnough = 32
		for key := range src {
			if own, ok := dst[key].(table); ok && len(at) < deepEnough {
				dst[key] = maps.Clone(own)
			} else if own, ok := dst[key].(common.Values); ok && len(at) < deepEnough {
				dst[key] = maps.Clone(own)
			}
		}
	})
	return copied
}
