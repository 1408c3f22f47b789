package rehearse

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// longestChain bounds the walk up a chain of owners, which may be a loop.
const longestChain = 8

// podsShown finds each hold's pods on the nodes.
func (w World) podsShown(holds []held.Hold) []held.Shown {
	shown, index := make([]held.Shown, len(holds)), held.NewIndex(holds...)
	namespaces, claims := map[string]bool{}, map[types.NamespacedName][]*resourceapi.ResourceClaim{}
	for _, hold := range holds {
		namespaces[hold.Namespace] = true
	}
	if slices.ContainsFunc(holds, scheduler.HoldsDevices) {
		claims = scheduler.AllocatedClaims(w.snapshot)
	}
	for _, node := range w.snapshot.Nodes() {
		for _, info := range node.Pods {
			pod := info.GetPod()
			if !namespaces[pod.Namespace] {
				continue
			}
			if match, found := index.FindPod(pod); found {
				each := w.nodes.AmountsOf(pod, claims[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}])
				of := &shown[match.Hold]
				of.Pods, of.Applied = append(of.Pods, held.Pods{Node: pod.Spec.NodeName, Count: 1, Each: each}), of.Applied || match.Owner.Fresh
			}
		}
	}
	return shown
}

// quotaShown is what the objects of each hold use of a namespace's quotas, and what all objects there do.
func quotaShown(api *apiserver.Server, namespace string, holds []held.Hold) (each []held.Quota, total held.Quota) {
	each = make([]held.Quota, len(holds))
	a := attribution{api: api, namespace: namespace, index: held.NewIndex(holds...), releases: map[string]int{}}
	for i, hold := range holds {
		if hold.Namespace == namespace {
			each[i], a.releases[hold.Release] = held.Quota{}, i
		}
	}
	api.WithGates(func() {
		total = api.CountQuota(namespace, func(object *unstructured.Unstructured, usage held.Quota) {
			if i, found := a.holdOf(object); found {
				held.Add(each[i], usage, 1)
			}
		})
	})
	return each, total
}

// attribution finds the hold of an object in a namespace that the snapshot shows whole.
type attribution struct {
	api       *apiserver.Server
	namespace string
	index     held.Index
	releases  map[string]int
}

// holdOf goes by the release that the object or one of its owners names, or else by the holds' owners.
func (a attribution) holdOf(object *unstructured.Unstructured) (hold int, found bool) {
	var chain []cause.Ref
	for ref := cause.RefTo(object); ref.Name != "" && len(chain) < longestChain; ref = cause.ControllerOf(object) {
		chain = append(chain, ref)
		if object = a.api.Get(ref.Kind, a.namespace, ref.Name); object == nil {
			break
		}
		if release := releaseOf(object); release != "" {
			hold, found = a.releases[release]
			return hold, found
		}
	}
	for _, ref := range slices.Backward(chain) {
		if match, found := a.index.Find(a.namespace, ref.Kind.Kind, ref.Name); found {
			return match.Hold, true
		}
	}
	return 0, false
}

func releaseOf(object *unstructured.Unstructured) string {
	if helmhistory.IsRecord(object) {
		return helmhistory.ReleaseName(object)
	}
	return object.GetAnnotations()[releaseAnnotation]
}
