// Package trace finds out which values lead to a field of a rendered object. It knows nothing of what
// keys are called: it renders the chart again with marked values, and looks where the markers come out.
package trace

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
)

// renderBudget bounds the renders of one Tracer. What is not traced by then stays untraced.
const renderBudget = 32

// Render renders the chart with one more layer on top of its values.
type Render func(layer map[string]any) ([]rehearse.Object, error)

// Field is a place in one of the rendered objects. It need not exist.
type Field struct {
	// Object is an index into the objects given to New.
	Object int
	Path   tree.Path
}

// IndexOf finds an object, for Field.Object, or returns -1. One that states the namespace goes before one that states none.
func IndexOf(objects []rehearse.Object, ref cause.Ref) int {
	index := -1
	for i, object := range objects {
		if object.GetName() != ref.Name || !ref.Names(object.Unstructured) {
			continue
		}
		if object.GetNamespace() == ref.Namespace {
			return i
		}
		if index < 0 {
			index = i
		}
	}
	return index
}

// Child is a field further down.
func (f Field) Child(steps ...any) Field { return Field{f.Object, f.Path.Child(steps...)} }

func (f Field) within(ancestor Field) bool {
	return f.Object == ancestor.Object && f.Path.HasPrefix(ancestor.Path)
}

// Flow is how a value reaches a field.
type Flow int

const (
	// Copied means that the field is the value.
	Copied Flow = iota
	// Computed means that the field changes when the value does.
	Computed
	// Selected means that the field would be another without the value, as with the name of a preset.
	Selected
	// PassedThrough means that whatever is put into the value, a map or nothing yet, comes out in the field.
	PassedThrough
	// ReplacesContent is PassedThrough, where what the field held before gives way.
	ReplacesContent
)

// Link is the evidence that a value reaches a field.
type Link struct {
	Value tree.Path
	Field Field
	Flow  Flow
}

// Chart is a chart as it was rendered.
type Chart struct {
	Render Render
	// Values are the effective values, and Objects what they render to.
	Values  map[string]any
	Objects []rehearse.Object
	// ResetToDefaults would put each of the user's values back to the chart's default.
	ResetToDefaults []tree.Change
	// Undeclared are paths that templates mention and Values lacks.
	Undeclared func() []tree.Path
}

// Tracer remembers what its renders showed. It is not safe for concurrent use.
type Tracer struct {
	Chart
	ctx     context.Context
	links   []Link
	renders int
	probes  []*probe
	// defaultsProbe is the probe that takes the user's values back.
	defaultsProbe *probe
	// marked and probedForPassThrough hold the paths of the values that were replaced by a marker, or had one inserted.
	marked, probedForPassThrough map[string]bool
	// flips holds the renders with groups of switches turned, by the first and the last of each.
	flips map[[2]string][]rehearse.Object
	// numbers holds the answers of SourcesOfNumber.
	numbers map[string][]Link
}

// New makes a Tracer. It renders nothing until asked, and learns nothing more once the context has ended.
func New(ctx context.Context, chart Chart) *Tracer {
	return &Tracer{
		Chart: chart, ctx: ctx, marked: map[string]bool{}, probedForPassThrough: map[string]bool{},
		flips: map[[2]string][]rehearse.Object{}, numbers: map[string][]Link{}, defaultsProbe: &probe{changes: chart.ResetToDefaults},
	}
}

// Prepare looks for copies of values in all the fields at once, which as a rule takes one render.
func (t *Tracer) Prepare(fields ...Field) {
	leaves := t.untraced(fields)
	texts := make([]string, len(leaves))
	for i, leaf := range leaves {
		texts[i] = tree.Text(t.Get(leaf))
	}
	t.probeScalars(leaves, func(value any) bool {
		text := tree.Text(value)
		return slices.ContainsFunc(texts, func(field string) bool { return couldComeFrom(field, text) })
	})
}

// Sources are the links to the scalars at or below field.
func (t *Tracer) Sources(field Field) []Link {
	t.Prepare(field)
	if len(t.linksInto(field)) == 0 {
		numbers := slices.DeleteFunc(t.untraced([]Field{field}), func(leaf Field) bool { return !isAmount(t.Get(leaf)) })
		t.probeScalars(numbers, isAmount)
	}
	if len(t.linksInto(field)) == 0 && len(t.ResetToDefaults) > 0 {
		t.readProbe(t.defaultsProbe, []Field{field}, true)
	}
	return t.linksInto(field)
}

// KnownSources is Sources, as far as earlier renders tell.
func (t *Tracer) KnownSources(field Field) []Link {
	for _, earlier := range t.probes {
		t.readProbe(earlier, []Field{field}, false)
	}
	return t.linksInto(field)
}

// Influencing tries each of the values, whatever it holds, and returns those that change one of the fields.
// It errs towards too many: a value that could not be tried is among them.
func (t *Tracer) Influencing(values []tree.Path, fields ...Field) (found []tree.Path) {
	influence := func(group []tree.Path) bool {
		out := t.render(t.markers(group))
		return out == nil || slices.ContainsFunc(fields, func(f Field) bool { return out.differs(f, t.Get(f)) })
	}
	bisect(values, func(group []tree.Path) (split bool) {
		if t.budgetSpent() || len(group) == 1 && influence(group) {
			found = append(found, group...)
			return false
		}
		return len(group) > 1 && influence(group)
	})
	return found
}

// Get is what the field holds, or nil.
func (t *Tracer) Get(field Field) any {
	node, _ := field.Path.Get(t.Objects[field.Object].Object)
	return node
}

func (t *Tracer) linksInto(field Field) []Link {
	var links []Link
	for _, link := range t.links {
		if link.Flow < PassedThrough && link.Field.within(field) {
			links = append(links, link)
		}
	}
	return links
}

// untraced lists the scalars in fields for which no source is known.
func (t *Tracer) untraced(fields []Field) []Field {
	var leaves []Field
	for _, field := range fields {
		for path := range tree.Scalars(t.Get(field), field.Path) {
			if t.ctx.Err() != nil {
				return nil
			}
			if leaf := (Field{field.Object, path}); len(t.linksInto(leaf)) == 0 {
				leaves = append(leaves, leaf)
			}
		}
	}
	return leaves
}

// couldComeFrom reports whether a field's text could have been made from a value's.
func couldComeFrom(field, value string) bool {
	if a, err := strconv.ParseFloat(field, 64); err == nil {
		b, err := strconv.ParseFloat(value, 64)
		return err == nil && a == b
	}
	if isAmount(field) {
		return value == field || value == amount.FindStringSubmatch(field)[1]
	}
	return value != "" && strings.Contains(field, value)
}
