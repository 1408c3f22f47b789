package cohort

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube/kueue"
)

const (
	// AdmittedLabel is on each pod that Kueue has let start.
	AdmittedLabel   = kueue.Group + "/podset"
	localQueueLabel = kueue.Group + "/local-queue-name"
)

// Cards are the accelerators of all nodes, even of those that are cordoned or down, since that passes.
func Cards(nodes []corev1.Node) Counts {
	cards := Counts{}
	for _, node := range nodes {
		cards.add(accelerators(node.Status.Allocatable))
	}
	return cards
}

func accelerators(list corev1.ResourceList) Counts {
	counts := Counts{}
	for name, amount := range list {
		if !amount.IsZero() && grant.IsAccelerator(string(name)) {
			counts[name] = amount.Value()
		}
	}
	return counts
}

func (c Counts) add(more Counts) {
	for name, count := range more {
		c[name] += count
	}
}

// only is nil if it has none of these.
func (c Counts) only(names []corev1.ResourceName) (kept Counts) {
	for _, name := range names {
		if c[name] > 0 {
			if kept == nil {
				kept = Counts{}
			}
			kept[name] = c[name]
		}
	}
	return kept
}

// census is where a cluster's accelerators are at one moment.
type census struct {
	// cards are those that pods hold, and those that a new pod could get.
	cards Counts
	// outside are held by pods that the cohort did not admit, and outsideIn are the same by namespace.
	outside   Counts
	outsideIn map[string]Counts
}

// takeCensus passes over pods that are ending. Their cards are promised to whoever has preempted them.
func takeCensus(nodes []corev1.Node, pods []corev1.Pod, members []Member) census {
	c, held := census{Counts{}, Counts{}, map[string]Counts{}}, map[string]Counts{}
	for _, node := range nodes {
		held[node.Name] = Counts{}
	}
	for _, pod := range pods {
		if held[pod.Spec.NodeName] == nil || pod.DeletionTimestamp != nil {
			continue
		}
		holds := accelerators(resource.PodRequests(&pod, resource.PodResourcesOptions{}))
		if held[pod.Spec.NodeName].add(holds); len(holds) == 0 || admitted(&pod, members) {
			continue
		}
		if c.outside.add(holds); c.outsideIn[pod.Namespace] == nil {
			c.outsideIn[pod.Namespace] = Counts{}
		}
		c.outsideIn[pod.Namespace].add(holds)
	}
	for _, node := range nodes {
		cards := held[node.Name]
		if takesPods(&node) {
			for name, count := range accelerators(node.Status.Allocatable) {
				cards[name] = max(cards[name], count)
			}
		}
		c.cards.add(cards)
	}
	return c
}

// admitted allows for a Kueue before 0.17, which names no queue on the pods of a job.
func admitted(pod *corev1.Pod, members []Member) bool {
	return pod.Labels[AdmittedLabel] != "" && cmp.Or(pod.Labels[localQueueLabel], pod.Labels[kueue.QueueLabel], localQueueName) == localQueueName &&
		slices.ContainsFunc(members, func(m Member) bool { return m.Namespace == pod.Namespace })
}

func takesPods(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
