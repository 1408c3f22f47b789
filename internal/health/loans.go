package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/wording"
)

// cardHolders are the Workloads of a release that hold cards, by their ClusterQueue.
type cardHolders map[string][]types.UID

func cardHoldersIn(members []clustercache.Object) (all cardHolders) {
	for _, member := range members {
		if request, is := member.Object.(*kueue.Workload); is && len(request.Holds()) > 0 {
			queue := request.Status.Admission.ClusterQueue
			all = with(all, queue, append(all[queue], request.UID))
		}
	}
	return all
}

// loansOf is worked out for each answer, since it changes with what the queue's other workloads do.
func (c *cluster) loansOf(own cardHolders) (loans []instance.Loan) {
	sum := map[corev1.ResourceName]int64{}
	for name, uids := range own {
		if queue, holders, _ := c.owners.Queue(name); queue != nil {
			addLoans(sum, queue, holders, uids)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sum)) {
		loans = append(loans, instance.Loan{Resource: string(name), Amount: float64(sum[name])})
	}
	return loans
}

// addLoans gives a queue's guarantee to the Workloads that Kueue preempts last: those of the highest priority, and then the oldest.
func addLoans(sum map[corev1.ResourceName]int64, queue *kueue.ClusterQueue, holders []*kueue.Workload, own []types.UID) {
	slices.SortFunc(holders, func(a, b *kueue.Workload) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.ReservedAt().Compare(b.ReservedAt()), strings.Compare(string(b.UID), string(a.UID)))
	})
	left := queue.Guarantee()
	for _, request := range holders {
		for of, amount := range request.Holds() {
			guaranteed, covered := left[of]
			if !covered || !grant.IsCard(string(of.Resource)) {
				continue
			}
			if left[of] = max(0, guaranteed-amount); amount > guaranteed && slices.Contains(own, request.UID) {
				sum[of.Resource] += amount - guaranteed
			}
		}
	}
}

// wordTaken says how many of the cards that a release lacks are beyond what is left of its queue's guarantee. It is "" if none are.
func wordTaken(lacking map[corev1.ResourceName]int64, queue *kueue.ClusterQueue, holders []*kueue.Workload) string {
	left := map[corev1.ResourceName]int64{}
	for of, amount := range queue.Guarantee() {
		left[of.Resource] += amount
	}
	for _, request := range holders {
		for of, amount := range request.Holds() {
			left[of.Resource] -= amount
		}
	}
	var loans []string
	var cards int64
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		if borrowed := lacking[name] - max(0, left[name]); borrowed > 0 && grant.IsCard(string(name)) {
			loans, cards = append(loans, wording.Borrowed(name, *resource.NewQuantity(borrowed, resource.DecimalSI))), cards+borrowed
		}
	}
	switch cards {
	case 0:
		return ""
	case 1:
		return "its " + loans[0] + " was taken back by its owner"
	}
	return "its " + wording.Enumerate(loans) + " were taken back by their owner"
}
