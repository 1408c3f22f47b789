package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/kinds"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// AssumeUnchanged returns the snapshot as it would be if what it withholds were just what the manifests say,
// and the objects for which that makes a difference. A manifest with no namespace is taken to be in the given one.
func (s *Snapshot) AssumeUnchanged(namespace string, manifests []*unstructured.Unstructured) (*Snapshot, []*unstructured.Unstructured) {
	var assumed, templates []*unstructured.Unstructured
	for _, manifest := range manifests {
		kind, name := manifest.GroupVersionKind().GroupKind(), manifest.GetName()
		live := cmp.Or(s.objects[kind][cmp.Or(manifest.GetNamespace(), namespace)][name], s.objects[kind][""][name])
		if live == nil || !Withheld(live) {
			continue
		}
		if filled := live.DeepCopy(); fillObject(filled, manifest) {
			assumed, templates = append(assumed, filled), slices.Concat(templates, s.filledReplicaSets(live, manifest), s.filledResources(live, manifest))
		}
	}
	if len(assumed) == 0 {
		return s, nil
	}
	return s.with(slices.Concat(assumed, templates)), assumed
}

// filledReplicaSets are those that a Deployment controls or may adopt, with its template.
func (s *Snapshot) filledReplicaSets(live, manifest *unstructured.Unstructured) (filled []*unstructured.Unstructured) {
	if live.GroupVersionKind().GroupKind() != apps.Deployment.GroupKind() {
		return nil
	}
	for _, set := range s.objects[apps.ReplicaSet.GroupKind()][live.GetNamespace()] {
		owner := metav1.GetControllerOfNoCopy(set)
		if owner != nil && owner.Name == live.GetName() || owner == nil && strings.HasPrefix(set.GetName(), live.GetName()+"-") {
			set = set.DeepCopy()
			fill(set.Object["spec"], manifest.Object["spec"])
			filled = append(filled, set)
		}
	}
	return filled
}

// filledResources are the custom resources that an operator has made from a part of another's spec, as a RayService's cluster is.
func (s *Snapshot) filledResources(live, manifest *unstructured.Unstructured) (filled []*unstructured.Unstructured) {
	kind := kinds.All.Of(live)
	if kind == nil || kind.Content == nil {
		return nil
	}
	parts, _ := manifest.Object["spec"].(map[string]any)
	for _, madeKind := range kind.Makes {
		for _, made := range s.objects[madeKind][live.GetNamespace()] {
			owner := metav1.GetControllerOfNoCopy(made)
			if owner == nil || owner.Kind != kind.Kind || owner.Name != live.GetName() || !kinds.All.Of(made).Custom() {
				continue
			}
			made = made.DeepCopy()
			for _, part := range slices.Sorted(maps.Keys(parts)) {
				fill(made.Object["spec"], parts[part])
			}
			filled = append(filled, made)
		}
	}
	return filled
}

// with is a copy in which the objects take the place of their namesakes.
func (s *Snapshot) with(objects []*unstructured.Unstructured) *Snapshot {
	c, copied := s.clone(), map[scope]bool{}
	for _, object := range objects {
		where := scope{object.GroupVersionKind().GroupKind(), object.GetNamespace()}
		if !copied[where] {
			copied[where], c.objects[where.kind] = true, maps.Clone(c.objects[where.kind])
			c.objects[where.kind][where.namespace] = maps.Clone(c.objects[where.kind][where.namespace])
		}
		c.objects[where.kind].put(object)
	}
	return c
}

func fillObject(live, manifest *unstructured.Unstructured) bool {
	if !ContentWithheld(live) {
		return fill(live.Object, manifest.Object)
	}
	fill(live.Object["metadata"], manifest.Object["metadata"])
	for field, node := range manifest.Object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, field) {
			live.Object[field] = runtime.DeepCopyJSONValue(node)
		}
	}
	return true
}

// fill puts the manifest's texts in the place of the placeholders, and reports whether there were any.
func fill(live, manifest any) (filled bool) {
	filledWith := func(held, stated any) any {
		was, _ := held.(string)
		if _, isText := stated.(string); isText && IsPlaceholder(was) && !strings.HasSuffix(was, earlier) {
			filled = true
			return stated
		}
		filled = fill(held, stated) || filled
		return held
	}
	switch live := live.(type) {
	case map[string]any:
		stated, _ := manifest.(map[string]any)
		for key, held := range live {
			live[key] = filledWith(held, stated[key])
		}
	case []any:
		stated, _ := manifest.([]any)
		for i, held := range live {
			live[i] = filledWith(held, counterpart(held, i, stated))
		}
	}
	return filled
}

// counterpart is the item in the same place, unless items have names and that one has another.
func counterpart(item any, index int, others []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		group, _ := fields["groupName"].(string)
		return cmp.Or(name, group)
	}
	if index < len(others) && nameOf(others[index]) == nameOf(item) {
		return others[index]
	}
	if i := slices.IndexFunc(others, func(other any) bool { return nameOf(other) == nameOf(item) }); i >= 0 && nameOf(item) != "" {
		return others[i]
	}
	return nil
}
