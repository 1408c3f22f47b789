package rehearse

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/report"
)

// quota is the use as of now, with the keys that only HAMi counts.
func (p *play) quota() []report.QuotaUse {
	uses := p.api.Quota()
	for _, quota := range apiserver.List[corev1.ResourceQuota](p.api, p.Namespace) {
		for _, key := range []corev1.ResourceName{gpu.CoresQuota, gpu.MemoryQuota} {
			if hard, ok := quota.Spec.Hard[key]; ok && p.cluster.Scheduler.SharesCards() {
				held, peak := p.cluster.Scheduler.CardsHeld(p.Namespace)[key], p.cluster.CardPeak(key)
				uses = upsert(uses, report.QuotaUse{
					Quota: quota.Name, Resource: string(key), Hard: strconv.FormatInt(hard.Value(), 10),
					Before: "0", Peak: strconv.FormatInt(max(held, peak), 10), After: strconv.FormatInt(held, 10),
				})
			}
		}
	}
	return uses
}

func upsert(uses []report.QuotaUse, use report.QuotaUse) []report.QuotaUse {
	for i, other := range uses {
		if other.Quota == use.Quota && other.Resource == use.Resource {
			uses[i] = use
			return uses
		}
	}
	return append(uses, use)
}

// quotaUse counts as "before" what the deployments in flight hold.
func (p *play) quotaUse() []report.QuotaUse {
	uses := p.quota()
	for i, use := range uses {
		for _, before := range p.quotaBefore {
			if before.Quota == use.Quota && before.Resource == use.Resource {
				uses[i].Before = before.After
			}
		}
	}
	return uses
}
