package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
)

// refusedByNode judges the pods that skip the scheduler by naming their node, as that node's kubelet would.
func (w *workload) refusedByNode() []report.Finding {
	for _, p := range w.current.pods {
		if w.current.template.Spec.NodeName == "" || !p.placed || w.Err() != nil {
			continue
		}
		c, err := w.Scheduler.KubeletRefusal(p.Pod)
		if w.check(err); c != nil {
			return []report.Finding{w.schedulerFinding(*c)}
		}
	}
	return nil
}

// warnOfSharedDisks looks at a pod that has just got its node. Whether a volume really
// refuses a second node, or draws the pod to its first, depends on the driver.
func (m *Manager) warnOfSharedDisks(p *pod) {
	for _, claim := range m.claimsOf(p) {
		i := claim.indexIn(&p.set.template.Spec)
		if i < 0 || !claim.attachesToOneNode() {
			continue
		}
		if slices.ContainsFunc(m.Scheduler.PodsOf(p.Namespace), func(other *corev1.Pod) bool {
			return other.Spec.NodeName != p.Spec.NodeName && claim.indexIn(&other.Spec) >= 0
		}) {
			p.set.remark(report.Finding{
				Code: "start/volume-attached", Severity: report.Warning, Fields: p.set.paths(fmt.Sprintf("spec.volumes[%d].persistentVolumeClaim.claimName", i)),
				Message: fmt.Sprintf("a pod of %s may not start, because a pod on another node has claim %s, which is ReadWriteOnce", p.set.ref, claim.Name),
				Help:    "run one replica and let its old pod stop first, or use a ReadWriteMany claim",
			})
		}
	}
}

func (c *claim) attachesToOneNode() bool {
	if c.Volume != nil && (c.Volume.Spec.HostPath != nil || c.Volume.Spec.NFS != nil) {
		return false
	}
	return c.PersistentVolumeClaim != nil && slices.Equal(c.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce})
}
