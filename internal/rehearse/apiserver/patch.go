package apiserver

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/berth-sh/berth/internal/cause"
)

// Patch is Helm's client-side apply: it sends what changed since the previous manifest and, for
// built-in kinds, what drifted. Without a previous manifest the live object stands in for it.
// An object that does not exist is created.
func (s *Server) Patch(previous, manifest *unstructured.Unstructured) Result {
	return s.patch(previous, manifest, cause.Degrades, func(previous, next, _ []byte) ([]byte, error) { return jsonpatch.CreateMergePatch(previous, next) })
}

// PatchAsKubectl is Patch, but it compares a custom resource with the live object too. With strict
// field validation an unknown field blocks, though the object is stored without it.
func (s *Server) PatchAsKubectl(previous, manifest *unstructured.Unstructured, strict bool) Result {
	unknownFields := cause.Degrades
	if strict {
		unknownFields = cause.Blocks
	}
	return s.patch(previous, manifest, unknownFields, func(previous, next, current []byte) ([]byte, error) {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(previous, next, current)
	})
}

// mergePatcher makes the patch for a kind that has no strategic merge.
type mergePatcher func(previous, next, current []byte) ([]byte, error)

func (s *Server) patch(previous, manifest *unstructured.Unstructured, unknownFields cause.Effect, merge mergePatcher) Result {
	return s.send(manifest, func(r *request) *entry {
		r.dropsUnknownFields = true
		live := r.live()
		if live == nil {
			return r.create(r.decode(r.manifest, unknownFields))
		}
		// Wrong types are named here, since a patch of them fails with no path.
		if _, _, err := r.kind.decode(r.manifest); err != nil {
			r.explainTypes(r.manifest, err)
			return nil
		}
		patched, err := r.patched(previous, live, merge)
		if err != nil {
			r.reject(cause.PatchFailed, err)
			return nil
		}
		if patched == nil {
			return live
		}
		return r.update(r.decode(patched, unknownFields), live)
	})
}

// patched returns nil if there is nothing to send.
func (r *request) patched(previous *unstructured.Unstructured, live *entry, merge mergePatcher) (*unstructured.Unstructured, error) {
	current, err := r.stored(live)
	if err == nil {
		current, err = r.kind.toVersioned(current)
	}
	if err != nil {
		return nil, err
	}
	if previous == nil {
		previous = ToUnstructured(current)
	}
	var documents [3][]byte
	for i, object := range []*unstructured.Unstructured{previous, r.manifest, ToUnstructured(current)} {
		if documents[i], err = json.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	text, err := r.kind.patch(documents[0], documents[1], documents[2], merge)
	if text == nil || err != nil {
		return nil, err
	}
	patched := &unstructured.Unstructured{}
	return patched, patched.UnmarshalJSON(text)
}

func (k *kind) patch(previous, next, current []byte, merge mergePatcher) ([]byte, error) {
	if k.custom != nil || k.strategy == nil {
		patch, err := merge(previous, next, current)
		if err != nil || string(patch) == "{}" {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	keys, err := strategicpatch.NewPatchMetaFromStruct(k.empty())
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(previous, next, current, keys, true)
	if err != nil || string(patch) == "{}" {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, keys)
}
