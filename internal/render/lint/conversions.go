package lint

import (
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// keptFalse and keptZero act as false and 0 do, and let default tell one value of the user's from all others.
type (
	keptFalse bool
	keptZero  float64
)

// castMark is what a trial's cast makes of the text in question.
const castMark = 7919

// Conversions watches the functions that silently put something else in the place of a value.
type Conversions struct {
	// defaulted says that default replaced a false or a 0, and kept that it met a marked one.
	defaulted, kept bool
	// uncast holds the texts that a cast turned into 0. marked is the one that a trial follows.
	uncast map[string]bool
	marked string
}

// WatchConversions is for one render, of a trial or else of the zero Trial.
func WatchConversions(trial Trial) *Conversions { return &Conversions{marked: trial.Cast} }

// Functions gives replacements for the standard template functions that it watches.
func (c *Conversions) Functions(standard template.FuncMap) template.FuncMap {
	choose, empty := standard["default"].(func(any, ...any) any), standard["empty"].(func(any) bool)
	return template.FuncMap{
		"default": func(fallback any, given ...any) any {
			if len(given) > 0 && !empty(fallback) {
				if given[0] == keptFalse(false) || given[0] == keptZero(0) {
					c.kept = true
					return given[0]
				}
				c.defaulted = c.defaulted || isZero(given[0])
			}
			return choose(fallback, given...)
		},
		"int":     watchCast(c, standard["int"].(func(any) int)),
		"int64":   watchCast(c, standard["int64"].(func(any) int64)),
		"float64": watchCast(c, standard["float64"].(func(any) float64)),
		"atoi":    watchCast(c, standard["atoi"].(func(string) int)),
	}
}

func isZero(value any) bool { return value == false || value == 0.0 || value == int64(0) }

func watchCast[From any, To int | int64 | float64](c *Conversions, cast func(From) To) func(From) To {
	return func(value From) To {
		number := cast(value)
		// An amount that is not nothing: 16Gi, 30s.
		if text, _ := any(value).(string); number == 0 && text != "" && '1' <= text[0] && text[0] <= '9' {
			if text == c.marked {
				return castMark
			}
			if c.uncast == nil {
				c.uncast = map[string]bool{}
			}
			c.uncast[text] = true
		}
		return number
	}
}

// ignoredZeroes reports a false or 0 of the user's that default takes for unset.
func (l *linter) ignoredZeroes() []report.Finding {
	if !l.First.Conversions.defaulted {
		return nil
	}
	var suspects []values.Path
	for path, value := range values.Leaves(l.Values) {
		if isZero(value) && !restates(path, l.Values, l.Defaults()) {
			suspects = append(suspects, path)
		}
	}
	return l.confirmIgnored(suspects)
}

func (l *linter) confirmIgnored(paths []values.Path) []report.Finding {
	if len(paths) == 0 {
		return nil
	}
	marked := l.Values
	for _, path := range paths {
		if value, _ := path.Get(l.Values); value == false {
			marked = path.With(marked, keptFalse(false))
		} else {
			marked = path.With(marked, keptZero(0))
		}
	}
	trial := l.Render(Trial{Values: marked})
	changes := l.changes(l.First, trial)
	if len(changes) == 0 || !trial.Conversions.kept {
		return nil
	} else if len(paths) > 1 {
		return slices.Concat(l.confirmIgnored(paths[:len(paths)/2]), l.confirmIgnored(paths[len(paths)/2:]))
	}
	value, _ := paths[0].Get(l.Values)
	finding := changes[0].warning("values/zero-ignored", paths[0], "this counts as unset")
	finding.Message = fmt.Sprintf("%s passes %s through default, which takes %v for unset", finding.Template.File, paths[0], value)
	finding.Notes = describeChanges("with it kept, this would differ", changes)
	finding.Help = fmt.Sprintf("have the chart ask hasKey in place of default; where it only prints the value, \"%v\" in quotes gets through", value)
	return []report.Finding{finding}
}

// uncastAmounts reports an amount with a unit that the chart casts to a number, and so prints as 0.
func (l *linter) uncastAmounts() []report.Finding {
	var findings []report.Finding
	for path, value := range values.Leaves(l.Values) {
		text, _ := value.(string)
		if !l.First.Conversions.uncast[text] {
			continue
		}
		changes := l.changesBy(Trial{Cast: text})
		i := slices.IndexFunc(changes, func(c change) bool { return strings.Contains(fmt.Sprint(c.after), fmt.Sprint(castMark)) })
		if i < 0 {
			continue
		}
		finding := changes[i].warning("values/not-a-number", path, "becomes 0")
		finding.Message = fmt.Sprintf("the chart takes %s for a plain number, so %s gets 0", path, finding.Object)
		finding.Help = "write a whole number with no unit"
		if meant, known := apiserver.Meant(changes[i].field.Key(), text); known {
			finding.Help += ": " + meant
		}
		findings = append(findings, finding)
	}
	return findings
}
