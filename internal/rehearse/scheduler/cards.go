package scheduler

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/report"
)

// SharesCards reports whether HAMi manages any node's GPUs.
func (s *Scheduler) SharesCards() bool {
	return slices.ContainsFunc(s.nodes.all, func(node fwk.NodeInfo) bool { return gpu.Shared(node.Node()) })
}

// CardsHeld is what a namespace's pods hold of shared cards, by the quota key that counts it.
func (s *Scheduler) CardsHeld(namespace string) map[corev1.ResourceName]int64 {
	var total gpu.Share
	for _, pod := range s.nodes.podsOf(namespace) {
		total = total.Plus(gpu.Total(pod))
	}
	return byQuotaKey(total)
}

func byQuotaKey(share gpu.Share) map[corev1.ResourceName]int64 {
	return map[corev1.ResourceName]int64{gpu.MemoryQuota: share.Memory, gpu.CoresQuota: share.Cores}
}

// cardsOn returns the pod with the cards that it would hold on a node.
func (c *cycle) cardsOn(node fwk.NodeInfo) (*corev1.Pod, *fwk.Status) {
	if !c.wantsCards || !gpu.Shared(node.Node()) {
		return c.Pod, nil
	}
	pod, unmet := gpu.Fit(c.Pod, gpu.Cards(node), c.taste == Pack)
	if unmet != nil {
		return c.Pod, fwk.NewStatus(fwk.Unschedulable, "too few GPUs with room")
	}
	if key, _ := c.overQuota(pod); key != "" {
		return c.Pod, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "over the quota of "+string(key))
	}
	return pod, nil
}

func (c *cycle) overQuota(placed *corev1.Pod) (key corev1.ResourceName, needed int64) {
	needs := byQuotaKey(gpu.Total(placed))
	for _, key := range []corev1.ResourceName{gpu.MemoryQuota, gpu.CoresQuota} {
		if free, limited := c.CardQuota[key]; limited && needs[key] > free {
			return key, needs[key]
		}
	}
	return "", 0
}

// explainCards names HAMi's quota if that alone is in the way, and else the roomiest cards.
func (e *explanation) explainCards(f *report.Finding) {
	var roomiest fwk.NodeInfo
	var demand *gpu.Demand
	most := int64(-1)
	for _, node := range e.refused[byCards] {
		cards := gpu.Cards(node)
		placed, unmet := gpu.Fit(e.Pod, cards, false)
		if unmet == nil {
			e.explainCardQuota(f, placed)
			return
		}
		if free := memoryFor(*unmet, cards); free > most {
			roomiest, demand, most = node, unmet, free
		}
	}
	f.Code, f.Container = "schedule/gpu-cards", demand.Container
	f.Message = fmt.Sprintf("no node has %s with room for %s", report.Count(int(demand.Cards), "GPU"), e.Subject)
	f.Fields = []string{fmt.Sprintf("%s.resources.limits[%s]", demand.Path, gpu.Memory), demand.Path + ".resources.limits"}
	cards := gpu.Cards(roomiest)
	needed := demand.Memory
	for _, card := range cards {
		needed = demand.On(card).Memory
		f.Notes = append(f.Notes, describeCard(roomiest.Node().Name, card))
	}
	f.Notes = append(f.Notes, fmt.Sprintf("container %s needs %d MiB of %s and %d%% of the cores on each card; one card's memory cannot be added to another's", demand.Container, needed, gpu.Memory, demand.Cores))
	f.Help = "ask for fewer GPUs or fewer cores, or ask an admin to free or add cards"
	if most > 0 && most < needed {
		f.Shortfalls = []report.Shortfall{{Holder: "node " + roomiest.Node().Name, Resource: string(gpu.Memory), Needed: strconv.FormatInt(needed, 10), Free: strconv.FormatInt(most, 10)}}
		f.Help = fmt.Sprintf("set %s to at most %d, or ask an admin to free %d MiB on a card", gpu.Memory, most, needed-most)
	}
}

// memoryFor is the most memory that a container could have on each of its cards.
func memoryFor(demand gpu.Demand, cards []gpu.Card) int64 {
	var free []int64
	for _, card := range cards {
		if card.Admits(gpu.Share{Slots: 1, Cores: demand.Cores}) {
			free = append(free, card.Free().Memory)
		}
	}
	if int64(len(free)) < demand.Cards {
		return 0
	}
	slices.Sort(free)
	return free[int64(len(free))-demand.Cards]
}

func describeCard(node string, card gpu.Card) string {
	if !card.Healthy {
		return fmt.Sprintf("node %s, card %s: unhealthy or cordoned", node, card.ID)
	}
	free := card.Free()
	return fmt.Sprintf("node %s, card %s: %d of %d MiB, %d%% of the cores and %s free", node, card.ID, free.Memory, card.Memory, free.Cores, report.Count(int(free.Slots), "slot"))
}

func (e *explanation) explainCardQuota(f *report.Finding, placed *corev1.Pod) {
	key, each := e.overQuota(placed)
	needed, free := each*int64(len(e.Placed)+e.Missing), e.CardQuota[key]+each*int64(len(e.Placed))
	f.Code = "quota/gpu-share"
	f.Message = fmt.Sprintf("%s asks for more %s than the quota has left", e.Subject, report.Resources(string(key)))
	f.Fields = resourceFields(e.Pod, key[len("limits."):])
	f.Shortfalls = []report.Shortfall{{Holder: "HAMi", Resource: string(key), Needed: strconv.FormatInt(needed, 10), Free: strconv.FormatInt(free, 10)}}
	f.Notes = []string{fmt.Sprintf("HAMi counts %s once for each card: needs %d, %d free", key, needed, free)}
	f.Help = fmt.Sprintf("take less of each card, or ask an admin for %s", report.More(strconv.FormatInt(needed-free, 10), string(key)))
}
