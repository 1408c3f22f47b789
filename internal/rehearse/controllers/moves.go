package controllers

import (
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/workload"
)

// Move is one of the release's pods coming to a node, or leaving it.
type Move struct {
	scheduler.Bound
	Leaves bool
	// OfJob says that it runs to completion, and is no hook's.
	OfJob bool
}

// noteMove keeps out of the journal a pod that runs only once others have left its queue. It has no node until then.
func (m *Manager) noteMove(p *workload.Pod, move Move) {
	if p.Spec.NodeName == "" {
		return
	}
	move.Pod, move.Named = p.Pod, p.Revision.Set.PerNode || p.Revision.Template != nil && p.Revision.Template.Spec.NodeName != ""
	move.OfJob = p.Revision.Set.Finishes && !p.Revision.Set.Hook
	t := m.kueue.of(p)
	if m.course = append(m.course, event{move, p, t != nil && !m.kueue.onlyPasses(t)}); t == nil || !t.late || move.Leaves {
		m.journal = append(m.journal, move)
	}
}

// Moves are those so far, in their order.
func (m *Manager) Moves() []Move { return slices.Clip(m.journal) }

// Owners are the workloads that the release has stated so far.
func (m *Manager) Owners() (owners []held.Owner) {
	for _, r := range m.runs {
		if r.parent != nil {
			continue
		}
		owner := held.Owner{Kind: r.w.Kind.Kind, Name: r.w.Name}
		if r.kind.Custom() {
			owner.Kind = held.Operated
		}
		switch finishes := slices.ContainsFunc(setsOf(r.family()), func(set *workload.Replicas) bool { return set.Finishes }); {
		case r.w.Hook:
		case !finishes:
			owner.Role = held.Lasting
		case r.w.Before == nil:
			owner.Role = held.NewJob
		}
		owners = append(owners, owner)
	}
	return owners
}
