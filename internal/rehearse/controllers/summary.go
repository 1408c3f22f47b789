package controllers

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
)

// Summary is what became of a workload.
type Summary struct {
	Origin
	// Restarts says that its running pods are replaced, or would be if its rollout got that far.
	Restarts   bool
	Placements []report.Placement
	// Sample is one of its new pods before admission, or nil if it makes none.
	Sample *corev1.Pod
}

// Summaries describes each workload, in the order of their appearance.
func (m *Manager) Summaries() []Summary {
	var summaries []Summary
	for _, w := range m.workloads {
		summary := Summary{Origin: Origin{w.ref, w.templatePath}, Sample: w.sample, Restarts: w.restarts || len(w.oldPods()) > 0 && !w.controller.done()}
		onNode := map[string]int{}
		for _, p := range w.current.pods {
			if p.Spec.NodeName != "" {
				onNode[p.Spec.NodeName]++
			}
		}
		for _, node := range slices.Sorted(maps.Keys(onNode)) {
			summary.Placements = append(summary.Placements, report.Placement{Object: w.ref, Node: node, Pods: onNode[node]})
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// Tight reports whether several workloads competed for the last room on the nodes.
func (m *Manager) Tight() bool {
	placing := 0
	for _, w := range m.workloads {
		if slices.ContainsFunc(w.current.pods, func(p *pod) bool { return p.placed }) && w.kind != daemonSetKind {
			placing++
		}
	}
	return m.tight && (placing > 1 || placing == 1 && slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.kind == daemonSetKind }))
}
