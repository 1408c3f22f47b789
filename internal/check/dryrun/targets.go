package dryrun

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// target is an object that the deployment writes, and how.
type target struct {
	rehearse.Object
	resource  schema.GroupVersionResource
	namespace string
	// verbs are what Helm does to it besides writing it.
	verbs []string
	hook  bool
	// redefined says that the deployment brings the definition of its kind, so today's is not the judge.
	redefined bool
}

// targets leaves out the objects of unknown kinds, which the rehearsal reports.
func (r *run) targets() []target {
	var all []target
	if r.Options.CreateNamespace && !r.Upgrade {
		all = append(all, target{Object: bare("Namespace", r.Namespace)})
	}
	if !r.Options.SkipCRDs && !r.Upgrade {
		for _, crd := range r.CRDs {
			all = append(all, target{Object: crd})
		}
	}
	for _, hook := range r.Hooks {
		if hook.RunsOn(r.HookEvents(r.Upgrade)...) {
			all = append(all, target{Object: hook.Object, hook: true, verbs: []string{"delete"}})
		}
	}
	for _, object := range r.Objects {
		if r.Name != "" {
			object.Unstructured = r.Stamped(object.Unstructured)
		}
		all = append(all, target{Object: object, verbs: []string{"get"}})
	}
	return r.locate(all)
}

func (r *run) locate(all []target) []target {
	server, defined := apiserver.New(r.Snapshot).Fork(r.Snapshot, r.Namespace), definitions(all)
	var located []target
	for _, t := range all {
		kind := t.GroupVersionKind()
		mapping, served := server.Mapping(kind)
		if own, ok := defined[kind.GroupKind()]; ok {
			mapping, served, t.redefined = own, true, true
			mapping.Resource.Version = kind.Version
		}
		if mapping.Namespaced {
			t.namespace = cmp.Or(t.GetNamespace(), r.Namespace)
		}
		if t.resource = mapping.Resource; served {
			located = append(located, t)
		}
	}
	return located
}

func definitions(all []target) map[schema.GroupKind]apiserver.Mapping {
	defined := map[schema.GroupKind]apiserver.Mapping{}
	for _, t := range all {
		if t.GroupVersionKind().GroupKind() != snapshot.CRD {
			continue
		}
		spec := func(path ...string) string {
			text, _, _ := unstructured.NestedString(t.Object.Object, append([]string{"spec"}, path...)...)
			return text
		}
		defined[snapshot.DefinedKind(t.Unstructured)] = apiserver.Mapping{
			Resource:   schema.GroupVersionResource{Group: spec("group"), Resource: spec("names", "plural")},
			Namespaced: spec("scope") != "Cluster",
		}
	}
	return defined
}

func bare(kind, name string) rehearse.Object {
	return rehearse.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name},
	}}}
}

// ref has the namespace that the target goes into.
func (t target) ref() cause.Ref {
	return cause.Ref{Kind: t.GroupVersionKind().GroupKind(), Namespace: t.namespace, Name: t.GetName()}
}
