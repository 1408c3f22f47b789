package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
)

// longestChain bounds the walk up a chain of owners, which may be a loop.
const longestChain = 8

// attribution finds what a snapshot shows of some holds. It sees one namespace whole, and of the others only the pods on the nodes.
type attribution struct {
	World
	namespace string
	holds     []held.Hold
	index     held.Index
	// releases are the indexes of the holds in the namespace.
	releases map[string]int
	claims   map[types.NamespacedName][]*resourceapi.ResourceClaim
}

func (w World) attribution(namespace string, holds ...held.Hold) *attribution {
	a := &attribution{World: w, namespace: namespace, holds: holds, index: held.NewIndex(holds...), releases: map[string]int{}}
	for i, hold := range holds {
		if hold.Namespace == namespace {
			a.releases[hold.Release] = i
		}
	}
	return a
}

// withDevices makes the pods' amounts count their devices, for which all claims must be read.
func (a *attribution) withDevices(wanted bool) *attribution {
	if wanted {
		a.claims = scheduler.AllocatedClaims(a.snapshot)
	}
	return a
}

func (a *attribution) shown(pod *corev1.Pod, role held.Role) held.Shown {
	claims := a.claims[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
	return held.Shown{Node: pod.Spec.NodeName, Role: role, Each: a.nodes.AmountsOf(pod, claims), Succeeded: pod.Status.Phase == corev1.PodSucceeded}
}

// pods finds each hold's.
func (a *attribution) pods() [][]held.Shown {
	shown, namespaces := make([][]held.Shown, len(a.holds)), map[string]bool{}
	for _, hold := range a.holds {
		namespaces[hold.Namespace] = true
	}
	for _, node := range a.snapshot.Nodes() {
		for _, info := range node.Pods {
			if pod := info.GetPod(); namespaces[pod.Namespace] {
				if match, found := a.index.FindPod(pod); found && !a.isForeign(pod, match) {
					shown[match.Hold] = append(shown[match.Hold], a.shown(pod, match.Owner.Role))
				}
			}
		}
	}
	a.eachSucceeded(func(hold int, pod *corev1.Pod) { shown[hold] = append(shown[hold], a.shown(pod, held.NewJob)) })
	return shown
}

// eachSucceeded visits the pods in the namespace that the holds' new Jobs are done with.
func (a *attribution) eachSucceeded(visit func(hold int, pod *corev1.Pod)) {
	if len(a.releases) == 0 {
		return
	}
	for _, pod := range apiserver.List[corev1.Pod](a.api, a.namespace) {
		if pod.Status.Phase != corev1.PodSucceeded {
			continue
		}
		if match, found := a.index.FindPod(pod); found && match.Owner.Role == held.NewJob {
			visit(match.Hold, pod)
		}
	}
}

// isForeign is true of a pod that only its name ties to an operator's resource, if its owners name another release.
func (a *attribution) isForeign(pod *corev1.Pod, match held.Match) bool {
	if match.Owner.Kind != held.Operated || pod.Namespace != a.namespace {
		return false
	}
	release, _ := a.lineage(cause.Ref{Kind: snapshot.Pod, Name: pod.Name})
	return release != "" && release != a.holds[match.Hold].Release
}

// quota is what the objects of each hold use of the namespace's quotas, and what all objects there do.
func (a *attribution) quota() (each []held.QuotaShown, total held.Quota) {
	each = make([]held.QuotaShown, len(a.holds))
	for _, i := range a.releases {
		each[i] = held.QuotaShown{Used: held.Quota{}, Leaving: held.Quota{}, Succeeded: held.Quota{}}
	}
	a.api.WithGates(func() {
		total = a.api.CountQuota(a.namespace, func(ref cause.Ref, usage held.Quota) {
			if i, found := a.holdOf(ref); found && each[i].Used != nil {
				if held.Add(each[i].Used, usage, 1); a.isLeaving(ref) {
					held.Add(each[i].Leaving, usage, 1)
				}
			}
		})
		a.eachSucceeded(func(i int, pod *corev1.Pod) { held.Add(each[i].Succeeded, a.api.QuotaWhileRunning(pod), 1) })
	})
	return each, total
}

func (a *attribution) isLeaving(ref cause.Ref) bool {
	if ref.Kind != snapshot.Pod {
		return false
	}
	pod := apiserver.Get[corev1.Pod](a.api, a.namespace, ref.Name)
	if pod == nil {
		return false
	}
	match, _ := a.index.FindPod(pod)
	return match.Owner.Role == held.Leaving
}

// holdOf goes by the release that an object or one of its owners names, or else by the holds' owners.
func (a *attribution) holdOf(ref cause.Ref) (hold int, found bool) {
	release, chain := a.lineage(ref)
	if release != "" {
		hold, found = a.releases[release]
		return hold, found
	}
	for _, ref := range slices.Backward(chain) {
		if match, found := a.index.Find(a.namespace, ref.Kind.Kind, ref.Name); found {
			return match.Hold, true
		}
	}
	return 0, false
}

// lineage walks up from an object until one names its release. Kinds are listed side by side, so the last in the chain may not be shown yet.
func (a *attribution) lineage(ref cause.Ref) (release string, chain []cause.Ref) {
	for release == "" && ref.Name != "" && len(chain) < longestChain {
		chain = append(chain, ref)
		object := a.api.Get(ref.Kind, a.namespace, ref.Name)
		if object == nil {
			break
		}
		release, ref = releaseOf(object), cause.ControllerOf(object)
	}
	return release, chain
}

func releaseOf(object *unstructured.Unstructured) string {
	if helmhistory.IsRecord(object) {
		return helmhistory.ReleaseName(object)
	}
	return object.GetAnnotations()[releaseAnnotation]
}
