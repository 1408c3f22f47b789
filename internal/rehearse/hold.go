package rehearse

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/controllers"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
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
	// growth and laterGrowth are those of the quotas' use: with the early pods, and after them.
	growth, laterGrowth held.Quota

	// pods is the hold without its quota, and beyond what of that the snapshot does not show.
	pods   *held.Hold
	beyond []held.Pods
}

// endEarlyHooks marks the moment at which an applier comes to the release's objects.
func (p *play) endEarlyHooks() {
	p.footprint.early = len(p.controllers.Moves())
	p.api.BeginStage(p.Namespace)
}

func (p *play) takeFootprint() {
	f := p.footprint
	f.moves, f.owners = p.controllers.Moves(), p.controllers.Owners()
	if slices.ContainsFunc(f.moves, func(move controllers.Move) bool { return move.OfJob }) {
		p.api.BeginStage(p.Namespace)
	}
	f.growth, f.laterGrowth = p.api.QuotaGrowth(p.Namespace)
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
	used, _ := quotaShown(f.before.api, hold.Namespace, []held.Hold{hold})
	most, later := held.Quota{}, held.Quota{}
	for key := range f.growth {
		most[key], later[key] = max(0, used[0][key]+f.growth[key]), max(0, used[0][key]+f.laterGrowth[key])
	}
	hold.Quota, hold.EarlyQuota = held.Beyond(later, nil), held.Beyond(most, later)
	return hold
}

// onNodes follows the moves of the release's pods.
func (f *footprint) onNodes() *held.Hold {
	if f.pods != nil {
		return f.pods
	}
	hold := &held.Hold{Namespace: f.release.Namespace, Release: f.release.Name}
	for _, owner := range f.owners {
		if !slices.ContainsFunc(hold.Owners, func(other held.Owner) bool { return other.Kind == owner.Kind && other.Name == owner.Name }) {
			hold.Owners = append(hold.Owners, owner)
		}
	}
	had, shown := f.podsBefore(hold)
	course := held.NewCourse(had)
	for i, move := range f.moves {
		pod := f.before.nodes.AsHeld(move.Bound)
		if pod.Early = i < f.early || move.OfJob; move.Leaves {
			course.Leave(move.Pod.Name, pod)
		} else {
			course.Place(move.Pod.Name, pod)
		}
	}
	hold.Pods, hold.Kept = course.Hold()
	f.pods = hold
	f.beyond, _ = hold.Remaining(shown)
	return hold
}

// podsBefore finds the pods that the release has already. Their workloads are not fresh, but for a Deployment, whose new pods have another ReplicaSet.
func (f *footprint) podsBefore(hold *held.Hold) (had map[string]held.Amounts, shown held.Shown) {
	had = map[string]held.Amounts{}
	index, claims := held.NewIndex(*hold), map[types.NamespacedName][]*resourceapi.ResourceClaim{}
	if slices.ContainsFunc(f.moves, func(move controllers.Move) bool { return len(move.ResourceClaims) > 0 }) {
		claims = scheduler.AllocatedClaims(f.before.snapshot)
	}
	for _, pod := range f.before.nodes.PodsOf(hold.Namespace) {
		match, own := index.FindPod(pod)
		if !own {
			continue
		}
		had[pod.Name] = f.before.nodes.AmountsOf(pod, claims[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}])
		shown.Pods = append(shown.Pods, held.Pods{Node: pod.Spec.NodeName, Count: 1, Each: had[pod.Name]})
		if match.Owner.Kind == "Deployment" {
			if old := (held.Owner{Kind: "ReplicaSet", Name: cause.ControllerOf(pod).Name}); !slices.Contains(hold.Owners, old) {
				hold.Owners = append(hold.Owners, old)
			}
		} else if i := slices.Index(hold.Owners, match.Owner); i >= 0 {
			hold.Owners[i].Fresh = false
		}
	}
	return had, shown
}

// newPods is what the release takes of the nodes at its peak, beyond what it has.
func (f *footprint) newPods() []held.Pods {
	f.onNodes()
	return f.beyond
}
