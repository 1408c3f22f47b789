package fix

import (
	"cmp"
	"math"
	"slices"
	"strings"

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
		slices.Reverse(groups)
	}
	return slices.Concat(at.cutQuota(groups[0]), at.cutQuota(groups[1]))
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
	var costs []string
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
	for i, s := range sizings {
		if len(s.lowered) > 0 {
			s.settle(true)
			costs = append(costs, s.cost(workloads[i]))
		}
	}
	return e.remedy(strings.Join(costs, ", and "))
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
		own := slices.ContainsFunc(workloads, func(o *subject) bool { return sameObject(&o.ref, fault.Object) })
		if other := shortfallOf(fault, short.Resource); own && other != nil && other.Holder == short.Holder {
			sum += excess(*other)
		}
	}
	return sum
}

// stateResources gives containers the amounts that a quota demands of every pod: their other side's, or a modest one.
func (at site) stateResources() []remedy {
	if !at.inStage("quota") || len(at.fault.Shortfalls) > 0 {
		return nil
	}
	s := at.sizing(at.edit(), at.subject)
	modest := map[string]float64{"cpu": 0.25, "memory": 256 * mebibyte}
	for _, want := range []string{requests, limits} {
		for _, key := range at.quotaKeys() {
			side, name, _ := computeKey(key)
			for _, c := range s.containers {
				if side == want && modest[name] > 0 && s.amount(c, side, name) == 0 {
					s.put(c, side, name, cmp.Or(s.amount(c, requests, name), modest[name]))
				}
			}
		}
	}
	return s.remedy("these amounts are a starting point: measure what " + at.ref.String() + " needs")
}

func (at site) quotaKeys() []string {
	var keys []string
	for _, use := range at.state.Report.Quota {
		keys = append(keys, use.Resource)
	}
	return keys
}
