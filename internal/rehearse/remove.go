package rehearse

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/volume"
)

// dropped lists the live objects that the release had and this revision has not, less those that are marked to be kept.
func (h helm) dropped() (dropped []*unstructured.Unstructured) {
	seen := map[cause.Ref]bool{}
	for _, object := range h.resolvable(h.Objects...) {
		seen[cause.RefTo(object)] = true
	}
	for i, object := range slices.Concat(h.manifest, h.leftovers) {
		resolved := h.api.Resolve(object).Object
		if resolved == nil || seen[cause.RefTo(resolved)] {
			continue
		}
		seen[cause.RefTo(resolved)] = true
		live := h.live(resolved)
		if live == nil || volume.KeptByHelm(live) {
			continue
		}
		if _, foreign := h.foreign(live); i < len(h.manifest) || !foreign {
			dropped = append(dropped, live)
		}
	}
	return dropped
}

// removeDropped deletes what this revision drops, after all else is applied.
func (h helm) removeDropped() {
	if h.installs() {
		return
	}
	dropped := h.dropped()
	h.claims.judge(dropped)
	for _, object := range dropped {
		ref := cause.RefTo(object)
		if h.controllers.Delete(ref); ref.Kind != volume.Claim {
			h.removed = append(h.removed, ref)
		}
	}
}
