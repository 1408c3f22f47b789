package held

import (
	"maps"
	"slices"
)

// Shown is what a snapshot has of a release.
type Shown struct {
	// Pods are on their nodes, one in each entry.
	Pods []Pods
	// Applied says that one of them is a Fresh owner's.
	Applied bool
}

// RemainingQuota is what the release has yet to take, if a snapshot shows it to use some already.
func (h Hold) RemainingQuota(used Quota, earlyEnded bool) Quota {
	most := Quota{}
	if Add(most, h.Quota, 1); !earlyEnded {
		Add(most, h.EarlyQuota, 1)
	}
	return Beyond(most, used)
}

// Remaining is what the release has yet to take of the nodes. A pod that is shown counts wherever the scheduler
// has put it. It cancels a pod of its size if there is one, and else as much as it has of any.
// The early pods have ended if the release's objects are applied and none of them is shown.
func (h Hold) Remaining(shown Shown) (remaining []Pods, earlyEnded bool) {
	total := Amounts{}
	for _, pod := range shown.Pods {
		Add(total, pod.Each, 1)
	}
	credit, pods := Beyond(total, h.Kept), slices.Clone(h.Pods)
	unmatched := cancel(pods, shown.Pods, credit, func(held, pod Pods) bool { return held.Node == pod.Node })
	cancel(pods, unmatched, credit, func(Pods, Pods) bool { return true })
	earlyEnded = shown.Applied
	for i, group := range pods {
		earlyEnded = earlyEnded && (!group.Early || group.Count == h.Pods[i].Count)
	}
	for _, group := range pods {
		if group.Early && earlyEnded {
			continue
		}
		for group.Namespace = h.Namespace; group.Count > 0; group.Count-- {
			taken := credit.Take(group.Each)
			if len(taken) == 0 {
				remaining = append(remaining, group)
				break
			}
			rest := group
			if rest.Count, rest.Each = 1, Beyond(group.Each, taken); len(rest.Each) > 0 {
				remaining = append(remaining, rest)
			}
		}
	}
	return remaining, earlyEnded
}

// cancel takes a held pod away for each shown pod of its size that the credit covers, and returns the other shown pods.
func cancel(pods, shown []Pods, credit Amounts, suits func(held, pod Pods) bool) (unmatched []Pods) {
	for _, pod := range shown {
		i := slices.IndexFunc(pods, func(held Pods) bool { return held.Count > 0 && suits(held, pod) && maps.Equal(held.Each, pod.Each) })
		if i < 0 || len(Beyond(pod.Each, credit)) > 0 {
			unmatched = append(unmatched, pod)
			continue
		}
		pods[i].Count--
		credit.Take(pod.Each)
	}
	return unmatched
}
