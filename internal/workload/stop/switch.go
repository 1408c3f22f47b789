package stop

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/keda"
)

// The kinds that a stop deals with besides workloads. A ResourceClaim counts against the quota for as long as it exists, and holds no data.
var (
	ScaledObject  = schema.GroupKind{Group: keda.Group, Kind: "ScaledObject"}
	Autoscaler    = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	ResourceClaim = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
)

// IsScaler is true of an object that sets a workload's count.
func IsScaler(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	return kind == ScaledObject || kind == Autoscaler
}

// Settings leave a workload without pods, or keep an autoscaler from bringing them back. Other objects have none.
func Settings(kinds workload.Registry, object *unstructured.Unstructured) []workload.Setting {
	if kind := kinds.Of(object); kind != nil {
		return kind.Stop
	}
	return ScalerSettings(object, 0)
}

// Holds reports whether an object has every value that the settings give.
func Holds(object *unstructured.Unstructured, settings []workload.Setting) bool {
	return !slices.ContainsFunc(settings, func(setting workload.Setting) bool {
		return setting.Value != nil && !reflect.DeepEqual(get(object, setting.Fields()), setting.Value)
	})
}

// Switch gives a live object the settings, and records the values that they replace. It never records one
// that Berth has set itself. failed is Record.Failed.
func Switch(object *unstructured.Unstructured, settings []workload.Setting, failed bool) {
	if !slices.ContainsFunc(settings, func(setting workload.Setting) bool {
		return !reflect.DeepEqual(get(object, setting.Fields()), setting.Value)
	}) {
		return
	}
	r := Of(object)
	if r.Failed && !failed {
		for _, field := range r.InForce(object) {
			r.Fields[r.index(field.Path)].Lowered = field.Set
		}
	}
	for _, setting := range settings {
		r.replace(object, setting)
	}
	r.Failed = failed
	r.Store(object)
}

func (r *Record) replace(object *unstructured.Unstructured, setting workload.Setting) {
	path := setting.Fields()
	was := get(object, path)
	switch i := r.index(path); {
	case reflect.DeepEqual(was, setting.Value):
		return
	case i < 0:
		r.Fields = append(r.Fields, Field{Path: path, Was: was, Set: setting.Value, Helm: ownedByHelm(object, path)})
	case reflect.DeepEqual(was, r.Fields[i].Set):
		r.Fields[i].Set = setting.Value
	default:
		// The field has been Helm's only since Berth set it.
		r.Fields[i] = Field{Path: path, Was: was, Set: setting.Value, Helm: r.Fields[i].Helm}
	}
	put(object, setting.Value, path...)
}

// Assume records the manifest's values for the settings that someone else has given the object, as if Switch had replaced them.
func Assume(object, manifest *unstructured.Unstructured, settings []workload.Setting) {
	r := Of(object)
	known := len(r.Fields)
	for _, setting := range settings {
		field := Field{Path: setting.Fields(), Set: setting.Value}
		field.Was = get(manifest, field.Path)
		if field.Helm = field.Was != nil; r.index(field.Path) < 0 && reflect.DeepEqual(get(object, field.Path), field.Set) && !reflect.DeepEqual(field.Was, field.Set) {
			r.Fields = append(r.Fields, field)
		}
	}
	if len(r.Fields) > known {
		r.Store(object)
	}
}

// Restore puts back what a stop has replaced, or a failure if no stop came after it. A field that someone has changed since stays as it is.
func Restore(object *unstructured.Unstructured) {
	r := Of(object)
	rest := Record{Undone: r.Undone}
	for _, field := range r.InForce(object) {
		if field.Lowered == nil {
			put(object, field.Was, field.Path...)
			continue
		}
		put(object, field.Lowered, field.Path...)
		field.Set, field.Lowered = field.Lowered, nil
		rest.Fields, rest.Failed = append(rest.Fields, field), true
	}
	rest.Store(object)
}

// Conclude is Restore for an object to which Helm has just applied a manifest, whose values come first. A server-side apply
// leaves nothing to do. A client-side one passes over what the manifest does not state, and in a custom resource over all that has not changed.
func Conclude(object, manifest *unstructured.Unstructured) {
	for _, field := range Of(object).InForce(object) {
		value := get(manifest, field.Path)
		if value == nil {
			value = field.Was
		}
		put(object, value, field.Path...)
	}
	Record{}.Store(object)
}
