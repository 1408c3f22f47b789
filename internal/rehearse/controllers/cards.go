package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/report"
)

// sharedDemands returns what a pod asks of HAMi, which leaves alone the pods of other schedulers.
func (m *Manager) sharedDemands(pod *corev1.Pod) []gpu.Demand {
	demands := gpu.Demands(pod)
	handled := slices.Contains([]string{"", corev1.DefaultSchedulerName, gpu.SchedulerName}, pod.Spec.SchedulerName)
	if len(demands) == 0 || !handled || !m.Scheduler.SharesCards() {
		return nil
	}
	return demands
}

// cardRefusal plays HAMi's webhook, which may change the pod, and warns of containers that take whole cards.
func (s *podSet) cardRefusal(pod *corev1.Pod) (refusal []report.Finding) {
	demands := s.sharedDemands(pod)
	if len(demands) == 0 {
		return nil
	}
	gpu.StateCounts(pod)
	for _, demand := range demands {
		if demand.Whole && s == s.current {
			s.remark(report.Finding{
				Code: "schedule/whole-gpu", Severity: report.Warning, Container: demand.Container,
				Message: fmt.Sprintf("container %s of %s sets no usable %s, so it takes all the memory of each of its GPUs", demand.Container, s.ref, gpu.Memory),
				Fields:  s.paths(fmt.Sprintf("%s.resources.limits[%s]", demand.Path, gpu.Memory)),
				Help:    fmt.Sprintf("set %s to the MiB that it needs on each card, or %s to 100 if it needs all", gpu.Memory, gpu.Percentage),
			})
		}
	}
	for _, objection := range gpu.Objections(pod) {
		f := report.Finding{
			Code: "security/gpu-webhook", Severity: report.Error, Fields: []string{objection.Field}, Help: objection.Help,
			Message: fmt.Sprintf("HAMi refuses the GPU pod of %s because %s", s.ref, objection.Why),
		}
		if objection.Recent {
			f.Severity, f.Fields, f.Notes = report.Warning, s.paths(objection.Field), []string{"HAMi does so from v2.10, and a snapshot does not show its version"}
			s.remark(f)
		} else {
			refusal = append(refusal, f)
		}
	}
	return refusal
}

// cardQuota is what a namespace has left under the keys that HAMi enforces, whatever a quota's scopes.
func (m *Manager) cardQuota(namespace string) map[corev1.ResourceName]int64 {
	left := map[corev1.ResourceName]int64{}
	for _, quota := range apiserver.List[corev1.ResourceQuota](m.API, namespace) {
		for _, name := range []corev1.ResourceName{gpu.MemoryQuota, gpu.CoresQuota} {
			// Which of several quotas HAMi obeys is a matter of timing, so take the most generous.
			if hard, ok := quota.Spec.Hard[name]; ok {
				left[name] = max(left[name], hard.Value()-m.Scheduler.CardsHeld(namespace)[name])
			}
		}
	}
	return left
}

// CardPeak is the most that the deployment's namespace has held under one of HAMi's quota keys.
func (m *Manager) CardPeak(name corev1.ResourceName) int64 {
	return m.cardPeak[name]
}

// watchCards raises the peak. Call it before a pod leaves its node.
func (m *Manager) watchCards(leaving *corev1.Pod) {
	if len(gpu.Held(leaving)) == 0 {
		return
	}
	for name, held := range m.Scheduler.CardsHeld(m.namespace) {
		m.cardPeak[name] = max(m.cardPeak[name], held)
	}
}
