package price

import (
	"cmp"
	"slices"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// Estimate is what a checked release would cost. It is nil without prices, and if the check cannot tell which pods the release comes to.
func (l PriceList) Estimate(checked *check.Result) *report.Cost {
	if l.Empty() {
		return nil
	}
	outlook := checked.Outlook()
	if outlook == nil {
		return nil
	}
	cards := accelerator.Read(checked.Snapshot)
	cost := &report.Cost{Currency: l.Currency, Partial: outlook.Partial}
	var lasting, ofJobs []string
	cost.PerDay, lasting = l.perDay(l.heldBy(outlook.Lasting, cards))
	cost.WhileJobsRun, ofJobs = l.perDay(l.heldBy(outlook.Jobs, cards))
	cost.Unpriced = slices.Compact(slices.Sorted(slices.Values(append(lasting, ofJobs...))))
	if checked.Report.Diff != nil {
		before, _ := l.perDay(l.heldBy(outlook.Before, cards))
		cost.Before = &before
	}
	return cost
}

func (l PriceList) heldBy(pods rehearse.Pods, cards *accelerator.Inventory) Held {
	held := Held{}
	for _, pod := range pods.Placed {
		held.AddPods(pod, 1)
	}
	for _, holder := range cards.HoldersAmong(pods.Placed, pods.Allocated) {
		held.AddCards(holder.Amounts)
	}
	for _, like := range pods.Unplaced {
		held.AddPods(like.Pod, like.Count)
		held.AddCards(l.dearest(cards.Choices(like.Pod)).Times(float64(like.Count)))
	}
	for _, like := range pods.Unallocated {
		held.AddCards(l.dearest(cards.ClaimChoices(like.Claim)).Times(float64(like.Count)))
	}
	return held
}

// dearest keeps the estimate for a pod that may get any of several types from being too low. A type with a price tells more than one without.
func (l PriceList) dearest(choices []accelerator.Amounts) accelerator.Amounts {
	costOf := func(amounts accelerator.Amounts) float64 {
		held := Held{}
		held.AddCards(amounts)
		cost, _ := l.perDay(held)
		return cost
	}
	return slices.MaxFunc(choices, func(a, b accelerator.Amounts) int { return cmp.Compare(costOf(a), costOf(b)) })
}
