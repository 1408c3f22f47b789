package controllers

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// stall says why a workload is short: the last refusal of each kind that it met.
func (w *workload) stall() (outcome Outcome) {
	if w.controller.done() {
		return outcome
	}
	awaited := []*podSet{w.current}
	if w.kind == statefulSetKind {
		// It waits for old pods too.
		awaited = append(awaited, w.old...)
	}
	outcome.Findings = slices.Clone(w.blocked)
	stuck := w.blocked != nil
	for _, set := range awaited {
		if set.refusal != nil {
			stuck = true
			outcome.Add(set.refused())
		}
		if i := slices.IndexFunc(set.pods, func(p *pod) bool { return p.state == waiting }); i >= 0 {
			stuck = true
			outcome.Add(set.unplaced(set.pods[i]))
		}
		if stuck {
			return w.doubted(outcome)
		}
	}
	return Outcome{Findings: w.beyondBounds()}
}

// refused words the API server's answer to the set's last pod.
func (s *podSet) refused() (outcome Outcome) {
	for _, f := range shim.Attribute(s.refusal, s.ref, s.templatePath) {
		switch {
		case s.alreadyReported(f):
		case f.Code == "quota/exceeded" && len(f.Shortfalls) > 0:
			f = s.overQuota(f, s.exceeded)
			if outcome.Findings = append(outcome.Findings, f); s.racesForQuota() {
				outcome.Raced = append(outcome.Raced, f)
			}
		default:
			outcome.Findings = append(outcome.Findings, f)
		}
	}
	outcome.Findings = append(outcome.Findings, s.nextObstacle()...)
	return outcome
}

// alreadyReported is true of the absence of something that the chart failed to create.
func (s *podSet) alreadyReported(f report.Finding) bool {
	spec := &s.template.Spec
	missing, ok := map[report.Code]key{
		"reference/missing-service-account": {snapshot.ServiceAccount, s.key.namespace, spec.ServiceAccountName},
		"reference/missing-priority-class":  {snapshot.PriorityClass, "", spec.PriorityClassName},
		"reference/missing-runtime-class":   {schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}, "", ptr.Deref(spec.RuntimeClassName, "")},
	}[f.Code]
	return ok && s.Manager.refused.Has(missing)
}

// racesForQuota is true if the order of events could have left the workload more quota.
func (w *workload) racesForQuota() bool {
	rivals, transient := 0, false
	for _, other := range w.workloads {
		if !other.abandoned {
			rivals++
			transient = transient || other.finishes || len(other.old) > 0
		}
	}
	grewOldSet := slices.ContainsFunc(w.oldPods(), func(p *pod) bool { return !p.adopted })
	return rivals > 1 && transient || grewOldSet
}

// doubted turns errors about room into warnings where the snapshot cannot settle them.
func (w *workload) doubted(outcome Outcome) Outcome {
	for i, f := range outcome.Findings {
		contended := f.Code == "quota/exceeded" || f.Code == "quota/rollout-blocked" || f.Code.Stage() == "schedule"
		switch {
		case f.Severity != report.Error || !contended:
			continue
		case w.blind:
			w.API.Skip(shim.Gap("the running pods of "+w.ref.String(), "the snapshot lacks them or their ReplicaSets, so the room that they give back is unknown"))
		case f.Code.Stage() == "schedule" && w.kind != daemonSetKind && w.Snapshot.Autoscaled():
			w.API.Skip(shim.Gap("nodes that an autoscaler may add", "Berth sees only the nodes that exist"))
		case f.Code == "schedule/resources" && w.wantsDevices():
			w.API.Skip(shim.Gap("devices that a DeviceClass serves", "Berth does not model dynamic resource allocation"))
		default:
			continue
		}
		outcome.Findings[i].Severity, outcome.Raced = report.Warning, nil
	}
	return outcome
}

// wantsDevices is true of a workload with an extended resource that needs no node to advertise it.
func (w *workload) wantsDevices() bool {
	served := sets.New[string]()
	for _, class := range w.API.List(deviceClassKind, "") {
		name, _, _ := unstructured.NestedString(class.Object, "spec", "extendedResourceName")
		served.Insert(name, resourcev1.ResourceDeviceClassPrefix+class.GetName())
	}
	for _, c := range snapshot.Containers(&w.current.template.Spec) {
		for name := range c.Resources.Limits {
			if served.Has(string(name)) {
				return true
			}
		}
	}
	return false
}

// onBehalf attributes findings about an object that the controller makes, and that the workload holds at a path.
func (w *workload) onBehalf(findings []report.Finding, made, path string) []report.Finding {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Severity != report.Error })
	for i, f := range findings {
		if f.Object != nil {
			findings[i].Message = strings.Replace(f.Message, f.Object.String(), fmt.Sprintf("%s of %s", made, w.ref), 1)
		}
		findings[i].Object = &w.ref
	}
	findings = shim.Attribute(findings, w.ref, path)
	for i, f := range findings {
		if w.kind == deploymentKind && f.Code == "quota/exceeded" {
			findings[i].Notes = append(f.Notes, "old ReplicaSets count too, and are deleted only after a rollout has finished")
			findings[i].Help = "delete an old ReplicaSet and lower revisionHistoryLimit, or " + strings.TrimPrefix(f.Help, "ask for less, or ")
		}
	}
	return findings
}

func podsOf(pods []*pod, keep func(*pod) bool) []*corev1.Pod {
	var kept []*corev1.Pod
	for _, p := range pods {
		if keep(p) {
			kept = append(kept, p.Pod)
		}
	}
	return kept
}

func onNode(p *pod) bool { return p.Spec.NodeName != "" && p.state != waiting }
