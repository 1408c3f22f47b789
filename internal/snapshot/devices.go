package snapshot

import (
	"context"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The kinds of dynamic resource allocation.
var (
	DeviceClass           = schema.GroupKind{Group: resourceapi.GroupName, Kind: "DeviceClass"}
	DeviceTaintRule       = schema.GroupKind{Group: resourceapi.GroupName, Kind: "DeviceTaintRule"}
	ResourceSlice         = schema.GroupKind{Group: resourceapi.GroupName, Kind: "ResourceSlice"}
	ResourceClaim         = schema.GroupKind{Group: resourceapi.GroupName, Kind: "ResourceClaim"}
	ResourceClaimTemplate = schema.GroupKind{Group: resourceapi.GroupName, Kind: "ResourceClaimTemplate"}
)

// deviceKinds tell, across the cluster, which devices are free. A server watches them, and a command lists them only if it needs them.
var deviceKinds = []schema.GroupKind{ResourceSlice, DeviceTaintRule, ResourceClaim}

// WithDevices adds the cluster's devices and the claims that hold them.
func (l *Live) WithDevices(ctx context.Context, base *Snapshot) (*Snapshot, error) {
	r, err := l.begin(ctx, base, apisFresh)
	if err != nil {
		return nil, err
	}
	r.devices(l, base)
	return r.finish()
}

func (r *reading) devices(from *Live, base *Snapshot) {
	for _, kind := range deviceKinds {
		if _, refused := base.coverage.refused[kind]; !refused && !base.Knows(kind, "") {
			r.list(from, scope{kind: kind})
		}
	}
	// A listing of the whole cluster would replace what was read of single namespaces.
	for where := range base.coverage.read {
		if where.kind == ResourceClaim && where.namespace != "" && !base.Knows(ResourceClaim, "") {
			r.change(func(*Snapshot) { r.inNamespace[where] = base.List(where.kind, where.namespace) })
		}
	}
}

// claims reads a namespace's own claims whole, though the cluster's may be known.
func (r *reading) claims(from *Live, base *Snapshot, namespace string) {
	for _, kind := range []schema.GroupKind{ResourceClaim, ResourceClaimTemplate} {
		if where := (scope{kind, namespace}); !base.coverage.read[where] {
			r.list(from, where)
		}
	}
}

// usesDevices returns a test for a manifest that is about devices, or whose pods may get some.
func (s *Snapshot) usesDevices() func(*unstructured.Unstructured) bool {
	keys := sets.New("resourceClaims")
	for _, class := range s.List(DeviceClass, "") {
		keys.Insert(text(class, "spec", "extendedResourceName"))
	}
	var uses func(node any) bool
	uses = func(node any) bool {
		fields, _ := node.(map[string]any)
		for key, child := range fields {
			if keys.Has(key) || strings.HasPrefix(key, resourceapi.ResourceDeviceClassPrefix) || uses(child) {
				return true
			}
		}
		items, _ := node.([]any)
		return slices.ContainsFunc(items, uses)
	}
	return func(object *unstructured.Unstructured) bool {
		kind := object.GroupVersionKind().GroupKind()
		return kind.Group == resourceapi.GroupName || kind != CRD && uses(object.Object["spec"])
	}
}

// trimClaim drops what a claim tells its driver and the driver tells of it, which no check of another namespace reads.
func trimClaim(claim *unstructured.Unstructured) *unstructured.Unstructured {
	claim.SetManagedFields(nil)
	claim.SetAnnotations(nil)
	claim.SetLabels(nil)
	unstructured.RemoveNestedField(claim.Object, "spec", "devices", "config")
	unstructured.RemoveNestedField(claim.Object, "status", "devices")
	unstructured.RemoveNestedField(claim.Object, "status", "allocation", "devices", "config")
	return claim
}
