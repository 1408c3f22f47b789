package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/volumes"
)

// judgeClaim says why a claim that Helm waits for does not bind.
func judgeClaim(m *Manager, claim *volumes.Claim) []cause.Cause {
	if m.volumes.Sync(claim, m.retryEpoch); claim.Stuck || claim.Bound || claim.Class == nil {
		return claim.Cause
	}
	c := cause.Cause{Rule: cause.ClaimUnused, Object: claim.Ref, Detail: claim.Class.Name, Fields: []string{"spec.storageClassName"}}
	for _, r := range m.runs {
		for _, set := range r.w.Sets {
			switch {
			case claim.IndexIn(&set.Current.Template.Spec) < 0:
			// A consumer that is stuck is the cause. One that waits to be resumed may yet bind it.
			case set.Idle || !set.Controller.Done():
				return nil
			case set.Count > 0:
				c.Rule = cause.ClaimSkipsScheduler
			}
		}
	}
	// The consumer may have been refused, or be someone else's pod that has been waiting for the claim.
	isConsumer := func(refused cause.Ref) bool {
		kind := m.Kinds.Get(refused.Kind)
		return kind != nil && !kind.Deferred
	}
	waits := func(p *corev1.Pod) bool { return p.Spec.NodeName == "" && claim.IndexIn(&p.Spec) >= 0 }
	if slices.ContainsFunc(m.refused.UnsortedList(), isConsumer) || slices.ContainsFunc(apiserver.List[corev1.Pod](m.API, claim.Ref.Namespace), waits) {
		return nil
	}
	if m.NoWait {
		return []cause.Cause{c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.ClaimMayNotBeAwaited, Detail: c.Detail}})}
	}
	if c = c.With(cause.Note{Topic: cause.ClaimAwaited, Detail: c.Detail}); m.HasOperators {
		c = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.OperatorMayMountClaim}})
	}
	return []cause.Cause{c}
}
