// Package parallel reads the degrees of parallelism that containers state, such as --tensor-parallel-size,
// and holds them against the accelerators and pods that their workloads ask for.
package parallel

import (
	"cmp"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/workload"
)

// Layout is how one container divides its work.
type Layout struct {
	// Object is an index into the objects that were read.
	Object              int
	Template, Container string
	Statements          []Statement

	ref cause.Ref
	// supplies holds what there is in each scope, and scope is the one that the degrees are about.
	supplies [scopes]supply
	scope    scope
	// open says that the degrees may be about more than the workload holds, and shared that others may use what they leave.
	open, shared bool
	// severalCores says that a degree need not count whole accelerators.
	severalCores bool
}

// scope is the pods that run one model or job between them.
type scope int

const (
	container scope = iota
	// group is one of the copies that a workload's count asks for.
	group
	whole
	scopes
)

type supply struct {
	pods, accelerators int
	// fields are where the workload asks for them.
	fields []string
}

// Degrees has a degree for each axis: 1 where none is stated, and 0 where it is not known.
type Degrees [axes]int

// Same reports whether two layouts are those of one container, in different renders.
func (l Layout) Same(other Layout) bool {
	return l.ref == other.ref && l.Template == other.Template && l.Container == other.Container
}

// Degrees takes an axis that is stated in two ways as not known.
func (l Layout) Degrees() (degrees Degrees) {
	for axis := range axes {
		if stated := l.stated(axis); len(stated) == 0 {
			degrees[axis] = 1
		} else if len(stated) == 1 {
			degrees[axis] = stated[0]
		}
	}
	return degrees
}

// stated are the different degrees of an axis.
func (l Layout) stated(axis Axis) (degrees []int) {
	for _, s := range l.Statements {
		if s.Axis == axis && !slices.Contains(degrees, s.Degree) {
			degrees = append(degrees, s.Degree)
		}
	}
	return degrees
}

func (l Layout) states(some ...Axis) bool {
	return slices.ContainsFunc(l.Statements, func(s Statement) bool { return slices.Contains(some, s.Axis) })
}

// shards is the number of accelerators that the degrees divide a model between.
func (d Degrees) shards() int { return d[Tensor] * d[Pipeline] * d[Data] }

// Mismatches are warnings for the layouts whose degrees are not what their workloads ask for, one for each workload.
func Mismatches(kinds workload.Registry, objects []rehearse.Object, namespace string) (causes []cause.Cause) {
	for _, l := range Read(kinds, objects) {
		l.ref.Namespace = cmp.Or(l.ref.Namespace, namespace)
		rule, given, involved := l.mismatch()
		if involved == nil || slices.ContainsFunc(causes, func(c cause.Cause) bool { return c.Object == l.ref }) {
			continue
		}
		c := cause.Cause{Effect: cause.Degrades, Object: l.ref, Container: l.Container}
		for _, s := range l.Statements {
			if slices.Contains(involved, s.Axis) {
				in := cause.RefTo(objects[s.Field.Object].Unstructured)
				rule.Stated = append(rule.Stated, cause.Degree{Name: s.Name, Value: s.Degree, In: in, Field: s.Field.Path})
			}
		}
		c.Rule, c.Fields = rule, given.fields
		causes = append(causes, c)
	}
	return causes
}

// mismatch involves no axis if all is well, or cannot be told.
func (l Layout) mismatch() (rule cause.ParallelismMismatch, in supply, involved []Axis) {
	d, own, all := l.Degrees(), l.supplies[container], l.supplies[l.scope]
	if l.severalCores {
		return rule, in, nil
	}
	if l.states(Processes) && d[Processes] > 0 && own.accelerators > 0 {
		if d[Processes] > own.accelerators || d[Processes] < own.accelerators && !l.shared && d.shards() == 1 {
			return cause.ParallelismMismatch{Wanted: d[Processes], Given: own.accelerators, Pods: 1}, own, []Axis{Processes}
		}
	}
	if l.open {
		return rule, in, nil
	}
	if d[Nodes] > 1 && !slices.ContainsFunc(l.supplies[:], func(s supply) bool { return s.pods == d[Nodes] }) {
		return cause.ParallelismMismatch{OfPods: true, Wanted: d[Nodes], Given: all.pods}, all, []Axis{Nodes}
	}
	// A launcher's further processes hold further copies of the model.
	idle := d.shards() < all.accelerators && l.states(Tensor) && !l.states(Processes) && !l.shared && l.scope != whole
	if l.states(Tensor, Pipeline, Data) && d.shards() > 0 && (d.shards() > all.accelerators || idle) {
		return cause.ParallelismMismatch{Wanted: d.shards(), Given: all.accelerators, Pods: all.pods}, all, []Axis{Tensor, Pipeline, Data}
	}
	return rule, in, nil
}
