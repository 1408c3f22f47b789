package merges

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/berth-sh/berth/internal/values"
)

// Kind is what a call is suspected of.
type Kind int

const (
	// Leak is a change to a map that something else may use.
	Leak Kind = iota
	// Loss is a false or 0 that merge took for missing.
	Loss
	// Cycle is a merge that made a value contain itself.
	Cycle
)

// Suspicion is something that one call did, and that may have affected the output.
type Suspicion struct {
	Site
	Kind Kind
	// Path is the changed map within the values, if it is one of them.
	Path values.Path
	// Lost holds the values that merge replaced, by their path within its first argument.
	Lost map[string]any
	id   int
}

type charge struct {
	site int
	kind Kind
}

// Watcher follows one render of rewritten templates.
type Watcher struct {
	// Generated tells a random value. A chart that sets one in a shared map means it to be shared.
	Generated func(value any) bool

	sites *Rewriter
	paths map[mapID]values.Path
	// reused holds the other maps that a call has changed on its way to a result.
	reused     map[mapID]int
	suspicions map[charge]*Suspicion
	onCycle    func(Suspicion)
	trial
}

// Watch follows a render of these values. onCycle is called at once, since the render may not survive.
func (r *Rewriter) Watch(tree map[string]any, onCycle func(Suspicion)) *Watcher {
	w := &Watcher{sites: r, paths: map[mapID]values.Path{}, reused: map[mapID]int{}, suspicions: map[charge]*Suspicion{}, onCycle: onCycle}
	if len(r.sites) > 0 {
		w.index(values.Path{}, tree)
	}
	return w
}

func (w *Watcher) index(path values.Path, node any) {
	switch node := node.(type) {
	case table:
		// Subcharts share the maps of globals, which are best named by their shortest path.
		if other, known := w.paths[idOf(node)]; !known || len(path) < len(other) {
			w.paths[idOf(node)] = path
		}
		for key, child := range node {
			w.indexChild(path, key, child)
		}
	case []any:
		for i, item := range node {
			w.indexChild(path, i, item)
		}
	}
}

func (w *Watcher) indexChild(parent values.Path, step, child any) {
	switch child.(type) {
	case table, []any:
		w.index(parent.Child(step), child)
	}
}

// Suspicions lists what the render did, in the order of the calls' places.
func (w *Watcher) Suspicions() []Suspicion {
	var all []Suspicion
	for _, s := range w.suspicions {
		if s.Kind == Cycle || w.suspicions[charge{s.id, Cycle}] == nil {
			all = append(all, *s)
		}
	}
	slices.SortFunc(all, func(a, b Suspicion) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), a.id-b.id, int(a.Kind-b.Kind))
	})
	return all
}

var standard = sprig.TxtFuncMap()

// Functions are those that rewritten templates call.
func (w *Watcher) Functions() template.FuncMap {
	return template.FuncMap{
		"berthMerge": w.merge,
		"berthSet": func(site int, t table, key string, value any) table {
			if w.Generated(value) {
				t[key] = value
				return t
			}
			return w.edit(site, t, func(t table) { t[key] = value })
		},
		"berthUnset": func(site int, t table, key string) table {
			return w.edit(site, t, func(t table) { delete(t, key) })
		},
		"berthLoop": w.loop, "berthTurn": w.turn, "berthOwn": w.own,
	}
}

func (w *Watcher) edit(site int, t table, change func(table)) table {
	if w.copies(site) {
		t = detached(t, nil)
	}
	if !w.matters(site, t) {
		change(t)
		return t
	}
	before := take(t)
	change(t)
	w.observe(site, before)
	if len(w.paths[idOf(t)]) > 0 { // Library charts keep their context in .Values itself on purpose.
		w.findCycle(site, before)
	}
	return t
}

// matters spares the copying of a private map that a loop fills key by key.
func (w *Watcher) matters(site int, t table) bool {
	_, isValue := w.paths[idOf(t)]
	return isValue || !w.sites.sites[site].InPlace || w.sites.sites[site].Carried
}

// merge takes one source at a time, as Sprig does, since each can leave its own maps in dst for the next to change.
func (w *Watcher) merge(site int, dst table, sources ...table) (any, error) {
	function := w.sites.sites[site].Function
	overwrites := strings.HasSuffix(function, "Overwrite")
	mergeOne := standard["mustMerge"].(func(table, ...table) (any, error))
	if overwrites {
		mergeOne = standard["mustMergeOverwrite"].(func(table, ...table) (any, error))
	}
	for _, src := range sources {
		if w.copies(site) {
			dst = detached(dst, src)
		}
		var touched []snapshot
		var places []values.Path
		overlaps(dst, src, nil, map[mapID]bool{}, func(dst, _ table, at []any) {
			touched, places = append(touched, take(dst)), append(places, at)
		})
		merged, err := mergeOne(dst, src)
		if err != nil && strings.HasPrefix(function, "must") {
			return nil, err
		} else if err != nil {
			return "", nil // As Sprig does.
		}
		dst = merged.(table)
		for i, s := range touched {
			if !overwrites {
				w.findLosses(site, s, places[i])
			}
			w.observe(site, s)
			w.findCycle(site, s)
		}
	}
	return dst, nil
}

// observe judges one map that a call may have changed.
func (w *Watcher) observe(site int, s snapshot) {
	id, inPlace := idOf(s.live), w.sites.sites[site].InPlace
	path, isValue := w.paths[id]
	if first, again := w.reused[id]; again && !inPlace {
		w.suspect(first, Leak, nil)
		w.suspect(site, Leak, nil)
	}
	switch {
	case !s.changed():
	case isValue && (len(path) > 0 || !inPlace), inPlace && w.sites.sites[site].Carried:
		w.suspect(site, Leak, path)
		w.remember(site, s, path)
	case !inPlace:
		w.reused[id] = site
	}
}

func (w *Watcher) findLosses(site int, s snapshot, at values.Path) {
	for key, old := range s.before {
		if isZero := old == false || old == 0.0 || old == int64(0) || old == 0; isZero && !values.Equal(old, scalar(s.live[key])) {
			w.suspect(site, Loss, nil).Lost[at.Child(key).String()] = old
			if w.corrects[charge{site, Loss}] {
				s.live[key] = old
			}
		}
	}
}

// scalar keeps maps and lists, which may be cyclic, out of a comparison.
func scalar(value any) any {
	switch value.(type) {
	case bool, int, int64, float64:
		return value
	}
	return nil
}

func (w *Watcher) findCycle(site int, s snapshot) {
	path, isValue := w.paths[idOf(s.live)]
	if !isValue || w.suspicions[charge{site, Cycle}] != nil || !s.changed() {
		return
	}
	added := maps.Clone(s.live)
	maps.DeleteFunc(added, func(key string, value any) bool { return identical(value, s.before[key]) })
	if Cyclic(added) {
		w.onCycle(*w.suspect(site, Cycle, path))
	}
}

func (w *Watcher) suspect(site int, kind Kind, path values.Path) *Suspicion {
	s := w.suspicions[charge{site, kind}]
	if s == nil {
		s = &Suspicion{Site: w.sites.sites[site], Kind: kind, Lost: map[string]any{}, id: site}
		w.suspicions[charge{site, kind}] = s
	}
	if path != nil && (s.Path == nil || len(path) < len(s.Path)) {
		s.Path = path
	}
	return s
}
