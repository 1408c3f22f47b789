package controllers

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// schedulerFinding words a cause of the scheduler's, whose fields are paths in the pod.
func (w *workload) schedulerFinding(c cause.Cause) report.Finding {
	c.Object = cause.Ref{Kind: schema.GroupKind{Kind: w.ref.Kind}, Name: w.ref.Name}
	f := wording.Release{}.Finding(c, "")
	f.Object, f.Fields = &w.ref, w.paths(f.Fields...)
	return f
}

// cardRefusal plays the webhooks of the scheduler's extensions, which may change the pod.
func (s *podSet) cardRefusal(pod *corev1.Pod) (refusal []report.Finding) {
	for _, c := range s.Scheduler.Admit(pod) {
		if f := s.schedulerFinding(c); c.Fails() {
			f.Object, f.Fields = nil, c.Fields
			refusal = append(refusal, f)
		} else if s == s.current || c.Effect == cause.Blocks {
			s.remark(f)
		}
	}
	return refusal
}
