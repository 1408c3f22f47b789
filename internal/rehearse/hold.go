package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/volume"
)

// footprint is what a play has taken by the time that its operation ends. Few rehearsals are asked for their hold, so that is worked out only then.
type footprint struct {
	release Release
	// before is the world that the release found, without any holds.
	before World
	// moves are those of its pods, of which the first early ones are its hooks' before its objects.
	moves  []controllers.Move
	early  int
	owners []held.Owner
	// growth and finalGrowth are those of the quotas' use: at its peak, and once the workloads have come to rest.
	growth, finalGrowth held.Quota
	// play is for its Demand. Its course had come to objectsAt when the objects were applied, and to endAt by the end.
	play             *play
	objectsAt, endAt int

	// pods is the hold without its quota, and beyond what of that the snapshot does not show.
	pods   *held.Hold
	beyond []held.Pods
}

// endEarlyHooks marks the moment at which an applier comes to the release's objects.
func (p *play) endEarlyHooks() {
	p.footprint.early, p.footprint.objectsAt = len(p.controllers.Moves()), p.controllers.Progress()
}

func (p *play) takeFootprint() {
	f := p.footprint
	f.moves, f.owners = p.controllers.Moves(), p.controllers.Owners()
	f.play, f.endAt = p, p.controllers.Progress()
	f.growth, f.finalGrowth = p.api.QuotaGrowth(p.Namespace)
	if len(f.growth) == 0 {
		return
	}
	// Neither hooks nor the claims that controllers make bear Helm's annotations.
	for _, hook := range p.Hooks {
		f.owners = append(f.owners, held.Owner{Kind: hook.GetKind(), Name: hook.GetName()})
	}
	for _, claim := range p.api.List(volume.Claim, p.Namespace) {
		if p.api.Snapshot().Get(volume.Claim, p.Namespace, claim.GetName()) == nil {
			f.owners = append(f.owners, held.Owner{Kind: claim.GetKind(), Name: claim.GetName()})
		}
	}
}

// Hold is what the release is to hold while its operation is in flight.
func (result *Result) Hold() held.Hold {
	f := result.footprint
	if f == nil {
		return held.Hold{}
	}
	hold := *f.onNodes()
	if len(f.growth) == 0 {
		return hold
	}
	shown, _ := f.before.attribution(hold.Namespace, hold).quota()
	most, final := held.Quota{}, held.Quota{}
	for key := range f.growth {
		most[key], final[key] = max(0, shown[0].Used[key]+f.growth[key]), max(0, shown[0].Used[key]+f.finalGrowth[key])
	}
	hold.Quota, hold.PassingQuota = held.Beyond(final, nil), held.Beyond(most, final)
	return hold
}

// onNodes follows the moves of the release's pods.
func (f *footprint) onNodes() *held.Hold {
	if f.pods != nil {
		return f.pods
	}
	hold := &held.Hold{Namespace: f.release.Namespace, Release: f.release.Name}
	for _, owner := range f.owners {
		addOwner(hold, owner)
	}
	withDevices := slices.ContainsFunc(f.moves, func(move controllers.Move) bool { return len(move.ResourceClaims) > 0 })
	found := f.before.attribution(hold.Namespace, *hold).withDevices(withDevices)
	before, had := podsBefore(found, hold), map[string]held.Amounts{}
	for _, pod := range before {
		had[pod.Name] = found.shown(pod, held.Old).Each
	}
	course := held.NewCourse(had)
	for i, move := range f.moves {
		if move.Leaves {
			course.Leave(move.Pod.Name)
			continue
		}
		pod := f.before.nodes.AsHeld(move.Bound)
		pod.Early = i < f.early || move.OfJob
		course.Place(move.Pod.Name, pod)
	}
	course.Fill(hold)
	f.pods = hold
	f.beyond, _ = hold.Remaining(addRevisions(hold, before, had, course), f.before.nodes.Suitability())
	return hold
}

// addOwner leaves an owner that is listed already as it is, and returns the one that is listed.
func addOwner(hold *held.Hold, owner held.Owner) held.Owner {
	if i := slices.IndexFunc(hold.Owners, func(other held.Owner) bool { return other.Kind == owner.Kind && other.Name == owner.Name }); i >= 0 {
		return hold.Owners[i]
	}
	hold.Owners = append(hold.Owners, owner)
	return owner
}

// podsBefore finds the pods that the release has already. It notes the workloads that only look like its own, since a check
// in another namespace sees no chain of owners.
func podsBefore(found *attribution, hold *held.Hold) (pods []*corev1.Pod) {
	for _, pod := range found.nodes.PodsOf(hold.Namespace) {
		switch match, matches := found.index.FindPod(pod); {
		case matches && found.isForeign(pod, match):
			foreign := held.WorkloadOf(pod)
			foreign.Role = held.Foreign
			addOwner(hold, foreign)
		case matches:
			pods = append(pods, pod)
		}
	}
	return pods
}

// addRevisions tells the pods that the release has from those that it will make, and returns them as a later check finds them.
func addRevisions(hold *held.Hold, pods []*corev1.Pod, amounts map[string]held.Amounts, course *held.Course) (shown []held.Shown) {
	for _, role := range []held.Role{held.Old, held.Leaving} {
		for _, pod := range pods {
			if revision := held.RevisionOf(pod); course.Keeps(pod.Name) == (role == held.Old) {
				revision.Role = role
				shown = append(shown, held.Shown{Node: pod.Spec.NodeName, Each: amounts[pod.Name], Role: addOwner(hold, revision).Role})
			}
		}
	}
	return shown
}

// newPods is what the release takes of the nodes at its peak, beyond what it has.
func (f *footprint) newPods() []held.Pods {
	f.onNodes()
	return f.beyond
}
