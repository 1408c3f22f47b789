package fix

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/values"
)

// RenderFailure is a chart that does not render with the values that it was given.
type RenderFailure struct {
	Causes []cause.Cause
	// Values are the effective values, Given the user's, and Defaults the chart's own.
	Values, Given, Defaults map[string]any
	// Written holds, by path, the text of numbers that Helm reads otherwise: 1.10.
	Written   map[string]string
	Misplaced []Misplaced
	Dropped   []tree.Change
}

// CorrectValues proposes what the user must have meant for the values that the errors name. It invents no value,
// and tries nothing: with no objects yet, there is only one thing to propose.
func CorrectValues(ctx context.Context, r RenderFailure) (changes []tree.Change, description string) {
	var remedies []remedy
	for _, failure := range cause.Failures(r.Causes) {
		for _, value := range failure.Values() {
			if path, err := values.ParsePath(value.Path); err == nil && ctx.Err() == nil {
				remedies = append(remedies, slices.DeleteFunc(r.correct(failure, path), r.togglesSomething)...)
			}
		}
	}
	s := &search{ctx: ctx, Problem: Problem{Tracer: trace.New(ctx, trace.Chart{Values: r.Values})}}
	return changesOf(remedies), s.describe(state{Trial: &Trial{}, remedies: remedies})
}

func (r RenderFailure) correct(failure cause.Cause, path tree.Path) []remedy {
	related := func(other tree.Path) bool { return path.HasPrefix(other) || other.HasPrefix(path) }
	if i := slices.IndexFunc(r.Misplaced, func(key Misplaced) bool { return related(key.To) }); i >= 0 {
		return []remedy{move(r.Given, r.Misplaced[i])}
	}
	if slices.ContainsFunc(r.Dropped, func(c tree.Change) bool { return related(c.Path) }) {
		return []remedy{restoreValues(r.Dropped)}
	}
	if _, set := path.Get(r.Values); !set {
		return r.newDefaults()
	}
	given, _ := path.Get(r.Given)
	other, ok := retyped(given)
	if text, kept := r.Written[path.String()]; kept {
		other = text
	}
	if !ok || failure.Code() != "values/schema" && failure.Code() != "template/error" {
		return nil
	}
	return []remedy{{changes: []tree.Change{{Path: path, Value: other}}}}
}

// newDefaults are those of the chart's that --reuse-values leaves out.
func (r RenderFailure) newDefaults() []remedy {
	var missing []tree.Change
	for path, standard := range values.Settings(r.Defaults) {
		if _, set := path.Get(r.Values); !set && standard != nil {
			missing = append(missing, tree.Change{Path: path, Value: standard})
		}
	}
	if len(missing) == 0 || !hasCode(r.Causes, "values/old-defaults") {
		return nil
	}
	return []remedy{{changes: missing, restores: true, action: "give this chart's defaults for " + pathsOf(missing)}}
}

// togglesSomething is true of a remedy that could turn a part of the release off, or a privilege on. With no
// objects to compare, that is any which gives the user's 0 or boolean an effect that it did not have.
func (r RenderFailure) togglesSomething(proposed remedy) bool {
	return !proposed.restores && slices.ContainsFunc(proposed.changes, func(c tree.Change) bool {
		now, _ := c.Path.Get(r.Values)
		return c.Value == false || tree.Text(c.Value) == "0" || c.Value == true && now != "true"
	})
}
