package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/parallel"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
)

// later pairs each of the release's layouts with what a trial has made of it.
func (s *search) later(trial *Trial) (pairs [][2]parallel.Layout) {
	if len(s.layouts) == 0 {
		return nil
	}
	all := parallel.Read(s.Kinds, trial.Objects)
	for _, first := range s.layouts {
		if i := slices.IndexFunc(all, first.Same); i >= 0 {
			pairs = append(pairs, [2]parallel.Layout{first, all[i]})
		}
	}
	return pairs
}

// outOfStep are those whose degrees have not followed what the trial took from them.
func (s *search) outOfStep(trial *Trial) [][2]parallel.Layout {
	return slices.DeleteFunc(s.later(trial), func(pair [2]parallel.Layout) bool { return pair[0].Holds(pair[1]) })
}

// rewrite replaces digits in a value.
type rewrite struct {
	value    tree.Path
	offset   int
	from, to string
	// name is the flag that the digits belong to.
	name string
}

// followDegrees lowers the degrees that a trial has left behind. It reports false unless values reach every one.
func (s *search) followDegrees(pairs [][2]parallel.Layout) (remedy, bool) {
	var rewrites []rewrite
	for _, pair := range pairs {
		first, now := pair[0], pair[1]
		wanted, ok := first.Follow(now)
		if !ok {
			return remedy{}, false
		}
		for _, statement := range first.Statements {
			if statement.Degree == 0 || now.Degrees()[statement.Axis] == wanted[statement.Axis] {
				continue
			}
			r, ok := s.rewriteOf(first, statement, wanted[statement.Axis])
			if !ok {
				return remedy{}, false
			}
			rewrites = append(rewrites, r)
		}
	}
	return s.rewritten(rewrites), true
}

// rewriteOf finds the value that a degree comes from: the number itself, or a text that holds it.
func (s *search) rewriteOf(layout parallel.Layout, statement parallel.Statement, degree int) (rewrite, bool) {
	text, digits := tree.Text(s.Tracer.Get(statement.Field)), strconv.Itoa(statement.Degree)
	var candidates []rewrite
	for _, link := range s.Tracer.SourcesOfNumber(statement.Field, statement.Name, statement.Degree) {
		node, _ := link.Value.Get(s.Tracer.Values)
		value := tree.Text(node)
		if start := strings.Index(text, value); value == digits {
			candidates = append(candidates, rewrite{link.Value, 0, digits, strconv.Itoa(degree), statement.Name})
		} else if start >= 0 && start <= statement.Offset && statement.Offset+len(digits) <= start+len(value) {
			candidates = append(candidates, rewrite{link.Value, statement.Offset - start, digits, strconv.Itoa(degree), statement.Name})
		}
	}
	// A script is made from many values, and others may have the same number.
	for i, candidate := range candidates {
		if i == len(candidates)-1 || s.moves(candidate, layout, statement.Axis) {
			return candidate, true
		}
	}
	return rewrite{}, false
}

func (s *search) moves(r rewrite, layout parallel.Layout, axis parallel.Axis) bool {
	objects, err := s.Tracer.Render(tree.Layer(s.Tracer.Values, s.rewritten([]rewrite{r}).changes))
	return err == nil && slices.ContainsFunc(parallel.Read(s.Kinds, objects), func(now parallel.Layout) bool {
		return now.Same(layout) && now.Degrees()[axis] != layout.Degrees()[axis]
	})
}

func (s *search) rewritten(rewrites []rewrite) remedy {
	// From the end of each text, so that the other offsets hold.
	slices.SortStableFunc(rewrites, func(a, b rewrite) int {
		return cmp.Or(cmp.Compare(a.value.String(), b.value.String()), b.offset-a.offset)
	})
	rewrites = slices.CompactFunc(rewrites, func(a, b rewrite) bool { return a.offset == b.offset && slices.Equal(a.value, b.value) })
	e, values := &edit{}, s.Tracer.Values
	var actions []string
	for _, r := range rewrites {
		old, _ := r.value.Get(values)
		text := tree.Text(old)
		var value any = text[:r.offset] + r.to + text[r.offset+len(r.from):]
		if _, isText := old.(string); !isText {
			value, _ = parseAmount(value)
		}
		values = r.value.With(values, value)
		e.add(r.value, value)
		if text == r.from {
			actions = append(actions, fmt.Sprintf("lower %s to %s", r.value, r.to))
		} else {
			actions = append(actions, fmt.Sprintf("lower %s to %s in %s", r.name, r.to, r.value))
		}
	}
	return remedy{changes: e.changes, action: strings.Join(actions, ", ")}
}

// groupCosts words each group that a trial has made smaller. It judges the rendered objects, so it holds whichever remedy did that.
func (s *search) groupCosts(end state) (costs []string) {
	told := map[int]bool{}
	tell := func(object int, was, is float64) {
		if is < was && !told[object] {
			told[object] = true
			name := newSubject(s.Kinds, s.Objects[object], object)
			costs = append(costs, fmt.Sprintf("%s runs its model or job on %s in place of %.0f", name, report.Count(int(is), "pod"), was))
		}
	}
	for _, pair := range s.later(end.Trial) {
		tell(pair[0].Object, float64(pair[0].Pods(pair[0])), float64(pair[0].Pods(pair[1])))
	}
	for _, o := range s.subjects(end) {
		if set, _ := o.podSet(); set.GroupPath != "" {
			size := trace.Field{Object: o.index, Path: tree.ParseField(set.GroupPath)}
			was, _ := parseAmount(s.Tracer.Get(size))
			is, _ := parseAmount(o.get(size))
			tell(o.index, was, max(is, 1))
		}
	}
	return costs
}

// withDegrees adds to some remedies the change of degrees that goes with them.
func (in state) withDegrees(remedies []remedy, object cause.Ref) []remedy {
	if len(in.degrees.changes) == 0 {
		return remedies
	}
	degrees := in.degrees
	degrees.object = object
	return append(slices.Clip(remedies), degrees)
}
