package rehearse

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Emptied is the world that a release found, without all that could go away: other releases' pods, and their use of its
// quotas. What stays is its own, the pods that belong to their nodes, and those that its pods must run beside.
func (result *Result) Emptied() (_ World, rehearsed bool) {
	f := result.footprint
	if f == nil || f.play == nil {
		return World{}, false
	}
	w, namespace := f.before, f.release.Namespace
	found, wanted := f.ownObjects(), companions(result.samples())
	stays := func(pod *corev1.Pod) bool {
		if pod.DeletionTimestamp != nil {
			return false
		}
		return snapshot.BelongsToNode(pod) || wanted(pod) || pod.Namespace == namespace && found.owns(cause.Ref{Kind: snapshot.Pod, Name: pod.Name})
	}
	used := map[string]corev1.ResourceList{}
	w.api.WithGates(func() {
		total := held.Quota{}
		w.api.CountQuota(namespace, func(ref cause.Ref, usage held.Quota) {
			if ref.Kind != snapshot.Pod && found.owns(ref) || ref.Kind == snapshot.Pod && stays(apiserver.Get[corev1.Pod](w.api, namespace, ref.Name)) {
				held.Add(total, usage, 1)
			}
		})
		for _, use := range w.api.Quota(namespace) {
			if used[use.Quota] == nil {
				used[use.Quota] = corev1.ResourceList{}
			}
			own := min(total[held.QuotaKey{Quota: use.Quota, Resource: use.Resource}], held.Integer(use.Resource, use.After))
			used[use.Quota][use.Resource] = held.Quantity(use.Resource, own)
		}
	})
	return NewWorld(w.snapshot.Emptied(stays, namespace, used)).WithKinds(w.kinds), true
}

// ownObjects finds what the release had before.
func (f *footprint) ownObjects() *attribution {
	return f.before.attribution(f.release.Namespace, held.Hold{Namespace: f.release.Namespace, Release: f.release.Name, Owners: f.owners})
}

func (a *attribution) owns(ref cause.Ref) bool {
	_, found := a.holdOf(ref)
	return found
}

// samples are one pod for each template of the release, and its bare pods.
func (result *Result) samples() (pods []*corev1.Pod) {
	for _, sent := range result.Pods {
		pods = append(pods, sent.Pod)
	}
	release := result.footprint.release
	for _, object := range release.Rendered() {
		if object.GroupVersionKind().GroupKind() != snapshot.Pod {
			continue
		}
		if pod, err := snapshot.As[corev1.Pod](object.Unstructured); err == nil {
			pod.Namespace = cmp.Or(pod.Namespace, release.Namespace)
			pods = append(pods, pod)
		}
	}
	return pods
}

// companions returns a test for the pods that the required affinity of some others selects. It takes a selector of namespaces to match all.
func companions(pods []*corev1.Pod) func(*corev1.Pod) bool {
	var terms []fwk.AffinityTerm
	for _, pod := range pods {
		// A term that does not parse has had its pod refused.
		info, _ := framework.NewPodInfo(pod)
		// One that its own terms select may be the first of its kind.
		if slices.ContainsFunc(info.RequiredAffinityTerms, func(term fwk.AffinityTerm) bool { return !term.Matches(pod, nil) }) {
			terms = append(terms, info.RequiredAffinityTerms...)
		}
	}
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(terms, func(term fwk.AffinityTerm) bool {
			_, selectsNamespaces := term.NamespaceSelector.Requirements()
			return (selectsNamespaces || term.Namespaces.Has(pod.Namespace)) && term.Selector.Matches(labels.Set(pod.Labels))
		})
	}
}
