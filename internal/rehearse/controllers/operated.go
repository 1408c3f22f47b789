package controllers

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/rehearse/operator"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// trackOperated makes one workload of each pod set of a custom resource.
func (m *Manager) trackOperated(object, before *unstructured.Unstructured, hook bool) {
	k := keyOf(object)
	ref, queueName := m.Ref(k.kind.Kind, k.namespace, k.name), queue.NameOf(m.API, object)
	plan, err := operator.PlanOf(object, before)
	var beyondModel string
	switch {
	case err != nil:
		beyondModel = err.Error()
	case hook:
		beyondModel = "it is a hook, and Helm may delete it before its operator has made them"
	case queueName != "" && !plan.Finishes:
		beyondModel = waitsIn(queueName)
	}
	if beyondModel != "" {
		m.Operated = true
		m.SkipPart("the pods", ref, beyondModel)
		return
	}
	var parts []*workload
	for _, set := range plan.PodSets {
		w := &workload{Manager: m, key: k, ref: ref, templatePath: set.TemplatePath, replicasPath: set.CountPath, replicas: set.Count}
		w.current, w.blind = w.newSet(&set.Template, controlledBy(object), nil), before != nil && !m.API.Knows(snapshot.Pod, k.namespace)
		parts = append(parts, w)
	}
	m.workloads = append(m.workloads, parts...)

	switch refusals := parts[0].createFor(plan); {
	case len(refusals) > 0:
		parts[0].remarks = refusals
		hold(parts, "")
	case plan.Suspended && queueName == "":
		m.deleteOperatedPods(k)
		m.Operated = true
		hold(parts, "it is suspended, and Berth has no model of what resumes it; one pod was tried against admission")
	case plan.Finishes:
		for _, w := range parts {
			w.finishes, w.controller = true, &job{workload: w, left: min(w.replicas, MaxPods)}
		}
		m.submit(object, queueName, parts...)
	default:
		runOperated(parts, plan)
	}
}

// createFor makes what an operator makes before any pod, and returns a refusal that is certain.
func (w *workload) createFor(plan *operator.Plan) []report.Finding {
	if plan.Refusal != nil {
		plan.Refusal.Object = &w.ref
		return []report.Finding{*plan.Refusal}
	}
	for _, made := range plan.Objects {
		object := made.DeepCopyObject()
		object.(metav1.Object).SetNamespace(w.key.namespace)
		result := shim.Worded(w.Manager.namespace, w.API.CreateTyped(object))
		if !result.Refused() || result.Findings[0].Code == "upgrade/already-exists" {
			continue
		}
		findings := w.onBehalf(result.Findings, "a "+made.Kind, made.Path)
		if made.Path != "" && findings[0].Code.Stage() == "api" {
			return findings
		}
		// A policy has judged only an outline of the real object, and the upgrade may yet free the quota.
		for _, f := range findings {
			f.Severity, f.Fields = report.Warning, nil
			w.remark(f)
		}
		w.SkipPart("a "+made.Kind, w.ref, "its operator needs it, and it was refused in a way that may not hold for the real one")
		break
	}
	return nil
}

// selectPods returns the snapshot's pods that an operator finds by their labels, and that still exist.
func (m *Manager) selectPods(namespace string, selector labels.Selector) (pods []*unstructured.Unstructured) {
	if selector == nil {
		return nil
	}
	for _, p := range m.Snapshot.List(snapshot.Pod, namespace) {
		if selector.Matches(labels.Set(p.GetLabels())) && m.API.Get(snapshot.Pod, namespace, p.GetName()) != nil {
			pods = append(pods, p)
		}
	}
	return pods
}

func (m *Manager) deleteOperatedPods(owner key) {
	for _, p := range m.selectPods(owner.namespace, operator.PodsOf(owner.kind, owner.name)) {
		m.Delete(snapshot.Pod, owner.namespace, p.GetName())
	}
}

// operated is a pod set that an operator keeps running.
type operated struct {
	*workload
	// rollout is shared by the sets of one resource, or nil.
	rollout *groupRollout
}

func runOperated(parts []*workload, plan *operator.Plan) {
	var rollout *groupRollout
	if plan.Rollout != nil {
		rollout = &groupRollout{*plan.Rollout, parts}
	}
	for i, w := range parts {
		stated, holder := plan.PodSets[i], w.current
		w.controller = operated{w, rollout}
		if rollout != nil {
			holder = w.newSet(&stated.Template, holder.owner, nil)
			w.old = []*podSet{holder}
		}
		for _, existing := range w.livePods(w.selectPods(w.key.namespace, stated.Selector)) {
			holder.adopt(existing)
		}
		if stated.KeepsSurplus {
			w.replicas = max(w.replicas, len(holder.pods))
		}
		if stated.Changed && len(holder.pods) > 0 {
			w.remark(report.Finding{
				Code: "upgrade/not-rolled-out", Severity: report.Warning,
				Message: fmt.Sprintf("the operator of %s leaves its running pods on the old template", w.ref),
				Help:    "delete the pods when you are ready, and the operator makes new ones",
			})
		}
	}
	if plan.MayLag {
		parts[0].SkipPart("the readiness", parts[0].ref, "Helm waits until the operator reports the change as seen, which it may never do while the number of pods stays the same")
	}
}

func (o operated) sync() {
	if o.rollout != nil {
		o.rollout.advance()
	}
	o.current.scale(o.wanted())
}

// wanted leaves out the groups that still have their old pods.
func (o operated) wanted() int {
	if o.rollout == nil || o.replicas == 0 {
		return o.replicas
	}
	return o.replicas / o.rollout.Groups * max(0, o.rollout.Groups-len(o.rollout.oldGroups()))
}

func (o operated) done() bool { return o.current.count(ready) >= o.wanted() }

// groupRollout replaces the pods of several sets in step.
type groupRollout struct {
	operator.Rollout
	parts []*workload
}

// oldGroups holds the pods that are yet to be replaced, by the index of their group.
func (r *groupRollout) oldGroups() map[int][]*pod {
	groups := map[int][]*pod{}
	for _, w := range r.parts {
		for _, p := range w.oldPods() {
			index, _ := strconv.Atoi(p.Labels[r.IndexLabel]) // A pod without one goes last.
			groups[index] = append(groups[index], p)
		}
	}
	return groups
}

// advance removes the groups that are no longer wanted, and the next to be replaced once all new pods are ready.
func (r *groupRollout) advance() {
	groups, allowance := r.oldGroups(), r.AtOnce
	if slices.ContainsFunc(r.parts, func(w *workload) bool { return !w.controller.done() }) {
		allowance = 0
	}
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(groups))) {
		if index < r.Groups {
			if allowance--; allowance < 0 {
				return
			}
		}
		for _, p := range groups[index] {
			p.delete()
		}
	}
}
