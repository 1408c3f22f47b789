package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/workload"
)

// Pods are some of a release's, with their claims for devices. A claim that several share is there once.
type Pods struct {
	// Placed have a node, and each of Allocated is reserved for one of them.
	Placed    []*corev1.Pod
	Allocated []*resourceapi.ResourceClaim

	Unplaced    []LikePods
	Unallocated []LikeClaims

	claims sets.Set[string]
}

// LikePods are so many pods like one.
type LikePods struct {
	Pod   *corev1.Pod
	Count int
}

// LikeClaims are so many ResourceClaims like one.
type LikeClaims struct {
	Claim *resourceapi.ResourceClaim
	Count int
}

// wanted is what one pod set comes to: pods on nodes, and more that have none.
type wanted struct {
	set     *workload.Replicas
	placed  []*corev1.Pod
	missing int
	// pending is one of those that admission let through, if there is any.
	pending *corev1.Pod
}

// ComesTo notes what each pod set wants now, before any autoscaler is tried further, and returns a function that tells the rest.
func (m *Manager) ComesTo() func() (lasting, jobs Pods) {
	var all []wanted
	for _, r := range m.runs {
		for _, set := range r.w.Sets {
			if !r.w.Hook && r.ofRelease() && (set.Finishes || !r.abandoned) {
				all = append(all, r.wanted(set))
			}
		}
	}
	moves := m.Moves()
	return func() (lasting, jobs Pods) {
		allocated := map[types.UID][]*resourceapi.ResourceClaim{}
		for _, move := range moves {
			allocated[move.Pod.UID] = append(allocated[move.Pod.UID], move.ResourceClaims...)
		}
		for _, w := range all {
			if w.set.Finishes {
				jobs.add(m.API, w, allocated)
			} else {
				lasting.add(m.API, w, allocated)
			}
		}
		return lasting, jobs
	}
}

// ofRelease is false of a workload that is played only because one of the release's autoscalers scales it.
func (r *run) ofRelease() bool {
	if r.parent != nil {
		return r.parent.ofRelease()
	}
	return !r.unstated
}

func (r *run) wanted(set *workload.Replicas) wanted {
	w, pods, count := wanted{set: set}, set.Current.Pods, set.Count
	switch {
	case set.Finishes:
		// Those that have succeeded are no longer the revision's.
		pods = slices.Concat(pods, slices.DeleteFunc(slices.Clone(r.admitted), func(p *workload.Pod) bool { return p.Revision.Set != set || p.State != workload.Gone }))
	case set.Controller.Done():
		// Some controllers leave old pods as they are.
		pods = set.Pods()
		count = max(count, len(pods))
	}
	for _, p := range pods[:min(len(pods), count)] {
		if w.pending = p.Pod; p.Spec.NodeName != "" {
			w.placed = append(w.placed, p.Pod)
		}
	}
	w.missing = count - len(w.placed)
	return w
}

func (p *Pods) add(api *apiserver.Server, w wanted, allocated map[types.UID][]*resourceapi.ResourceClaim) {
	for _, pod := range w.placed {
		p.addPlaced(api, pod, allocated[pod.UID])
	}
	if w.missing > 0 {
		p.AddUnplaced(api, w.sample(api), w.missing)
	}
}

// AddUnplaced adds so many pods like one, with the claims that they would have.
func (p *Pods) AddUnplaced(api *apiserver.Server, sample *corev1.Pod, count int) {
	p.Unplaced = append(p.Unplaced, LikePods{sample, count})
	for _, claim := range dra.ClaimsOf(api, sample) {
		switch {
		case claim.ResourceClaim == nil:
		case !claim.Shared():
			p.Unallocated = append(p.Unallocated, LikeClaims{claim.ResourceClaim, count})
		case p.isNew(claim.Name):
			p.Unallocated = append(p.Unallocated, LikeClaims{claim.ResourceClaim, 1})
		}
	}
}

// sample is a pod as the missing ones would be admitted.
func (w wanted) sample(api *apiserver.Server) *corev1.Pod {
	switch {
	case w.pending != nil:
		return w.pending
	case w.set.Current.Refused != nil:
		return api.WithDefaults(w.set.Current.Refused)
	}
	return api.WithDefaults(w.set.Current.NewPod())
}

// addPlaced takes the claims that the rehearsal allocated for the pod, and finds those that had their devices before.
func (p *Pods) addPlaced(api *apiserver.Server, pod *corev1.Pod, claims []*resourceapi.ResourceClaim) {
	p.Placed = append(p.Placed, pod)
	for _, claim := range dra.ClaimsOf(api, pod) {
		claims = append(claims, claim.ResourceClaim)
	}
	if extended := pod.Status.ExtendedResourceClaimStatus; extended != nil {
		claims = append(claims, apiserver.Get[resourceapi.ResourceClaim](api, pod.Namespace, extended.ResourceClaimName))
	}
	for _, claim := range claims {
		if claim != nil && claim.Status.Allocation != nil && p.isNew(claim.Name) {
			reserved := *claim
			reserved.Status.ReservedFor = []resourceapi.ResourceClaimConsumerReference{{UID: pod.UID}}
			p.Allocated = append(p.Allocated, &reserved)
		}
	}
}

// isNew is true only the first time.
func (p *Pods) isNew(claim string) bool {
	if p.claims == nil {
		p.claims = sets.New[string]()
	}
	defer p.claims.Insert(claim)
	return !p.claims.Has(claim)
}

// PodsOn are pods that have their nodes on a cluster.
func PodsOn(api *apiserver.Server, placed []*corev1.Pod) (pods Pods) {
	pods.add(api, wanted{placed: placed}, nil)
	return pods
}
