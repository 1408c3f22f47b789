package fix

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
)

// subject is a rendered object as some remedies have left it.
type subject struct {
	rehearse.Object
	// index is its place among the objects that were traced.
	index int
	kinds workload.Registry
}

func (o *subject) is(ref cause.Ref) bool { return ref.Names(o.Unstructured) }

func (o *subject) kind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

func (o *subject) String() string { return o.GetKind() + " " + o.GetName() }

// subjectOf is nil for an object that the chart did not render at first, since nothing was traced in it.
func (s *search) subjectOf(in state, ref cause.Ref) *subject {
	first, now := trace.IndexOf(s.Objects, ref), trace.IndexOf(in.Objects, ref)
	if first < 0 || now < 0 {
		return nil
	}
	return &subject{in.Objects[now], first, s.Kinds}
}

func (s *search) subjects(in state) []*subject {
	var all []*subject
	for _, object := range in.Objects {
		if s.ended() {
			break
		}
		if found := s.subjectOf(in, cause.RefTo(object.Unstructured)); found != nil {
			all = append(all, found)
		}
	}
	return all
}

func (o *subject) field(steps ...any) trace.Field {
	return trace.Field{Object: o.index, Path: steps}
}

func (o *subject) get(field trace.Field) any {
	node, _ := field.Path.Get(o.UnstructuredContent())
	return node
}

// podSet is the one of a workload of Kubernetes' own. What an operator's counts and resources mean together is not known, so no remedy sets them.
func (o *subject) podSet() (set workload.PodSet, ok bool) {
	if kind := o.kinds.Of(o.Unstructured); kind != nil && !kind.Custom() {
		return kind.PodSets(o.Unstructured)[0], true
	}
	return set, false
}

// podSpecPath is nil for an object without a podSet.
func (o *subject) podSpecPath() tree.Path {
	if set, ok := o.podSet(); ok {
		return tree.ParseField(set.SpecPath())
	}
	return nil
}

// countPath is the field that says how many pods run at once, or nil.
func (o *subject) countPath() tree.Path {
	if set, _ := o.podSet(); set.CountPath != "" {
		return tree.ParseField(set.CountPath)
	}
	return nil
}

// pods is how many pods the object runs at once. A DaemonSet's are known only as far as they were placed.
func (o *subject) pods(in *Trial) float64 {
	if path := o.countPath(); path != nil {
		if count, ok := parseAmount(o.get(o.field(path...))); ok {
			return count
		}
	}
	return max(o.placed(in), 1)
}

func (o *subject) placed(in *Trial) float64 {
	count := 0
	for _, placement := range in.Placements {
		if o.is(placement.Workload) {
			count += placement.Pods
		}
	}
	return float64(count)
}

// containers are the fields of the object's init containers, then of the others.
func (o *subject) containers() []trace.Field {
	spec := o.podSpecPath()
	if spec == nil {
		return nil
	}
	var fields []trace.Field
	for _, key := range []string{"initContainers", "containers"} {
		list := o.field(spec...).Child(key)
		items, _ := o.get(list).([]any)
		for i := range items {
			fields = append(fields, list.Child(i))
		}
	}
	return fields
}

// claims are the specs of the claim that the object is, or of those that it makes for each pod.
func (o *subject) claims() []trace.Field {
	if o.kind() == volume.Claim {
		return []trace.Field{o.field("spec")}
	}
	list := o.field("spec", "volumeClaimTemplates")
	items, _ := o.get(list).([]any)
	fields := make([]trace.Field, len(items))
	for i := range items {
		fields[i] = list.Child(i, "spec")
	}
	return fields
}

// AdjustableFields are the fields of an object that remedies set, to be traced along with those that causes name.
func AdjustableFields(kinds workload.Registry, objects []rehearse.Object, index int) []trace.Field {
	o := &subject{objects[index], index, kinds}
	var fields []trace.Field
	for _, parent := range slices.Concat(o.containers(), o.claims()) {
		fields = append(fields, parent.Child("resources"))
	}
	if path := o.countPath(); path != nil {
		fields = append(fields, o.field(path...))
	}
	return fields
}
