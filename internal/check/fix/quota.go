package fix

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
)

// computeKey splits a quota's key into a side and a resource of containers. It reports false for other keys.
func computeKey(key string) (side, name string, ok bool) {
	side, name, _ = strings.Cut(key, ".")
	if side != requests && side != limits {
		side, name = requests, key
	}
	counted := strings.HasPrefix(name, "count/") || strings.Contains(name, ".storageclass.")
	return side, name, name == "cpu" || name == "memory" || name == "ephemeral-storage" || !overcommits(name) && !counted
}

// shrinkForQuota lowers what the failing workload asks for, or else what all of the release's do.
func (at site) shrinkForQuota() []remedy {
	if !at.inStage("quota") {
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
		feels := func(short report.Shortfall) bool {
			return at.perPod(o, short)*o.placed(at.state.Report) < 10*excess(short)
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
		return o.ref != at.ref && !slices.ContainsFunc(sources(o), func(path string) bool { return slices.Contains(own, path) })
	})
}

// severe is true if the workload alone would have to give up more than half.
func (at site) severe() bool {
	return slices.ContainsFunc(at.fault.Shortfalls, func(s report.Shortfall) bool { return granted(s) < 0.5 })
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
func (at site) charged(o *subject, short report.Shortfall, perPod float64) float64 {
	needed, _ := parseAmount(short.Needed)
	if o.ref != at.ref || perPod == 0 {
		return o.pods(at.state.Report)
	}
	pods := max(math.Floor(needed/perPod+epsilon), 1)
	if o.ref.Kind == "DaemonSet" {
		return pods
	}
	return min(pods, o.pods(at.state.Report))
}

// excessAmong adds up what the workloads lack under one key.
func (at site) excessAmong(workloads []*subject, short report.Shortfall) float64 {
	sum := 0.0
	for _, fault := range faultsOf(at.state.Report) {
		own := sameObject(&at.ref, fault.Object) || slices.ContainsFunc(workloads, func(o *subject) bool { return sameObject(&o.ref, fault.Object) })
		if other := shortfallOf(fault, short.Resource); own && other != nil && other.Holder == short.Holder {
			sum += excess(*other)
		}
	}
	return sum
}

// stateResources gives containers the amounts that a quota demands of every pod: their other side's, or a modest one.
func (at site) stateResources() []remedy {
	keys := at.quotaKeys()
	if at.bestEffortRefused() {
		keys = []string{"cpu", "memory"}
	} else if !at.inStage("quota") || len(at.fault.Shortfalls) > 0 {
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
	return slices.ContainsFunc(at.fault.Shortfalls, func(short report.Shortfall) bool {
		quota := at.Snapshot.Get(schema.GroupKind{Kind: "ResourceQuota"}, at.Namespace, strings.TrimPrefix(short.Holder, "ResourceQuota "))
		if quota == nil {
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

func (at site) quotaKeys() []string {
	var keys []string
	for _, use := range at.state.Report.Quota {
		keys = append(keys, use.Resource)
	}
	return keys
}
