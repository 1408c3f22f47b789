package fix

import (
	"slices"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// subject is a rendered object as some remedies have left it.
type subject struct {
	ref     report.Object
	index   int
	content map[string]any
}

// Find returns the index of the object that a finding names, or -1.
func Find(objects []rehearse.Object, ref *report.Object) int {
	return slices.IndexFunc(objects, func(o rehearse.Object) bool {
		return ref != nil && o.GetKind() == ref.Kind && o.GetName() == ref.Name && (ref.Namespace == "" || ref.Namespace == o.GetNamespace())
	})
}

// subjectOf is nil for an object that the chart did not render at first, since nothing was traced in it.
func (s *search) subjectOf(in state, ref *report.Object) *subject {
	first, now := Find(s.Objects, ref), Find(in.Objects, ref)
	if first < 0 || now < 0 {
		return nil
	}
	return &subject{*ref, first, in.Objects[now].Object}
}

func (s *search) subjects(in state) []*subject {
	var all []*subject
	for _, object := range in.Objects {
		if s.ended() {
			break
		}
		if found := s.subjectOf(in, &report.Object{Kind: object.GetKind(), Name: object.GetName()}); found != nil {
			all = append(all, found)
		}
	}
	return all
}

func (o *subject) field(steps ...any) trace.Field {
	return trace.Field{Object: o.index, Path: steps}
}

func (o *subject) get(field trace.Field) any {
	node, _ := field.Path.Get(o.content)
	return node
}

// podSpecPath is nil for a kind that makes no pods.
func podSpecPath(kind string) tree.Path {
	switch kind {
	case "Pod":
		return tree.Path{"spec"}
	case "CronJob":
		return tree.Path{"spec", "jobTemplate", "spec", "template", "spec"}
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job":
		return tree.Path{"spec", "template", "spec"}
	}
	return nil
}

// countPath is the field that says how many pods run at once, or nil.
func countPath(kind string) tree.Path {
	switch kind {
	case "Job":
		return tree.Path{"spec", "parallelism"}
	case "Deployment", "StatefulSet", "ReplicaSet", "ReplicationController":
		return tree.Path{"spec", "replicas"}
	}
	return nil
}

// pods is how many pods the object runs at once. A DaemonSet's are known only as far as they were placed.
func (o *subject) pods(r *report.Report) float64 {
	if path := countPath(o.ref.Kind); path != nil {
		if count, ok := parseAmount(o.get(o.field(path...))); ok {
			return count
		}
	}
	return max(o.placed(r), 1)
}

func (o *subject) placed(r *report.Report) float64 {
	count := 0
	for _, placement := range r.Placements {
		if placement.Object == o.ref {
			count += placement.Pods
		}
	}
	return float64(count)
}

// containers are the fields of the object's init containers, then of the others.
func (o *subject) containers() []trace.Field {
	spec := podSpecPath(o.ref.Kind)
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
	if o.ref.Kind == "PersistentVolumeClaim" {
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

// Levers are the fields of an object that remedies set, to be traced along with those that findings name.
func Levers(objects []rehearse.Object, index int) []trace.Field {
	o := &subject{report.Object{Kind: objects[index].GetKind()}, index, objects[index].Object}
	var fields []trace.Field
	for _, parent := range slices.Concat(o.containers(), o.claims()) {
		fields = append(fields, parent.Child("resources"))
	}
	if path := countPath(o.ref.Kind); path != nil {
		fields = append(fields, o.field(path...))
	}
	return fields
}
