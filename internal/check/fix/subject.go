package fix

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/lws"
)

// subject is a rendered object as some remedies have left it, with the pod set that they are about.
type subject struct {
	rehearse.Object
	// index is its place among the objects that were traced.
	index int
	// model is nil unless it is a workload. chosen is an index into sets.
	model  *workload.Kind
	sets   []workload.PodSet
	chosen int
}

func newSubject(kinds workload.Registry, object rehearse.Object, index int) *subject {
	return &subject{Object: object, index: index, model: kinds.Of(object.Unstructured), sets: kinds.PodSets(object.Unstructured)}
}

// perSet has the object once for each of its pod sets, or once if it has none.
func (o *subject) perSet() []*subject {
	all := make([]*subject, max(len(o.sets), 1))
	for i := range all {
		all[i] = new(*o)
		all[i].chosen = i
	}
	return all
}

// blamedBy are the pod sets whose templates a failure names, or else whose counts, or else all.
func (o *subject) blamedBy(failure cause.Cause) []*subject {
	for _, names := range []func(workload.PodSet, string) bool{
		func(set workload.PodSet, field string) bool { return strings.HasPrefix(field, set.TemplatePath+".") },
		func(set workload.PodSet, field string) bool { return field == set.CountPath },
	} {
		blamed := slices.DeleteFunc(o.perSet(), func(other *subject) bool {
			set, _ := other.podSet()
			return !slices.ContainsFunc(failure.Fields, func(field string) bool { return names(set, field) })
		})
		if len(blamed) > 0 {
			return blamed
		}
	}
	return o.perSet()
}

func (o *subject) same(other *subject) bool {
	return o.index == other.index && o.chosen == other.chosen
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
	return newSubject(s.Kinds, in.Objects[now], first)
}

func (s *search) subjects(in state) []*subject {
	var all []*subject
	for _, object := range in.Objects {
		if s.ended() {
			break
		}
		if found := s.subjectOf(in, cause.RefTo(object.Unstructured)); found != nil {
			all = append(all, found.perSet()...)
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

func (o *subject) podSet() (set workload.PodSet, ok bool) {
	if len(o.sets) == 0 {
		return set, false
	}
	return o.sets[o.chosen], true
}

// account is the ServiceAccount of the pods, or "" for an object that has none.
func (o *subject) account() string {
	if spec := o.podSpecPath(); spec != nil {
		return cmp.Or(tree.Text(o.get(o.field(spec...).Child("serviceAccountName"))), "default")
	}
	return ""
}

// podSpecPath is nil for an object that holds no pod spec.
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

// count is what countPath holds. It may count groups of pods.
func (o *subject) count() (float64, bool) {
	if path := o.countPath(); path != nil {
		return parseAmount(o.get(o.field(path...)))
	}
	return 0, false
}

// pods is how many pods the set runs at once. A DaemonSet's are known only as far as they were placed.
func (o *subject) pods(in *Trial) float64 {
	if _, stated := o.count(); stated || len(o.sets) > 1 {
		return float64(o.sets[o.chosen].Count)
	}
	return max(o.placed(in), 1)
}

// placed takes the sets to get their nodes in order, since placements do not tell them apart.
func (o *subject) placed(in *Trial) float64 {
	count := 0
	for _, placement := range in.Placements {
		if o.is(placement.Workload) {
			count += placement.Pods
		}
	}
	if len(o.sets) < 2 {
		return float64(count)
	}
	for _, earlier := range o.sets[:o.chosen] {
		count -= earlier.Count
	}
	return float64(min(max(count, 0), o.sets[o.chosen].Count))
}

// containers are the pod set's init containers, then the others.
func (o *subject) containers() []tree.Container {
	if set, ok := o.podSet(); ok {
		return tree.AllContainers(set, o.UnstructuredContent())
	}
	return nil
}

// resources are those of the containers, then of the claims.
func (o *subject) resources() (fields []trace.Field) {
	for _, container := range o.containers() {
		fields = append(fields, o.field(container.Resources...))
	}
	for _, claim := range o.claims() {
		fields = append(fields, claim.Child("resources"))
	}
	return fields
}

// claims are the specs of the claim that the object is, or of those that it makes for each pod.
func (o *subject) claims() []trace.Field {
	if o.kind() == volume.Claim {
		return []trace.Field{o.field("spec")}
	}
	list := o.field("spec", "volumeClaimTemplates")
	if o.kind() == lws.LeaderWorkerSet.GroupKind() {
		list = o.field("spec", "leaderWorkerTemplate", "volumeClaimTemplates")
	}
	items, _ := o.get(list).([]any)
	fields := make([]trace.Field, len(items))
	for i := range items {
		fields[i] = list.Child(i, "spec")
	}
	return fields
}

// AdjustableFields are the fields of an object that remedies set, to be traced along with those that causes name.
func AdjustableFields(kinds workload.Registry, objects []rehearse.Object, index int) []trace.Field {
	var fields []trace.Field
	for _, o := range newSubject(kinds, objects[index], index).perSet() {
		fields = append(fields, o.resources()...)
		if path := o.countPath(); path != nil {
			fields = append(fields, o.field(path...))
		}
	}
	return fields
}
