package held

import (
	"maps"
	"slices"
)

// Shown is a pod of a release that a snapshot has on a node.
type Shown struct {
	Node string
	Each Amounts
	Role Role
	// Succeeded is set only for the pods of a NewJob, and only in a namespace that the snapshot shows whole.
	Succeeded bool
}

// QuotaShown is what a release's objects use of the quotas.
type QuotaShown struct {
	// Leaving is the part of Used that is its Leaving pods'. Succeeded is what the pods of its NewJobs used until they did.
	Used, Leaving, Succeeded Quota
}

// RemainingQuota is what the release has yet to take. Once its early pods have ended, only a surge can still take it beyond its final use.
func (h Hold) RemainingQuota(shown QuotaShown, earlyEnded bool) Quota {
	most := Beyond(h.PassingQuota, shown.Succeeded)
	if earlyEnded {
		for key, amount := range h.PassingQuota {
			most[key] = min(amount, shown.Leaving[key])
		}
	}
	Add(most, h.Quota, 1)
	return Beyond(most, shown.Used)
}

// Remaining is what the release has yet to take of the nodes. A pod that is shown cancels a held pod of its size if there
// is one, and else as much as it has of any. A new pod does so wherever the scheduler has put it, and an old one only
// if its node suits the held pod. The early pods have ended if the release's objects are applied and none of them is shown.
func (h Hold) Remaining(shown []Shown, suits func(placement, node string) bool) (remaining []Pods, earlyEnded bool) {
	pods := slices.Clone(h.Pods)
	cancel(pods, shown, func(held Pods, pod Shown) bool { return pod.Succeeded && held.Early })
	unended := slices.Clone(pods)
	pays := func(held Pods, pod Shown) bool {
		return pod.Role != Old && pod.Role != Leaving || held.Node == pod.Node || suits(held.Placement, pod.Node)
	}
	credit := cancel(pods, h.creditOf(shown), func(held Pods, pod Shown) bool { return held.Node == pod.Node })
	credit = cancel(pods, credit, pays)

	earlyEnded = slices.ContainsFunc(shown, func(pod Shown) bool { return pod.Role == Lasting }) || !slices.ContainsFunc(pods, func(p Pods) bool { return p.Early })
	for i, group := range pods {
		earlyEnded = earlyEnded && (!group.Early || group.Count == unended[i].Count)
	}
	for _, group := range pods {
		if group.Namespace, group.Waited = h.Namespace, h.Waited; !group.Early || !earlyEnded {
			remaining = append(remaining, reduce(group, credit, pays)...)
		}
	}
	return remaining, earlyEnded
}

// creditOf copies the pods that run, less those that the release keeps and those that stay beside its new ones in a surge.
func (h Hold) creditOf(shown []Shown) (credit []Shown) {
	aside := map[Role]Amounts{Old: maps.Clone(h.Kept), Leaving: maps.Clone(h.Surge)}
	for _, pod := range shown {
		if pod.Each = Beyond(pod.Each, aside[pod.Role].Take(pod.Each)); len(pod.Each) > 0 && !pod.Succeeded {
			credit = append(credit, pod)
		}
	}
	return credit
}

// cancel takes a held pod away for each shown pod of its size that pays for it, and returns the other shown pods.
func cancel(pods []Pods, shown []Shown, pays func(Pods, Shown) bool) (unmatched []Shown) {
	for _, pod := range shown {
		if i := slices.IndexFunc(pods, func(held Pods) bool { return held.Count > 0 && maps.Equal(held.Each, pod.Each) && pays(held, pod) }); i >= 0 {
			pods[i].Count--
		} else {
			unmatched = append(unmatched, pod)
		}
	}
	return unmatched
}

// reduce returns what is left of a group once the credit has paid what it can. It uses the credit up.
func reduce(group Pods, credit []Shown, pays func(Pods, Shown) bool) (left []Pods) {
	for ; group.Count > 0; group.Count-- {
		rest := group
		for _, pod := range credit {
			if len(rest.Each) > 0 && len(pod.Each) > 0 && pays(group, pod) {
				rest.Each = Beyond(rest.Each, pod.Each.Take(rest.Each))
			}
		}
		if maps.Equal(rest.Each, group.Each) {
			return append(left, group)
		}
		if rest.Count = 1; len(rest.Each) > 0 {
			left = append(left, rest)
		}
	}
	return left
}
