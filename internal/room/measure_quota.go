package room

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// records are the keys under which every upgrade leaves one more trace of its revision.
var records = []corev1.ResourceName{"secrets", "count/secrets", "count/replicasets.apps", "count/controllerrevisions.apps"}

func keysOf(d rehearse.Demand, upgrade bool) (keys []Key) {
	usages := map[*corev1.Pod]held.Quota{}
	for _, use := range d.Quota {
		usage := func(pod *corev1.Pod) int64 {
			if usages[pod] == nil {
				usages[pod] = d.QuotaOf(pod)
			}
			return max(usages[pod][held.QuotaKey{Quota: use.Quota, Resource: use.Resource}], gpu.Total(pod).Under(use.Resource))
		}
		before := held.Integer(use.Resource, use.Before)
		key := Key{Quota: use.Quota, Resource: use.Resource, Has: before, Most: held.Integer(use.Resource, use.Peak) - before}
		if key.Most <= 0 {
			continue
		}
		final := held.Integer(use.Resource, use.After) - before
		least, jobs := onTheWay(d, final, usage)
		if key.Least, key.Takes = min(key.Most, max(0, final, least)), key.Most; !upgrade {
			// It has nothing to give back, so whatever made its peak needs some of the key.
			key.Least = max(1, key.Least)
		} else if key.Takes = max(0, final+jobs); slices.Contains(records, key.Resource) {
			key.Takes = 0
		}
		keys = append(keys, key)
	}
	return keys
}

// onTheWay is the least that must be free of a key for a release's hooks, Jobs and surges, and what its Jobs use in all.
func onTheWay(d rehearse.Demand, final int64, usage func(*corev1.Pod) int64) (least, jobs int64) {
	var leaving int64
	for _, pod := range d.Leaving {
		leaving += usage(pod)
	}
	surged, gangs := map[rehearse.Origin]bool{}, map[string]int64{}
	for _, a := range d.Arrivals {
		switch phase := phaseOf(d, a); {
		case phase == Before:
			least = max(least, usage(a.Pod))
		case phase == After:
			least = max(least, final+usage(a.Pod))
		case phase == Job:
			delete(gangs, "") // Pods that take turns do not add up.
			gangs[gangOf(a)] += usage(a.Pod)
			least, jobs = max(least, gangs[gangOf(a)]-leaving), jobs+usage(a.Pod)
		case len(a.Beside) > 0 && !surged[a.Origin]:
			needed := usage(a.Pod) - leaving
			for _, old := range a.Beside {
				needed += usage(old)
			}
			least, surged[a.Origin] = max(least, needed), true
		}
	}
	return least, jobs
}
