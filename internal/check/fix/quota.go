package fix

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
)

// computeKey splits a quota's key into a side and a resource of containers. It reports false for other keys.
func computeKey(key corev1.ResourceName) (side, name string, ok bool) {
	side, name, _ = strings.Cut(string(key), ".")
	if side != requests && side != limits {
		side, name = requests, string(key)
	}
	counted := strings.HasPrefix(name, "count/") || strings.Contains(name, ".storageclass.")
	return side, name, name == "cpu" || name == "memory" || name == "ephemeral-storage" || !overcommits(name) && !counted
}

// shrinkForQuota lowers what the failing workload asks for, or else what all of the release's do.
func (at site) shrinkForQuota() []remedy {
	if !at.fault.InStage("quota") {
		return nil
	}
	groups := [][]*subject{at.sharers(), at.subjects(at.state)}
	if at.severe() {
		groups = [][]*subject{at.giant(), groups[1], groups[0]}
	}
	var remedies []remedy
	for _, group := range groups {
		remedies = append(remedies, at.cutQuota(group)...)
	}
	return remedies
}

// giant is the workload, if any, to which all that is lacking is a tenth of its share at most.
func (at site) giant() []*subject {
	for _, o := range at.subjects(at.state) {
		feels := func(short cause.Shortfall) bool {
			return at.perPod(o, short)*o.placed(at.state.Trial) < 10*excess(short)
		}
		if !slices.ContainsFunc(at.fault.Shortfalls, feels) {
			return []*subject{o}
		}
	}
	return nil
}

// sharers are the failing workload and those that take their resources from the same values.
func (at site) sharers() []*subject {
	sources := func(o *subject) (paths []string) {
		for _, container := range o.containers() {
			for _, link := range at.Tracer.Known(container.Child("resources")) {
				paths = append(paths, link.Value.String())
			}
		}
		return paths
	}
	own := sources(at.subject)
	return slices.DeleteFunc(at.subjects(at.state), func(o *subject) bool {
		return o.index != at.index && !slices.ContainsFunc(sources(o), func(path string) bool { return slices.Contains(own, path) })
	})
}

// severe is true if the workload alone would have to give up more than half.
func (at site) severe() bool {
	return slices.ContainsFunc(at.fault.Shortfalls, func(s cause.Shortfall) bool { return granted(s) < 0.5 })
}

// cutQuota spreads each excess over the workloads, in proportion to what they use.
func (at site) cutQuota(workloads []*subject) []remedy {
	e := at.edit()
	sizings := make([]*sizing, len(workloads))
	for i, o := range workloads {
		sizings[i] = at.sizing(e, o)
	}
	for _, short := range at.fault.Shortfalls {
		side, name, ok := computeKey(short.Resource)
		if !ok || isDevice(name) {
			continue
		}
		used := 0.0
		for i, o := range workloads {
			used += sizings[i].total(side, name) * at.charged(o, short, sizings[i].total(side, name))
		}
		kept := 1 - at.excessAmong(workloads, short)/used
		for _, s := range sizings {
			if total := s.total(side, name); total > 0 && kept > 0 {
				s.shrink(side, name, total*kept)
			}
		}
	}
	var resized []resizing
	for _, s := range sizings {
		if len(s.lowered) > 0 {
			s.settle(true)
			resized = append(resized, s.resizing)
		}
	}
	return []remedy{{changes: e.changes, restated: e.restated, resized: resized}}
}

// charged is the number of a workload's pods that a shortfall is about: during a rollout, only the surge.
func (at site) charged(o *subject, short cause.Shortfall, perPod float64) float64 {
	if o.index != at.index || perPod == 0 {
		return o.pods(at.state.Trial)
	}
	pods := max(math.Floor(short.Needed.AsApproximateFloat64()/perPod+epsilon), 1)
	if o.kind() == daemonSetKind {
		return pods
	}
	return min(pods, o.pods(at.state.Trial))
}

// excessAmong adds up what the workloads lack under one key.
func (at site) excessAmong(workloads []*subject, short cause.Shortfall) float64 {
	sum := 0.0
	for _, fault := range faultsOf(at.state.Trial) {
		own := at.is(fault.Object) || slices.ContainsFunc(workloads, func(o *subject) bool { return o.is(fault.Object) })
		if other := shortfallOf(fault, short.Resource); own && other != nil && other.Holder == short.Holder && other.Flavor == short.Flavor {
			sum += excess(*other)
		}
	}
	return sum
}

// stateResources gives containers the amounts that a quota demands of every pod: their other side's, or a modest one.
func (at site) stateResources() []remedy {
	keys := at.quotaKeys()
	if at.bestEffortRefused() {
		keys = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	} else if !at.fault.InStage("quota") || len(at.fault.Shortfalls) > 0 {
		return nil
	}
	s := at.sizing(at.edit(), at.subject)
	for _, want := range []string{requests, limits} {
		for _, key := range keys {
			side, name, _ := computeKey(key)
			for _, c := range s.containers {
				if side == want && modest[name] > 0 && s.amount(c, side, name) == 0 {
					s.put(c, side, name, cmp.Or(s.amount(c, requests, name), modest[name]))
				}
			}
		}
	}
	return s.edit.remedy("these amounts are a starting point: measure what the pods need")
}

// bestEffortRefused is true if the quota that is short counts only pods that state no resources.
func (at site) bestEffortRefused() bool {
	return slices.ContainsFunc(at.fault.Shortfalls, func(short cause.Shortfall) bool {
		quota := at.Snapshot.Get(short.Holder.Kind, at.Namespace, short.Holder.Name)
		if quota == nil || short.Holder.Kind != (schema.GroupKind{Kind: "ResourceQuota"}) {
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

func (at site) quotaKeys() (keys []corev1.ResourceName) {
	for _, use := range at.state.Quota {
		keys = append(keys, use.Resource)
	}
	return keys
}
