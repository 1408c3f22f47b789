package controllers

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/autoscaler"
)

// autoscalers plays those that the release states, and those of the cluster that scale one of its workloads.
type autoscalers struct {
	m      *Manager
	stated sets.Set[cause.Ref]
	// targets are those whose reach is yet to be tried.
	targets []*target
}

func (a *autoscalers) all() (found []autoscaler.Autoscaler) {
	namespaces := sets.New(a.m.API.Namespace())
	for ref := range a.stated {
		namespaces.Insert(ref.Namespace)
	}
	for _, namespace := range sets.List(namespaces) {
		found = append(found, autoscaler.In(a.m.API, namespace)...)
	}
	return slices.DeleteFunc(found, func(by autoscaler.Autoscaler) bool {
		return !a.stated.Has(by.Ref) && a.m.find(by.Target) == nil && !a.m.refused.Has(by.Target)
	})
}

// lower brings new workloads down to their maximum. An autoscaler does that within seconds, so Helm never waits for the rest.
func (a *autoscalers) lower() {
	for _, by := range a.all() {
		r := a.m.find(by.Target)
		if r == nil || r.judged || by.Invalid != nil {
			continue
		}
		if t := newTarget(a.m, by, r.w.Object); t != nil && t.replicas > by.Max && t.modelled() && !t.held() {
			t.scale(by.Max)
		}
	}
}

// Autoscale raises each target to its minimum, once the release has come up. It adds to what was found until then.
func (m *Manager) Autoscale(outcome *Outcome) {
	a := m.autoscalers
	all := a.all()
	for i, by := range all {
		if j := slices.IndexFunc(all[:i], func(other autoscaler.Autoscaler) bool { return other.Target == by.Target }); j >= 0 {
			outcome.Causes = append(outcome.Causes, a.shared(by, all[j])...)
		}
		if t := a.find(by, outcome); t != nil && m.Err() == nil {
			a.annotate(t, outcome)
			a.raise(t, outcome)
		}
	}
}

func (a *autoscalers) shared(by, other autoscaler.Autoscaler) []cause.Cause {
	if !a.stated.Has(by.Ref) {
		by, other = other, by
	}
	if by.TakesOver || other.TakesOver {
		return nil
	}
	c := aboutTarget(cause.ScaleTargetShared, cause.Degrades, by)
	c.Detail = other.Kind.Kind + " " + other.Name
	return []cause.Cause{c}
}

func aboutTarget(rule cause.Rule, effect cause.Effect, by autoscaler.Autoscaler) cause.Cause {
	return cause.Cause{Rule: rule, Effect: effect, Object: by.Ref, Related: by.Target, Fields: []string{"spec.scaleTargetRef"}}
}

// find returns the target if it can be played, and else says why not.
func (a *autoscalers) find(by autoscaler.Autoscaler, outcome *Outcome) *target {
	m, ref := a.m, by.Target
	object, report := m.API.Get(ref.Kind, ref.Namespace, ref.Name), func(c cause.Cause) { outcome.Causes = append(outcome.Causes, c) }
	switch {
	case by.Invalid != nil:
		if a.stated.Has(by.Ref) {
			report(cause.Cause{Rule: cause.ReplicaBoundsDiffer, Object: by.Ref, Fields: by.Invalid})
		}
	case m.refused.Has(ref):
		noteOwner(by, outcome.Causes)
	case object == nil && !m.API.Knows(ref.Kind, ref.Namespace):
		m.API.AddGap(unscalable(by))
	case object == nil:
		c := aboutTarget(cause.ScaleTargetMissing, cause.Degrades, by)
		if m.HasOperators {
			c = c.With(cause.Note{Topic: cause.OperatorMayCreateTarget})
		}
		report(c)
	default:
		t := newTarget(m, by, object)
		if t == nil {
			report(aboutTarget(cause.ScaleTargetFixed, cause.Degrades, by))
		} else if t.modelled() {
			return t
		} else if by.Target != by.Ref {
			m.API.AddGap(unscalable(by))
		}
	}
	return nil
}

// noteOwner names the autoscaler in a conflict over its target's replicas.
func noteOwner(by autoscaler.Autoscaler, causes []cause.Cause) {
	for i, c := range causes {
		if _, conflicts := c.Rule.(cause.FieldConflict); conflicts && c.Object == by.Target && slices.Contains(c.Fields, "spec.replicas") {
			causes[i] = c.With(cause.Note{Topic: cause.AutoscalerOwns, Object: by.Ref})
		}
	}
}

// annotate says what the autoscaler has to do with the course of the release itself.
func (a *autoscalers) annotate(t *target, outcome *Outcome) {
	by := t.by
	if t.run == nil || by.Target == by.Ref {
		return
	}
	t.replicas = min(t.replicas, by.Max)
	for i, c := range outcome.Causes {
		if c.Object == by.Target && isShortage(c) && t.replicas > 1 {
			if by.Min > 1 {
				c.Elsewhere = append(slices.Clip(c.Elsewhere), cause.Field{Object: by.Ref, Path: by.MinPath})
			}
			outcome.Causes[i] = c.With(cause.Note{Topic: cause.AutoscalerHolds, Object: by.Ref, Amount: count(t.replicas)})
		}
	}
	if before := t.run.w.Before; before != nil && t.replicas > 0 && t.replicas < min(t.replicasOf(before), by.Max) {
		rule := cause.ReplicasReset{From: t.replicasOf(before), To: t.replicas}
		outcome.Causes = append(outcome.Causes, cause.Cause{Rule: rule, Effect: cause.Degrades, Object: by.Target, Related: by.Ref, Fields: []string{t.path}})
	}
}

// raise leaves a workload alone that is stuck already.
func (a *autoscalers) raise(t *target, outcome *Outcome) {
	by := t.by
	if t.replicas == 0 && !by.Wakes {
		outcome.Causes = append(outcome.Causes, aboutTarget(cause.ScaleTargetAtZero, cause.Informs, by))
		return
	}
	if t.replicas < by.Min && !by.OnDemand {
		known := append(t.play(), outcome.Causes...)
		if !t.runs() {
			return
		}
		t.scaleAndSettle(by.Min)
		raised := t.judge()
		for _, c := range news(raised.Causes, known) {
			outcome.Causes = append(outcome.Causes, t.raisedBy(c))
		}
		outcome.Raced = append(outcome.Raced, raised.Raced...)
	}
	if !by.Frozen {
		a.targets = append(a.targets, t)
	}
}
