package controllers

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Summary is what became of a release's workloads.
type Summary struct {
	Placements []cause.Placement
	// Restarts are the workloads whose running pods are replaced, or would be if their rollout got that far.
	Restarts []cause.Ref
	// Pods holds one pod for each template that makes any, for dry runs.
	Pods []Pod
	// Starts has one for each template, for questions about its images.
	Starts []*Start
	// InCohort says that it holds accelerators of a cohort, so that what others are about to take decides what it borrows.
	InCohort bool
}

// Pod is a pod as its controller sends it.
type Pod struct {
	Origin
	Pod *corev1.Pod
}

// Summary has the workloads in the order of their appearance.
func (m *Manager) Summary() (summary Summary) {
	summary.Starts, summary.InCohort = m.starts, m.kueue.loans.shared
	for _, r := range m.runs {
		stated, onNode, restarts := r.origin("").Workload, map[string]int{}, r.restarts
		for _, set := range r.w.Sets {
			restarts = restarts || len(set.OldPods()) > 0 && !set.Controller.Done()
			for _, p := range set.Current.Pods {
				onNode[p.Spec.NodeName]++
			}
			origin := r.origin(set.TemplatePath)
			if sample := r.samples[set]; sample != nil && !slices.ContainsFunc(summary.Pods, func(p Pod) bool { return p.Origin == origin }) {
				summary.Pods = append(summary.Pods, Pod{origin, sample})
			}
		}
		delete(onNode, "")
		for _, node := range slices.Sorted(maps.Keys(onNode)) {
			summary.Placements = append(summary.Placements, cause.Placement{Workload: stated, Node: node, Pods: onNode[node]})
		}
		if restarts && !slices.Contains(summary.Restarts, stated) {
			summary.Restarts = append(summary.Restarts, stated)
		}
	}
	return summary
}

// Started reports whether the release has any workload so far.
func (m *Manager) Started() bool {
	return slices.ContainsFunc(m.runs, func(r *run) bool { return len(r.w.Sets) > 0 })
}

// NodesContended reports whether several pod sets competed for the last room on the nodes.
func (m *Manager) NodesContended() bool {
	placing, daemons := 0, false
	for _, set := range setsOf(m.runs) {
		if daemons = daemons || set.PerNode; !set.PerNode && slices.ContainsFunc(set.Current.Pods, func(p *workload.Pod) bool { return p.Placed }) {
			placing++
		}
	}
	return m.pods.tight && (placing > 1 || placing == 1 && daemons)
}
