package fix

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/snapshot"
)

// splitQuotaKey splits a quota's key into a side and a resource of containers. It reports false for other keys.
func splitQuotaKey(key corev1.ResourceName) (side, name string, ok bool) {
	side, name, _ = strings.Cut(string(key), ".")
	if side != requests && side != limits {
		side, name = requests, string(key)
	}
	counted := strings.HasPrefix(name, "count/") || strings.Contains(name, ".storageclass.")
	return side, name, name == "cpu" || name == "memory" || name == "ephemeral-storage" || !overcommits(name) && !counted
}

// shrinkForQuota lowers what the failing workload asks for, or else what all of the release's do.
func (p proposer) shrinkForQuota() []remedy {
	if !isAllowance(p.failure) {
		return nil
	}
	groups := [][]*subject{p.workloadsSharingValues(), p.subjects(p.state)}
	if p.lacksMoreThanHalf() {
		groups = [][]*subject{p.dominantWorkload(), groups[1], groups[0]}
	}
	var remedies []remedy
	for _, group := range groups {
		remedies = append(remedies, p.spreadQuotaExcess(group)...)
	}
	return remedies
}

// dominantWorkload is the workload, if any, that holds at least ten times what is lacking.
func (p proposer) dominantWorkload() []*subject {
	for _, o := range p.subjects(p.state) {
		tooSmall := func(short cause.Shortfall) bool {
			return p.perPod(o, short)*o.placed(p.state.Trial) < 10*excess(short)
		}
		if !slices.ContainsFunc(p.failure.Shortfalls, tooSmall) {
			return []*subject{o}
		}
	}
	return nil
}

// workloadsSharingValues are the failing workload and those that take their resources from the same values.
func (p proposer) workloadsSharingValues() []*subject {
	sources := func(o *subject) (paths []string) {
		for _, container := range o.containers() {
			for _, link := range p.Tracer.KnownSources(o.field(container.Resources...)) {
				paths = append(paths, link.Value.String())
			}
		}
		return paths
	}
	own := sources(p.subject)
	return slices.DeleteFunc(p.subjects(p.state), func(o *subject) bool {
		return !o.same(p.subject) && !slices.ContainsFunc(sources(o), func(path string) bool { return slices.Contains(own, path) })
	})
}

// lacksMoreThanHalf is true if the workload alone would have to give up more than half.
func (p proposer) lacksMoreThanHalf() bool {
	return slices.ContainsFunc(p.failure.Shortfalls, func(s cause.Shortfall) bool { return availableShare(s) < 0.5 })
}

// spreadQuotaExcess spreads each excess over the workloads, in proportion to what they use.
func (p proposer) spreadQuotaExcess(workloads []*subject) []remedy {
	e := p.edit()
	sizings := make([]*sizing, len(workloads))
	for i, o := range workloads {
		sizings[i] = p.sizing(e, o)
	}
	for _, short := range p.failure.Shortfalls {
		side, name, ok := splitQuotaKey(short.Resource)
		if !ok || isDevice(name) {
			continue
		}
		used := 0.0
		for i, o := range workloads {
			used += sizings[i].total(side, name) * p.chargedPods(o, short, sizings[i].total(side, name))
		}
		kept := 1 - p.excessAmong(workloads, short)/used
		for _, s := range sizings {
			if total := s.total(side, name); total > 0 && kept > 0 {
				s.shrink(side, name, total*kept)
			}
		}
	}
	var resized []resizing
	for _, s := range sizings {
		if len(s.lowered) > 0 {
			s.fitBounds(true)
			resized = append(resized, s.resizing)
		}
	}
	return []remedy{{changes: e.changes, restated: e.restated, resized: resized}}
}

// chargedPods is the number of a workload's pods that a shortfall is about: during a rollout, only the surge.
func (p proposer) chargedPods(o *subject, short cause.Shortfall, perPod float64) float64 {
	if !o.same(p.subject) || perPod == 0 {
		return o.pods(p.state.Trial)
	}
	pods := max(math.Floor(short.Needed.AsApproximateFloat64()/perPod+epsilon), 1)
	if set, _ := o.podSet(); set.PerNode {
		return pods
	}
	return min(pods, o.pods(p.state.Trial))
}

// excessAmong adds up what the workloads lack under one key.
func (p proposer) excessAmong(workloads []*subject, short cause.Shortfall) float64 {
	sum := 0.0
	for _, failure := range failuresAndRaces(p.state.Trial) {
		own := p.is(failure.Object) || slices.ContainsFunc(workloads, func(o *subject) bool { return o.is(failure.Object) })
		if other := shortfallOf(failure, short.Resource); own && other != nil && other.Holder == short.Holder && other.Flavor == short.Flavor {
			sum += excess(*other)
		}
	}
	return sum
}

// stateResources gives containers the amounts that a quota demands of every pod: their other side's, or a starting amount.
func (p proposer) stateResources() []remedy {
	keys := p.quotaKeys()
	if p.bestEffortRefused() {
		keys = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	} else if !p.failure.InStage("quota") || len(p.failure.Shortfalls) > 0 {
		return nil
	}
	s := p.sizing(p.edit(), p.subject)
	for _, want := range []string{requests, limits} {
		for _, key := range keys {
			side, name, _ := splitQuotaKey(key)
			for _, c := range s.containers {
				if side == want && startingAmounts[name] > 0 && s.amount(c, side, name) == 0 {
					s.setResource(c, side, name, cmp.Or(s.amount(c, requests, name), startingAmounts[name]))
				}
			}
		}
	}
	return s.edit.remedy("these amounts are a starting point: measure what the pods need")
}

// bestEffortRefused is true if the quota that is short counts only pods that state no resources.
func (p proposer) bestEffortRefused() bool {
	return slices.ContainsFunc(p.failure.Shortfalls, func(short cause.Shortfall) bool {
		quota := p.Snapshot.Get(short.Holder.Kind, p.Namespace, short.Holder.Name)
		if quota == nil || short.Holder.Kind != snapshot.ResourceQuota {
			return false
		}
		for _, word := range tree.Scalars(quota.Object["spec"], nil) {
			if word == string(corev1.ResourceQuotaScopeBestEffort) {
				return true
			}
		}
		return false
	})
}

func (p proposer) quotaKeys() (keys []corev1.ResourceName) {
	for _, use := range p.state.Quota {
		keys = append(keys, use.Resource)
	}
	return keys
}
