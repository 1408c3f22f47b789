package fix

import (
	"iter"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// remedy is one proposal against one error.
type remedy struct {
	changes []tree.Change
	// restated are those of the changes that are not worth a word.
	restated []tree.Change
	// action words the changes, where "set X to Y" would miss their point. cost is what the user gives up.
	action, cost string
	// resized are the workloads whose resources change, which is a cost too.
	resized []resizing
	// kind is an index into kinds, and object what the remedy was proposed for.
	kind   int
	object cause.Ref
	// sweeping says that the remedy may make earlier ones needless.
	sweeping bool
	// restores says that it only brings back the running revision's values or the chart's.
	restores bool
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
	fault cause.Cause
	*subject
}

// kinds run from the cheapest for the user to the dearest: first what restores their intent, then
// what costs downtime, then what costs capacity, and last what undoes their change.
var kinds = []func(site) []remedy{
	site.moveKeys, site.restoreDropped, site.correctUnits, site.retype, site.respell, site.useExistingClass, site.dropClashingDefaults,
	site.stopOldPodsFirst, site.conform, site.stateResources, site.shrinkForQuota, site.shrinkForNodes,
	site.shrinkClaims, site.fitVolume, site.useOtherClass, site.fewerPods, site.makeRoom, site.fewerGPUs, site.tighten, site.keepRunningValues,
}

// remedies works out each kind only once the cheaper ones have failed, since that may take renders.
func (s *search) remedies(from state, fault cause.Cause) iter.Seq[remedy] {
	return func(yield func(remedy) bool) {
		for kind := 0; kind < len(kinds) && !s.ended(); kind++ {
			for _, remedy := range s.proposals(from, fault, kind) {
				if !yield(remedy) {
					return
				}
			}
		}
	}
}

func (s *search) proposals(from state, fault cause.Cause, kind int) []remedy {
	at := site{s, from, fault, s.subjectOf(from, fault.Object)}
	if at.subject == nil {
		return nil
	}
	remedies := slices.DeleteFunc(kinds[kind](at), func(r remedy) bool { return s.repeats(from, r) })
	for i := range remedies {
		remedies[i].kind, remedies[i].object = kind, fault.Object
	}
	return remedies
}

// clashes reports whether a remedy changes a value that one of the others does.
func clashes(r remedy, others []remedy) bool {
	return slices.ContainsFunc(changesOf(others), func(other tree.Change) bool {
		return slices.ContainsFunc(r.changes, func(c tree.Change) bool { return slices.Equal(c.Path, other.Path) })
	})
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
