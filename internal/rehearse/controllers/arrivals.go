package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/workload"
)

// event is a move of any of the release's pods, also of one that first waits in a queue.
type event struct {
	Move
	pod    *workload.Pod
	queued bool
}

// Arrival is a new pod of the release on its node.
type Arrival struct {
	scheduler.Bound
	Origin Origin
	// At is the Progress at which it came.
	At int
	// Passes says that it is gone by the end, or will be. Of such pods, only those of a set that run at once are listed.
	Passes bool
	// These are its set's.
	TakesTurns, Hook, PerNode bool
	// Queued says that a queue decides when it gets a node, and Elastic that a node may be added for it.
	Queued, Elastic bool
	// Beside are the old pods that stay until the first new one of its set is ready.
	Beside []*corev1.Pod
}

// Progress counts the comings and goings of the release's pods so far.
func (m *Manager) Progress() int { return len(m.course) }

// Arrivals are those up to some Progress.
func (m *Manager) Arrivals(end int) (arrivals []Arrival) {
	sets := map[*workload.Replicas][]int{}
	for at, e := range m.course[:end] {
		set := e.pod.Revision.Set
		sets[set] = append(sets[set], at)
	}
	for set, events := range sets {
		arrivals = append(arrivals, m.arrivalsOf(set, events)...)
	}
	slices.SortFunc(arrivals, func(a, b Arrival) int { return a.At - b.At })
	return arrivals
}

func (m *Manager) arrivalsOf(set *workload.Replicas, events []int) (arrivals []Arrival) {
	var came, together []int
	var beside []*corev1.Pod
	left, surges := map[*workload.Pod]bool{}, set.Surges
	for _, at := range events {
		switch e := m.course[at]; {
		case !e.Leaves && e.pod.Revision == set.Current:
			if came = append(came, at); len(left) == 0 {
				together = append(together, at)
			}
		case e.Leaves:
			if left[e.pod], surges = true, surges && len(came) > 0; e.pod.Adopted && e.pod.Revision != set.Current {
				beside = append(beside, e.Pod)
			}
		}
	}
	listed := slices.DeleteFunc(came, func(at int) bool { return set.Finishes || left[m.course[at].pod] })
	passes := len(listed) == 0
	if passes {
		listed = together
	}
	if !surges {
		beside = nil
	}
	elastic := len(listed) > 0 && !set.PerNode && m.growth.mayAddNodeFor(m.course[listed[0]].Pod)
	for _, at := range listed {
		e := m.course[at]
		arrivals = append(arrivals, Arrival{
			Bound: e.Bound, Origin: runOf(set).origin(set.TemplatePath), At: at, Passes: passes,
			TakesTurns: set.TakesTurns, Hook: set.Hook, PerNode: set.PerNode,
			Queued: e.queued || m.yuniKorn.waited[set], Elastic: elastic && !e.Named, Beside: beside,
		})
	}
	return arrivals
}

// mayAddNodeFor is true if a lack of nodes would be no error for a pod.
func (g *growth) mayAddNodeFor(placed *corev1.Pod) bool {
	pod := new(*placed)
	pod.Spec.NodeName = ""
	return !g.beyondPresentNodes(cause.Cause{}, pod).Fails()
}
