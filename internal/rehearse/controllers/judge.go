package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
)

// Outcome is what is wrong once nothing moves.
type Outcome struct {
	Findings []report.Finding
	// Raced are those of the errors that another order of events might avoid.
	Raced []report.Finding
}

// Add appends another outcome.
func (o *Outcome) Add(other Outcome) {
	o.Findings, o.Raced = append(o.Findings, other.Findings...), append(o.Raced, other.Raced...)
}

// JudgeHook says whether a hook that Helm waits for has finished. The pods of one that has not
// are removed, so that what follows is judged on its own.
func (m *Manager) JudgeHook(hook *unstructured.Unstructured) Outcome {
	w := m.find(keyOf(hook))
	if w == nil || !w.finishes {
		return Outcome{}
	}
	outcome := w.judge()
	if !w.controller.done() {
		m.forget(w)
	}
	return outcome
}

// Judge reports on each workload and claim that has not been judged yet, as Helm's --wait would find them.
func (m *Manager) Judge() (outcome Outcome) {
	for _, claim := range m.claims.stated {
		if claim.awaited && !claim.judged && m.Err() == nil {
			claim.judged = true
			outcome.Findings = append(outcome.Findings, m.judgeClaim(claim)...)
		}
	}
	for _, w := range m.workloads {
		if !w.judged && m.Err() == nil {
			outcome.Add(w.judge())
		}
	}
	return outcome
}

func (w *workload) judge() Outcome {
	w.judged = true
	outcome := w.stall()
	outcome.Findings = append(outcome.Findings, w.trySuspended()...)
	outcome.Findings = slices.Concat(outcome.Findings, w.remarks, w.refusedByNode())
	if w.replicas > 0 || w.suspended != "" {
		for _, f := range w.Kubelet.Refusals(w.ref, w.key.namespace, &w.current.template.Spec) {
			f.Object, f.Fields = &w.ref, w.paths(f.Fields...)
			if w.suspended != "" && f.Severity == report.Error && (f.Code == "start/missing-object" || f.Code == "start/missing-key") {
				f.Severity, f.Notes = report.Warning, append(f.Notes, "it may be there by the time that the pods are made")
			}
			outcome.Findings = append(outcome.Findings, f)
		}
	}
	return outcome
}

func (m *Manager) judgeClaim(claim *claim) []report.Finding {
	if m.resolve(claim); claim.fault != nil {
		return reported(*claim.fault)
	}
	mounts := func(w *workload) bool {
		return (!w.controller.done() || w.unplayed) && claim.indexIn(&w.current.template.Spec) >= 0
	}
	// A consumer that is stuck, or that was refused, is the cause. One that waits to be resumed may yet bind it.
	if claim.bound || claim.Class == nil || slices.ContainsFunc(m.workloads, mounts) || m.refusedWorkload() {
		return nil
	}
	// Someone else's pod may have been waiting for the claim.
	if slices.ContainsFunc(apiserver.List[corev1.Pod](m.API, claim.namespace), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" && claim.indexIn(&p.Spec) >= 0 }) {
		return nil
	}
	f := report.Finding{
		Code: "reference/unused-claim", Severity: report.Error, Object: claim.ref, Fields: []string{"spec.storageClassName"},
		Message: fmt.Sprintf("%s never binds, because no pod of the release mounts it", claim.ref),
		Notes:   []string{fmt.Sprintf("StorageClass %s binds a claim only for its first pod, and Helm's --wait waits for every claim", claim.Class.Name)},
		Help:    "leave the claim out, mount it, or use a class that binds at once",
	}
	if slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.replicas > 0 && claim.indexIn(&w.current.template.Spec) >= 0 }) {
		f.Message = fmt.Sprintf("%s never binds, because its pod names a node and so skips the scheduler", claim.ref)
		f.Help = "choose the node with a node selector instead of nodeName"
	}
	switch {
	case m.Unwaited:
		f.Severity, f.Notes = report.Warning, []string{fmt.Sprintf("StorageClass %s binds a claim only for its first pod, and whatever waits for the claim until then times out", claim.Class.Name)}
	case m.Operated:
		f.Severity, f.Notes = report.Warning, append(f.Notes, "an operator's pod may mount it")
	}
	return []report.Finding{f}
}

func (m *Manager) refusedWorkload() bool {
	return slices.ContainsFunc(m.refused.UnsortedList(), func(k key) bool {
		return k.kind.Group == "apps" || k.kind == jobKind || k.kind.Kind == "Pod"
	})
}

// reported drops a blank finding, which stands for a cause that is reported elsewhere.
func reported(f report.Finding) []report.Finding {
	if f.Code == "" {
		return nil
	}
	return []report.Finding{f}
}
