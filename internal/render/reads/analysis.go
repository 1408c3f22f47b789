package reads

import (
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/berth-sh/berth/internal/values"
)

// Chart is a chart or subchart.
type Chart struct {
	// Mount is where its values sit, and Conditions are the paths below it that switch subcharts.
	Mount      []string
	Conditions [][]string
	// Templates holds each file's text by its name in findings.
	Templates map[string]string
	// Expandable is its other text that tpl might be given: files and default values.
	Expandable []string
}

// Analysis is what a set of charts could read.
type Analysis struct {
	mounts  [][]string
	walkers []*walker
}

// Analyze walks every template of the charts.
func Analyze(charts []Chart) *Analysis {
	w := newWalker(map[string][]*parse.Tree{})
	a := &Analysis{walkers: []*walker{w}}
	for _, c := range charts {
		a.mounts = append(a.mounts, c.Mount)
	}
	scopes, files := w.scopes(a.mounts), w.define(charts)
	for i, c := range charts {
		for _, condition := range c.Conditions {
			w.reach(slices.Concat(c.Mount, condition))
		}
		for _, name := range slices.Sorted(maps.Keys(c.Templates)) {
			if tree := files[c.Templates[name]]; tree != nil && !strings.HasPrefix(path.Base(name), "_") {
				w.run(tree, scopes[i])
			}
		}
	}
	for i, c := range charts {
		if w.expands {
			w.expand(c.Expandable, scopes[i:i+1])
		}
	}
	if w.computedNames {
		w.runUncalled(w.union(scopes...))
	}
	return a
}

func newWalker(defined map[string][]*parse.Tree) *walker {
	return &walker{
		defined: defined, root: &key{}, shapes: map[string]*shape{},
		walked: map[visit]bool{}, running: map[*parse.Tree]bool{}, uses: map[place][]use{},
	}
}

func parseTemplate(name, text string) map[string]*parse.Tree {
	trees := map[string]*parse.Tree{}
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return nil // It reads nothing, and Helm reports it if it matters.
	}
	return trees
}

// define parses each text once, however many subcharts bring a copy, and gives the trees of the files by text.
func (w *walker) define(charts []Chart) map[string]*parse.Tree {
	files := map[string]*parse.Tree{}
	for _, c := range slices.Backward(charts) {
		for _, file := range slices.Sorted(maps.Keys(c.Templates)) {
			text := c.Templates[file]
			if _, done := files[text]; done {
				continue
			}
			trees := parseTemplate(file, text)
			files[text] = trees[file]
			delete(trees, file)
			for name, tree := range trees {
				w.defined[name] = append(w.defined[name], tree)
			}
		}
	}
	return files
}

func (w *walker) reach(names []string) *key {
	k := w.root
	for _, name := range names {
		k = w.child(k, name)
	}
	return k
}

// scopes gives each chart's "$". Children come before their parents.
func (w *walker) scopes(mounts [][]string) []*shape {
	scopes := make([]*shape, len(mounts))
	for i, mount := range mounts {
		own := w.reach(mount)
		own.scope = true
		w.child(own, "global").whole = true
		subcharts := map[string]*shape{}
		for j, other := range mounts[:i] {
			if len(other) == len(mount)+1 && slices.Equal(other[:len(mount)], mount) {
				subcharts[other[len(mount)]] = scopes[j]
			}
		}
		scopes[i] = w.shaped(shape{fields: map[string]*shape{
			"Values":    w.shaped(shape{keys: []*key{own}}),
			"Subcharts": w.shaped(shape{fields: subcharts}),
		}})
	}
	return scopes
}

func (w *walker) expand(texts []string, scopes []*shape) {
	for _, text := range texts {
		for _, tree := range parseTemplate("", text) {
			for _, scope := range scopes {
				w.run(tree, scope)
			}
		}
	}
}

// runUncalled walks the templates that only a computed name can reach.
func (w *walker) runUncalled(scope *shape) {
	called := map[*parse.Tree]bool{}
	for v := range w.walked {
		called[v.tree] = true
	}
	for _, name := range slices.Sorted(maps.Keys(w.defined)) {
		for _, tree := range w.defined[name] {
			if !called[tree] {
				w.run(tree, scope)
			}
		}
	}
}

// Expanding adds what the user's own strings read, if the charts use tpl. It leaves a as it is.
func (a *Analysis) Expanding(texts []string) *Analysis {
	if !a.walkers[0].expands || len(texts) == 0 {
		return a
	}
	w := newWalker(a.walkers[0].defined)
	w.expand(texts, w.scopes(a.mounts))
	return &Analysis{mounts: a.mounts, walkers: append(slices.Clip(a.walkers), w)}
}

// Expandable lists the strings in the values that hold a template action.
func Expandable(tree map[string]any) []string {
	var texts []string
	for path, value := range values.Leaves(tree) {
		for _, candidate := range append(path.Child(), value) {
			if text, ok := candidate.(string); ok && strings.Contains(text, "{{") {
				texts = append(texts, text)
			}
		}
	}
	return texts
}
