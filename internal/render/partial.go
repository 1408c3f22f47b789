package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// blame is how far partial values are at fault for a violation of the schema.
type blame int

const (
	// blameless is a violation in what they leave to a later layer.
	blameless blame = iota
	// doubtful is one that a later layer could mend by setting other values.
	doubtful
	// certain is one that stays until the value itself is changed.
	certain
)

// partial judges values over which another layer is still to come, for the chart at mount.
type partial struct {
	given, defaults, own map[string]any
	mount                values.Path
}

// partialOutcome holds the values to the schema alone: the templates may rightly refuse to render without the rest.
func (t *task) partialOutcome(p *pass) *outcome {
	judge := func(invalid *jsonschema.ValidationError, own map[string]any, mount []string) []report.Finding {
		return partial{t.Values, t.defaults(), own, pathOf(mount)}.findings(invalid)
	}
	return &outcome{Values: t.effective, Findings: t.schemas.check(p.chart, t.effective, nil, judge)}
}

func (p partial) findings(invalid *jsonschema.ValidationError) (findings []report.Finding) {
	blames := map[*jsonschema.ValidationError]blame{}
	p.assess(invalid, certain, blames)
	for _, level := range []blame{certain, doubtful} {
		for _, e := range distinct(slices.DeleteFunc(causes(invalid), func(e *jsonschema.ValidationError) bool { return blames[e] != level })) {
			finding := violation(e, p.place(e))
			if level == doubtful {
				finding.Severity = report.Warning
				finding.Notes = append(finding.Notes, "the values of a deployment could still make it fit")
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// assess records the blame for a violation and for each below it, up to most.
func (p partial) assess(e *jsonschema.ValidationError, most blame, blames map[*jsonschema.ValidationError]blame) blame {
	if isConditional(e.SchemaURL) {
		most = min(most, doubtful)
	}
	below := make([]blame, len(e.Causes))
	for i, cause := range e.Causes {
		below[i] = p.assess(cause, most, blames)
	}
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		blames[e] = slices.Max(append(below, blameless))
	case *kind.AnyOf, *kind.OneOf:
		if blames[e] = min(most, p.ofValue(e)); len(below) > 0 {
			blames[e] = slices.Min(below)
		}
	default:
		blames[e] = min(most, p.ofValue(e))
	}
	return blames[e]
}

var (
	conditional  = regexp.MustCompile(`/(then|else|dependentSchemas|dependencies)(/|$)`)
	propertyName = regexp.MustCompile(`/properties/[^/]*`)
)

// isConditional is true of a part of a schema that applies only with certain other values.
func isConditional(location string) bool {
	_, pointer, _ := strings.Cut(location, "#")
	return conditional.MatchString(propertyName.ReplaceAllString(pointer, ""))
}

func (p partial) place(e *jsonschema.ValidationError) values.Path {
	return p.mount.Child(locate(e.InstanceLocation, p.own)...)
}

func (p partial) ofValue(e *jsonschema.ValidationError) blame {
	at := p.place(e)
	value, set := p.sets(at)
	_, isMap := value.(map[string]any)
	list, isList := value.([]any)
	switch k := e.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		if slices.ContainsFunc(children(at, k.Properties), func(key values.Path) bool { value, set := p.sets(key); return set && value != nil }) {
			return certain
		}
		return blameless
	case *kind.Type:
		isMap = false // No further key makes a map anything else.
	case *kind.FalseSchema:
		// It may stand for unevaluatedProperties, which depends on the branches that the other values pick.
		if set {
			return doubtful
		}
	}
	switch {
	case !set:
		return blameless
	case isMap && !inList(at):
		return blameless // Maps are merged, so a later layer can add what is missing.
	case value == nil, value == "", isList && len(list) == 0:
		return doubtful // A blank is there to be filled in.
	}
	return certain
}

// sets is false of a value that only repeats the chart's default, and of the namespace, which a server sets itself.
func (p partial) sets(at values.Path) (value any, set bool) {
	value, set = at.Get(p.given)
	standard, declared := at.Get(p.defaults)
	return value, set && len(at) > 0 && (!declared || !values.Equal(value, standard) && at.String() != "namespace")
}

// inList is true of a part of a list, which a later layer can only replace whole.
func inList(at values.Path) bool {
	return slices.ContainsFunc(at, func(step any) bool { _, isIndex := step.(int); return isIndex })
}
