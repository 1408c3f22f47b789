package merges

import (
	"slices"

	"github.com/berth-sh/berth/internal/values"
)

// trial is the part of a Watcher that corrects calls. A call whose result is used works on a copy.
// One that is there for its change keeps it until the loop's next turn or the next file.
type trial struct {
	corrects map[charge]bool
	journal  []snapshot
	// loops holds the journal's length at the start of each loop, and items what each is now at.
	loops map[string]int
	items map[string]values.Path
}

// Correct makes the render go as if the suspected calls had done no harm. Its templates must be rewritten for a trial.
func (w *Watcher) Correct(suspicions []Suspicion) {
	w.trial = trial{corrects: map[charge]bool{}, loops: map[string]int{}, items: map[string]values.Path{}}
	for _, s := range suspicions {
		w.corrects[charge{s.id, s.Kind}] = true
	}
}

// EndFile undoes the changes that a file made, unless it printed nothing and so is there to make them.
func (w *Watcher) EndFile(printed bool) {
	if printed {
		w.undo(0)
	}
	w.journal = nil
}

func (w *Watcher) copies(site int) bool {
	return w.corrects[charge{site, Leak}] && !w.sites.sites[site].InPlace
}

func (w *Watcher) remember(site int, s snapshot, path values.Path) {
	for _, item := range w.items {
		if item != nil && path.HasPrefix(item) {
			return // A loop may do as it likes with its own item.
		}
	}
	if w.corrects[charge{site, Leak}] {
		w.journal = append(w.journal, s)
	}
}

func (w *Watcher) undo(length int) {
	length = min(length, len(w.journal))
	for _, s := range slices.Backward(w.journal[length:]) {
		s.restore()
	}
	w.journal = w.journal[:length]
}

func (w *Watcher) loop(name string) string {
	w.loops[name] = len(w.journal)
	return ""
}

func (w *Watcher) turn(name string, item any) string {
	w.undo(w.loops[name])
	t, _ := asTable(item)
	w.items[name] = w.paths[idOf(t)]
	return ""
}

// own gives a variable its own copy of the shared map that it names.
func (w *Watcher) own(site int, value any) any {
	t, _ := value.(table)
	if len(w.paths[idOf(t)]) == 0 || !w.corrects[charge{site, Leak}] || Cyclic(t) {
		return value
	}
	return values.Clone(t)
}
