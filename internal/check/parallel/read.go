package parallel

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/workload"
)

// severalCores matches the accelerators of which one serves several shards.
var severalCores = regexp.MustCompile(`\[(aws\.amazon\.com/neuron(device)?|google\.com/tpu)\]$`)

// release is the rendered objects, which may be invalid in any way.
type release []rehearse.Object

// Read finds the containers that state a degree, in the workloads that ask for accelerators.
func Read(kinds workload.Registry, objects []rehearse.Object) (layouts []Layout) {
	for i, object := range objects {
		if sets := kinds.PodSets(object.Unstructured); len(sets) > 0 {
			layouts = append(layouts, release(objects).layouts(i, sets)...)
		}
	}
	// One job may be spread over several workloads, which then all state its number of nodes.
	for i, l := range layouts {
		layouts[i].open = l.open || l.Degrees()[Nodes] > l.supplies[whole].pods && slices.ContainsFunc(layouts, func(other Layout) bool {
			return other.Object != l.Object && other.Degrees()[Nodes] == l.Degrees()[Nodes]
		})
	}
	return layouts
}

func (r release) layouts(object int, sets []workload.PodSet) (layouts []Layout) {
	all := r.supplyOf(object, sets)
	if all.accelerators == 0 {
		return nil
	}
	for _, set := range sets {
		pod := trace.Field{Object: object, Path: tree.ParseField(set.SpecPath())}
		for i, stated := range tree.Containers(set, r[object].Object) {
			field, resources := trace.Field{Object: object, Path: stated.Path}, trace.Field{Object: object, Path: stated.Resources}
			words := r.wordsOfContainer(pod, field)
			if i == 0 {
				words = append(words, r.wordsBeside(object, set, sets)...)
			}
			l := Layout{Object: object, Template: set.TemplatePath, Container: r.text(field.Child("name")), Statements: statementsIn(words)}
			if l.ref = cause.RefTo(r[object].Unstructured); len(l.Statements) == 0 || set.Count == 0 && set.CountPath != "" || slices.ContainsFunc(layouts, l.Same) {
				continue
			}
			l.supplies = [scopes]supply{container: r.supplyOfContainer(pod, resources), group: r.oneCopy(object, sets, all), whole: all}
			// A claim may be for network cards too, and an autoscaler adds pods as the degrees need them.
			l.shared = r.get(resources.Child("claims")) != nil
			l.open = r.text(trace.Field{Object: object, Path: tree.Path{"spec", "enableInTreeAutoscaling"}}) == "true"
			l.severalCores = slices.ContainsFunc(all.fields, severalCores.MatchString)
			l.choose(words, len(sets) > 1 || set.GroupPath != "", r.copies(object, sets) > 0)
			layouts = append(layouts, l)
		}
	}
	return layouts
}

// choose settles which pods the degrees are about. Grouped says that the workload is made for pods that work together.
func (l *Layout) choose(words []word, grouped, copied bool) {
	l.open = l.open || slices.ContainsFunc(words, func(w word) bool {
		return slices.Contains(reachesOut, w.name()) || !grouped && w.text == "ray"
	})
	l.open = l.open || slices.ContainsFunc(l.Statements, func(s Statement) bool { return s.minimum })
	d := l.Degrees()
	switch alone := d[Nodes] == 1 && d.shards() > 0 && d.shards() <= l.supplies[container].accelerators; {
	case d[Nodes] > 1 && d[Nodes] == l.supplies[whole].pods && d[Nodes] != l.supplies[group].pods:
		l.scope = whole
	case grouped && copied && (d[Nodes] != 1 || !l.states(Nodes)):
		l.scope = group
	case alone:
		l.scope = container
	case grouped || l.open || d[Nodes] != 1:
		l.scope = whole
	case l.supplies[container].accelerators == 0:
		l.scope = group
	}
}

func (r release) get(field trace.Field) any {
	node, _ := field.Path.Get(r[field.Object].Object)
	return node
}

func (r release) text(field trace.Field) string { return tree.Text(r.get(field)) }

func (r release) number(field trace.Field, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(r.text(field), strconv.Itoa(otherwise)))
	if err != nil || n < 0 || n > 1<<20 {
		return 0
	}
	return n
}

func (r release) items(list trace.Field) (fields []trace.Field) {
	items, _ := r.get(list).([]any)
	for i := range items {
		fields = append(fields, list.Child(i))
	}
	return fields
}

// named finds the object of the release whose name a field holds.
func (r release) named(kind string, name trace.Field) (trace.Field, bool) {
	wanted := r.text(name)
	if wanted == "" {
		return trace.Field{}, false
	}
	i := slices.IndexFunc(r, func(o rehearse.Object) bool { return o.GetKind() == kind && o.GetName() == wanted })
	return trace.Field{Object: i}, i >= 0
}
