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

// Switch gives a live object the settings, and records the values that they replace. A field that has its setting
// already keeps its record. failed is Record.Failed.
func Switch(object *unstructured.Unstructured, settings []workload.Setting, failed bool) {
	r, changed := Of(object), false
	for _, setting := range settings {
		field := Field{Path: setting.Fields(), Set: setting.Value}
		if field.Was = get(object, field.Path); reflect.DeepEqual(field.Was, field.Set) {
			continue
		}
		if i := r.index(field.Path); i >= 0 {
			// The field has been Helm's only since Berth set it.
			field.Helm = r.Fields[i].Helm
			r.Fields[i] = field
		} else {
			field.Helm = ownedByHelm(object, field.Path)
			r.Fields = append(r.Fields, field)
		}
		put(object, field.Set, field.Path...)
		changed = true
	}
	if changed {
		r.Failed = failed
		r.Store(object)
	}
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

// Restore puts back what Switch replaced. A field that someone has changed since stays as it is.
func Restore(object *unstructured.Unstructured) {
	r := Of(object)
	for _, field := range r.InForce(object) {
		put(object, field.Was, field.Path...)
	}
	Record{Undone: r.Undone}.Store(object)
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
