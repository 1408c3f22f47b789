package fix

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/workload/lws"
)

// stopOldGroupsFirst takes the surge out of a LeaderWorkerSet's rollout.
func (p proposer) stopOldGroupsFirst() []remedy {
	if p.kind() != lws.LeaderWorkerSet.GroupKind() || !isShortage(p.failure) || !slices.ContainsFunc(p.state.Restarts, p.is) {
		return nil
	}
	set, _ := p.podSet()
	field, e := p.field(tree.ParseField(set.StrategyPath)...), p.edit()
	cost := "the service is down until the new group is ready"
	if groups, _ := p.count(); groups > 1 {
		cost = "one group fewer serves during the rollout"
	}
	if e.set(field.Child("maxSurge"), 0.0) {
		e.set(field.Child("maxUnavailable"), 1.0)
	}
	return []remedy{{changes: e.changes, action: "stop an old group before each new one starts", cost: cost}}
}

// keepOneCluster stops a RayService from starting a second cluster. KubeRay has no way to replace one in place.
func (p proposer) keepOneCluster() []remedy {
	if !p.failure.HasNote(cause.SecondCluster) || p.failure.Code() != "quota/rollout-blocked" && p.failure.Code() != "schedule/rollout-blocked" {
		return nil
	}
	set, _ := p.podSet()
	e := p.edit()
	e.set(p.field(tree.ParseField(set.StrategyPath)...).Child("type"), "None")
	return []remedy{{
		changes: e.changes, action: "start no second Ray cluster",
		cost: "the change takes effect only when you delete the RayCluster that runs, and the service is then down until the new one is ready",
	}}
}

// dropRayAutoscaler frees the room of the container that KubeRay adds to the head.
func (p proposer) dropRayAutoscaler() []remedy {
	e := p.edit()
	if !p.failure.HasNote(cause.AutoscalerInHead) {
		return nil
	}
	for _, path := range p.failure.Fields {
		if strings.HasSuffix(path, ".enableInTreeAutoscaling") {
			e.set(p.field(tree.ParseField(path)...), false)
		}
	}
	return e.remedy("Ray no longer adds or removes workers by itself")
}
