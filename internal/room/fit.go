package room

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// depth is how much of what is yet to come counts as taken.
type depth int

const (
	asShown depth = iota
	afterFlights
	afterSeats
)

// relief is the pods that make way for a request.
type relief struct {
	// pods are by the index of their node.
	pods map[int][]fwk.PodInfo
	// preempts says that all below priority do too.
	preempts bool
	priority int32
}

func reliefOf(pods []bound) (r relief) {
	for _, pod := range pods {
		if r.pods == nil {
			r.pods = map[int][]fwk.PodInfo{}
		}
		r.pods[pod.node] = append(r.pods[pod.node], pod.PodInfo)
	}
	return r
}

// view is the nodes as one request finds them.
type view struct {
	depth
	relief
	// own is the part of what is flying or seated that is its own.
	own map[cell]int64
}

// cell is one resource of one node.
type cell struct {
	*column
	node int
}

// leaving are the pods of a node that make way.
func (s *stock) leaving(n int, r *relief) []fwk.PodInfo {
	if !r.preempts || s.lowest[n] >= r.priority {
		return r.pods[n]
	}
	return slices.DeleteFunc(slices.Clone(s.nodes[n].Pods), func(info fwk.PodInfo) bool {
		return helpers.PodPriority(info.GetPod()) >= r.priority && !slices.Contains(r.pods[n], info)
	})
}

// room is what a node has free of a resource, once some pods have left it. It may be negative.
func (s *stock) room(c *column, n int, v *view, leaving []fwk.PodInfo) int64 {
	room := c.free[n]
	if v.depth >= afterFlights {
		room -= c.flying[n]
	}
	if v.depth >= afterSeats {
		room -= c.seated[n]
	}
	if v.own != nil {
		room += v.own[cell{c, n}]
	}
	if leaving != nil {
		room += s.sum(c, n, leaving)
	}
	return room
}

// fit is how many pods of a shape a node takes.
func (s *stock) fit(sh *shape, at spot, v *view) int64 {
	leaving := s.leaving(at.node, &v.relief)
	pods := s.piecesAt(sh, at, leaving)
	for i := 0; pods > 0 && i < len(sh.terms); i++ {
		pods = times(s.room(sh.terms[i].column, at.node, v, leaving), sh.terms[i].on(at.node), pods)
	}
	return pods
}

// fitting is how many pods of a shape the nodes take, up to a number.
func (s *stock) fitting(sh *shape, v *view, enough int64) (pods int64) {
	plain, counted := v.pods == nil && v.own == nil && (!v.preempts || v.priority <= s.lowestOfAll), &sh.counted[v.depth]
	if plain && counted.version == s.version {
		return min(counted.pods, enough)
	}
	for i := 0; pods < enough && i < len(sh.spots); i++ {
		pods += s.fit(sh, sh.spots[i], v)
	}
	if plain && pods < enough {
		counted.version, counted.pods = s.version, pods
	}
	return min(pods, enough)
}

func (s *stock) piecesAt(sh *shape, at spot, leaving []fwk.PodInfo) int64 {
	if leaving == nil || !sh.takesPieces() {
		return at.pieces
	}
	return s.pieces(sh, at.node, func(pod *corev1.Pod) bool {
		return s.ended[pod] || slices.ContainsFunc(leaving, func(info fwk.PodInfo) bool { return info.GetPod() == pod })
	})
}

func (s *stock) hasEnded(pod *corev1.Pod) bool { return s.ended[pod] }

// pieces is how many pods of a shape a node's cards and devices take once some pods have gone. Nil stands for all pods.
func (s *stock) pieces(sh *shape, n int, gone func(*corev1.Pod) bool) int64 {
	pods := int64(unlimited)
	if sh.Apart {
		pods = 1
	}
	switch {
	case sh.Shares == nil:
	case !s.cards.shared(n):
		if sh.Requests[gpu.Count] == 0 {
			return 0
		}
	case gone == nil:
		pods = min(pods, sh.Shares.Room(s.cards.empty(n)))
	default:
		pods = min(pods, sh.Shares.Room(s.cards.without(n, gone)))
	}
	if len(sh.Devices)+len(sh.served) == 0 {
		return pods
	}
	released := s.releasedOn(n, gone)
	for _, name := range s.servedOn(sh, n) {
		pods = min(pods, s.devices.room(n, sh.served[name], released))
	}
	for _, alternatives := range sh.Devices {
		var served int64
		for _, wanted := range alternatives {
			served += s.devices.room(n, wanted, released)
		}
		pods = min(pods, served)
	}
	return pods
}

// releasedOn returns a test for the claims all of whose pods are on a node and have gone.
func (s *stock) releasedOn(n int, gone func(*corev1.Pod) bool) func(*resourceapi.ResourceClaim) bool {
	return func(claim *resourceapi.ResourceClaim) bool {
		stays := func(user resourceapi.ResourceClaimConsumerReference) bool {
			return !slices.ContainsFunc(s.nodes[n].Pods, func(info fwk.PodInfo) bool {
				pod := info.GetPod()
				return pod.Name == user.Name && pod.Namespace == claim.Namespace && gone(pod)
			})
		}
		return gone == nil || len(claim.Status.ReservedFor) > 0 && !slices.ContainsFunc(claim.Status.ReservedFor, stays)
	}
}
