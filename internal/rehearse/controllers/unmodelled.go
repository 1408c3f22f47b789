package controllers

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

func waitsIn(queueName string) string {
	return fmt.Sprintf("they wait in queue %s, and Berth's model of Kueue covers only new Jobs and JobSets", queueName)
}

// beyondModel is true of a pod whose place Berth cannot judge, and says why in the report.
func (m *Manager) beyondModel(p *pod) bool {
	switch why := m.otherPlacer(p); {
	case why != "":
		m.SkipPart("the placement of the pods", p.set.ref, why)
	case !m.Snapshot.KnowsNodes():
		m.skip(m.Snapshot.NodesGap())
	default:
		if len(p.Spec.ResourceClaims) > 0 {
			m.API.Skip(shim.Gap("resource claims", "Berth does not model dynamic resource allocation"))
		}
		return false
	}
	return true
}

// otherPlacer says what decides a pod's place besides the default scheduler and HAMi, or returns "".
func (m *Manager) otherPlacer(p *pod) string {
	w, spec := p.set.workload, &p.Spec
	queueName, name := cmp.Or(w.queue, queue.NameOf(m.API, p)), cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	switch {
	case queueName != "" && w.admission == undecided:
		return waitsIn(queueName)
	case len(spec.SchedulingGates) > 0:
		w.remark(report.Finding{
			Code: "schedule/gated", Severity: report.Warning, Fields: w.paths("spec.schedulingGates"),
			Message: fmt.Sprintf("the pods of %s wait until something removes their scheduling gate %s", w.ref, spec.SchedulingGates[0].Name),
			Help:    "make sure that the controller which owns the gate runs in this cluster",
		})
		return "they have a scheduling gate, and Berth has no model of what removes it"
	case spec.NodeName == "" && !m.Scheduler.Schedules(name):
		w.remark(report.Finding{
			Code: "schedule/other-scheduler", Severity: report.Note, Fields: w.paths("spec.schedulerName"),
			Message: fmt.Sprintf("the pods of %s are placed by scheduler %s, which Berth does not model", w.ref, name),
		})
		return "Berth has no model of scheduler " + name
	}
	return ""
}

// noNodeHolds is the error of a pod that fits no node whatever places it, or nil.
func (m *Manager) noNodeHolds(p *pod) *report.Finding {
	if !m.Snapshot.KnowsNodes() {
		return nil
	}
	c, err := m.Scheduler.ExplainIfEmpty(p.Pod)
	if m.check(err); c == nil {
		return nil
	}
	return new(p.set.schedulerFinding(*c))
}
