// Package lint warns of values and templates that render, but not as they were meant to.
// Each check suspects cheaply, and confirms by rendering again with one thing changed.
package lint

import (
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/render/merges"
	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// maxShown bounds the values, places or fields that one finding lists.
const maxShown = 5

// Subject is a chart with values, and the render that Helm would make of them.
// Paths of files are relative to the chart's root.
type Subject struct {
	Namespace string
	// Values are the user's. Effective has the chart's defaults too, before any template changed them.
	Values, Effective map[string]any
	// Written holds, by path, the text of numbers and booleans that Helm would print otherwise.
	Written map[string]string
	// Incidental holds the paths that need no reader, and Blank those whose keys have nothing after them.
	Incidental, Blank map[string]bool

	// Defaults are the values of the chart and of every subchart, and Templates their templates by path.
	Defaults  func() map[string]any
	Templates func() map[string]string
	// Reads is what the templates could read, and ValuesAt the values that decide one line.
	Reads    func() *reads.Analysis
	ValuesAt func(report.Template) []values.Path

	// First is nil if the chart does not render. Only unread keys are looked for then.
	First          *Output
	Objects, Hooks []Object
	LookedUp       func(Query) bool

	// Render gives nil if the trial fails, or if there is no time left for it. The suspicion is then not reported.
	Render func(Trial) *Output
	// Parse gives the documents of a rendered file, with nil for one that does not parse.
	Parse func(file string) []map[string]any
}

// Trial is how a render differs from the first.
type Trial struct {
	// Values, if set, replace the user's.
	Values map[string]any
	// Correct names merges to make without their harm.
	Correct []merges.Suspicion
	// Seed, if set, makes it the next upgrade: with other random strings, and with Existing there to look up.
	Seed     int
	Existing map[Query]map[string]any
	// Cast is a text that int and the other casts turn into castMark.
	Cast string
}

// Output is one render's files, and what was seen of its templates as they ran.
type Output struct {
	Files       map[string]string
	Merges      []merges.Suspicion
	Conversions *Conversions
	Random      Random
}

// Object is one rendered object.
type Object struct {
	// File is its template, relative to the chart's root: templates/app.yaml, charts/db/templates/db.yaml.
	File string
	// Content is as in an unstructured.Unstructured, and is the caller's to change.
	Content map[string]any
	// Hook is set for hooks.
	Hook *release.Hook
}

// Query is the arguments of the template function lookup.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Result holds findings whose values have only a path and a label.
type Result struct {
	Findings []report.Finding
	// Moves are pairs of paths: an unread key, and where the chart would read it.
	Moves [][2]string
}

type linter struct{ Subject }

// Run makes every check.
func Run(subject Subject) *Result {
	l, result := &linter{subject}, &Result{}
	if l.First == nil {
		l.unreadKeys(result)
		return result
	}
	// A server refuses an upgrade on these, so other suspicions must not use up the trials first.
	random := l.randomWarnings()
	l.unreadKeys(result)
	result.Findings = slices.Concat(result.Findings, l.mergeWarnings(), l.numberWarnings(), l.quotedBooleans(),
		l.ignoredZeroes(), l.uncastAmounts(), l.misprints(), l.emptyValues(), random)
	return result
}
