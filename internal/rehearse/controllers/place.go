package controllers

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/report"
)

// schedule offers each waiting pod to the scheduler once.
func (m *Manager) schedule() {
	queue := slices.Clone(m.pending)
	slices.SortStableFunc(queue, func(a, b *pod) int {
		return cmp.Or(cmp.Compare(helpers.PodPriority(b.Pod), helpers.PodPriority(a.Pod)), m.bySize(a, b))
	})
	// Where one of a set's like pods fails, so would the others.
	failed := map[*podSet]bool{}
	for _, p := range queue {
		if p.state != waiting || p.triedAt == m.moment(p) || m.Err() != nil {
			continue
		}
		if !failed[p.set] && m.place(p) {
			p.state = ready
			m.moves++
			continue
		}
		p.triedAt, failed[p.set] = m.moment(p), !p.set.distinct
	}
	m.pending = slices.DeleteFunc(m.pending, func(p *pod) bool { return p.state != waiting })
}

// moment changes whenever a pod that found no node might now find one.
func (m *Manager) moment(p *pod) int {
	if scheduler.Relational(p.Pod) {
		return m.openings + m.chosen
	}
	return m.openings
}

func (m *Manager) bySize(a, b *pod) int {
	if !m.order.LargestFirst || a.set == b.set {
		return 0
	}
	return m.Scheduler.CompareSize(a.Pod, b.Pod)
}

// place reports whether a pod now has a node, or must be assumed to get one.
func (m *Manager) place(p *pod) bool {
	request, mountable := m.request(p)
	if !mountable {
		return false
	}
	if m.beyondModel(p) {
		if m.noNodeHolds(p) != nil {
			return false
		}
		m.claims.consume(request, nil)
		return true
	}
	if p.Spec.NodeName != "" {
		p.placed = m.Scheduler.Occupy(p.Pod)
		return p.placed
	}
	var placement *scheduler.Placement
	var err error
	m.API.WithGates(func() { placement, err = m.Scheduler.Place(request) })
	if m.check(err); placement == nil {
		return false
	}
	p.Pod, p.placed = placement.Pod, true
	m.chosen++
	m.tight = m.tight || placement.Tight
	m.claims.consume(request, placement.Volumes)
	m.evict(p, placement.Victims)
	m.warnOfSharedDisks(p)
	return true
}

// evict lets the release's own controllers see their losses. Others' victims keep their quota, as their replacements would.
func (m *Manager) evict(preemptor *pod, victims []*corev1.Pod) {
	if len(victims) == 0 {
		return
	}
	m.openings++
	for _, w := range m.workloads {
		for _, p := range w.pods() {
			if slices.ContainsFunc(victims, func(victim *corev1.Pod) bool { return victim.UID == p.UID }) {
				p.delete()
			}
		}
	}
	w := preemptor.set.workload
	w.remark(report.Finding{
		Code: "schedule/preempts", Severity: report.Warning, Fields: w.paths("spec.priorityClassName"),
		Message: fmt.Sprintf("%s gets its room by evicting pods of lower priority", w.ref),
		Help:    "ask for less, wait for room, or use a priority class with preemptionPolicy: Never",
	})
}

// paths turns paths in a pod into paths in its workload.
func (w *workload) paths(inPod ...string) []string {
	paths := slices.Clone(inPod)
	for i := range paths {
		if w.templatePath != "" {
			paths[i] = w.templatePath + "." + paths[i]
		}
	}
	return paths
}
