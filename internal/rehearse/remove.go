package rehearse

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/volume"
)

// dropped lists the live objects that the release had and this revision has not, less those that are marked to be kept.
func (p *play) dropped() (dropped []*unstructured.Unstructured) {
	seen := map[identity]bool{}
	for _, object := range p.resolvable(p.Objects...) {
		seen[identify(object)] = true
	}
	for i, object := range slices.Concat(p.manifest, p.leftovers) {
		resolved := p.api.Resolve(object).Object
		if resolved == nil || seen[identify(resolved)] {
			continue
		}
		seen[identify(resolved)] = true
		if live := p.live(resolved); live != nil && !volume.KeptByHelm(live) && (i < len(p.manifest) || p.owns(live)) {
			dropped = append(dropped, live)
		}
	}
	return dropped
}

// resolvable is resolve for a second look: what cannot be resolved has been reported already.
func (p *play) resolvable(documents ...Object) (objects []*unstructured.Unstructured) {
	for _, document := range documents {
		for _, object := range snapshot.Flatten(document.Unstructured) {
			if resolved := p.api.Resolve(object).Object; resolved != nil {
				objects = append(objects, resolved)
			}
		}
	}
	return objects
}

// removeDropped deletes what this revision drops, after all else is applied.
func (p *play) removeDropped() {
	if p.installs() {
		return
	}
	dropped := p.dropped()
	p.claims.judge(dropped)
	for _, object := range dropped {
		id := identify(object)
		if p.cluster.Delete(id.kind, id.namespace, id.name); id.kind != volume.Claim {
			p.removed = append(p.removed, *p.ref(object))
		}
	}
}
