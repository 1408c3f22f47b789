package controllers

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// beyondBounds judges by multiplication the pods that were too many to rehearse.
func (w *workload) beyondBounds() []report.Finding {
	have := len(w.current.pods)
	if have == 0 || !w.capped {
		w.API.Skip(shim.Gap("the rollout of "+w.ref.String(), "it stops for a reason that Berth does not model"))
		return nil
	}
	sample := w.current.pods[0].Pod
	for _, use := range shim.Quota(w.API, w.Manager.namespace) {
		excess := shim.Excess{Quota: use.Quota, Resource: corev1.ResourceName(use.Resource), Used: resource.MustParse(use.After), Hard: resource.MustParse(use.Hard)}
		if w.ref.Namespace == "" {
			excess.Requested = w.usage(sample, use.Quota)[excess.Resource]
		}
		f := report.Finding{Code: "quota/exceeded", Severity: report.Error, Object: &w.ref, Shortfalls: []report.Shortfall{{Holder: "ResourceQuota " + use.Quota}}}
		if d := w.demands(f, []shim.Excess{excess}, w.replicas, have, w.oldPods()); !excess.Requested.IsZero() && d[0].needed.Cmp(d[0].free) > 0 {
			return []report.Finding{w.wordDemands(f, d, w.replicas, "pod")}
		}
	}
	if room := have + int(w.Scheduler.Room(sample)); w.current.pods[0].placed && len(w.old) == 0 && helpers.PodPriority(sample) <= 0 && room < w.replicas {
		return w.doubted(Outcome{Findings: []report.Finding{{
			Code: "schedule/resources", Severity: report.Error, Object: &w.ref, Fields: []string{w.replicasPath},
			Message:    fmt.Sprintf("%s wants %d pods, and the nodes have room for at most %d", w.ref, w.replicas, room),
			Shortfalls: []report.Shortfall{podShortfall(w.replicas, room)}, Help: "run fewer replicas, or ask an admin for more nodes",
		}}}).Findings
	}
	w.API.Skip(shim.Gap(fmt.Sprintf("the pods of %s after the first %d", w.ref, MaxPods), "Berth rehearses no more pods of one workload"))
	return nil
}
