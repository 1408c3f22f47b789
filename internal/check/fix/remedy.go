package fix

import (
	"iter"
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
)

// remedy is one proposal against one error.
type remedy struct {
	changes []tree.Change
	// restated are those of the changes that are not worth a word.
	restated []tree.Change
	// action words the changes, where "set X to Y" would miss their point. cost is what the user gives up.
	action, cost string
	// sweeping says that the remedy may make earlier ones needless.
	sweeping bool
}

func changesOf(remedies []remedy) []tree.Change {
	var changes []tree.Change
	for _, r := range remedies {
		for _, change := range r.changes {
			changes = slices.DeleteFunc(changes, func(c tree.Change) bool { return c.Path.HasPrefix(change.Path) })
			changes = append(changes, change)
		}
	}
	return changes
}

// site is an error in the object that it names.
type site struct {
	*search
	state state
	fault report.Finding
	*subject
}

// remedies yields proposals from the cheapest for the user to the dearest: first what restores
// their intent, then what costs downtime, then what costs capacity, and last what undoes their change.
func (s *search) remedies(from state, fault report.Finding) iter.Seq[remedy] {
	return func(yield func(remedy) bool) {
		at := site{s, from, fault, s.subjectOf(from, fault.Object)}
		if at.subject == nil {
			return
		}
		for _, propose := range []func() []remedy{
			at.moveKeys, at.correctUnits, at.quoteStrings, at.useExistingClass, at.dropClashingDefaults,
			at.stopOldPodsFirst, at.conform, at.stateResources, at.shrinkForQuota, at.shrinkForNodes,
			at.shrinkClaims, at.fewerPods, at.fewerGPUs, at.tighten, at.keepRunningValues,
		} {
			for _, remedy := range propose() {
				if len(remedy.changes) > 0 && !s.repeats(from, remedy) && !yield(remedy) {
					return
				}
			}
		}
	}
}

// repeats reports whether a remedy would change nothing.
func (s *search) repeats(from state, r remedy) bool {
	return !slices.ContainsFunc(r.changes, func(c tree.Change) bool {
		now, _ := s.valueIn(from, c.Path)
		return !sameValue(now, c.Value)
	})
}

func (s *search) valueIn(at state, path tree.Path) (any, bool) {
	values := s.Tracer.Values
	for _, change := range changesOf(at.remedies) {
		values = change.Path.With(values, change.Value)
	}
	return path.Get(values)
}

func (at site) inStage(stages ...string) bool {
	return slices.Contains(stages, at.fault.Code.Stage())
}

// fields are the places that the error blames.
func (at site) fields() []trace.Field {
	fields := make([]trace.Field, len(at.fault.Fields))
	for i, field := range at.fault.Fields {
		fields[i] = at.field(tree.ParseField(field)...)
	}
	return fields
}

// sources are the values that lead to those places.
func (at site) sources() []trace.Link {
	var links []trace.Link
	for _, field := range at.fields() {
		links = append(links, at.Tracer.Sources(field)...)
	}
	return links
}
