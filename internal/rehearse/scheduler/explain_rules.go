package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

func (e *explanation) selectorFields() []string {
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(e.Pod.Spec.NodeSelector)) {
		fields = append(fields, fmt.Sprintf("spec.nodeSelector[%s]", key))
	}
	if len(e.nodeTerms()) > 0 {
		fields = append(fields, "spec.affinity.nodeAffinity")
	}
	return fields
}

func (e *explanation) nodeTerms() []corev1.NodeSelectorTerm {
	affinity := e.Pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// selectorNotes counts the nodes for each label alone, which shows a misspelling or a clash.
func (e *explanation) selectorNotes() []string {
	var notes []string
	for _, key := range slices.Sorted(maps.Keys(e.Pod.Spec.NodeSelector)) {
		value, matching := e.Pod.Spec.NodeSelector[key], 0
		for _, node := range e.nodes.all {
			if has, ok := node.Node().Labels[key]; ok && has == value {
				matching++
			}
		}
		notes = append(notes, fmt.Sprintf("nodeSelector %s=%s matches %s", key, value, report.Count(matching, "node")))
	}
	for _, term := range e.nodeTerms() {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			parts = append(parts, strings.TrimSpace(fmt.Sprint(r.Key, " ", r.Operator, " ", strings.Join(r.Values, ","))))
		}
		notes = append(notes, "node affinity asks for "+strings.Join(parts, " and "))
	}
	return notes
}

func (e *explanation) explainPorts(f *report.Finding) {
	var ports []string
	for path, c := range snapshot.Containers(&e.Pod.Spec) {
		for i, port := range c.Ports {
			taken := func(node fwk.NodeInfo) bool {
				return node.GetUsedPorts().CheckConflict(port.HostIP, string(port.Protocol), port.HostPort)
			}
			if slices.ContainsFunc(e.refused[byPort], taken) {
				ports, f.Container = append(ports, fmt.Sprintf("%d/%s", port.HostPort, port.Protocol)), c.Name
				f.Fields = append(f.Fields, fmt.Sprintf("%s.ports[%d].hostPort", path, i), fmt.Sprintf("%s.ports[%d].containerPort", path, i))
			}
		}
	}
	f.Code = "schedule/host-port"
	f.Message = fmt.Sprintf("host port %s is taken on every node that a pod of %s could use", strings.Join(ports, ", "), e.Subject)
	f.Help = "use another host port or a Service, or run at most one such pod on each node"
}

func spreadNotes(pod *corev1.Pod) []string {
	var notes []string
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		note := fmt.Sprintf("the spread over %s has maxSkew %d", c.TopologyKey, c.MaxSkew)
		if c.MinDomains != nil {
			note += fmt.Sprintf(" and minDomains %d", *c.MinDomains)
		}
		notes = append(notes, note)
	}
	return notes
}

func affinityNotes(pod *corev1.Pod) []string {
	var notes []string
	for _, term := range fwk.GetPodAffinityTerms(pod.Spec.Affinity) {
		notes = append(notes, fmt.Sprintf("it must share a %s with a pod labelled %s", term.TopologyKey, metav1.FormatLabelSelector(term.LabelSelector)))
	}
	for _, term := range fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity) {
		notes = append(notes, fmt.Sprintf("it must not share a %s with a pod labelled %s", term.TopologyKey, metav1.FormatLabelSelector(term.LabelSelector)))
	}
	return notes
}
