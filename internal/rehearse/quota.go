package rehearse

import (
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// quota is the use as of now, with the keys that only the scheduler's extensions count.
func (p *play) quota() []report.QuotaUse {
	uses := shim.Quota(p.api, p.Namespace)
	for _, use := range p.cluster.Scheduler.Quota(p.Namespace) {
		uses = upsert(uses, report.QuotaUse{
			Quota: use.Quota, Resource: string(use.Resource), Hard: wording.Quantity(use.Resource, use.Hard),
			Before: "0", Peak: wording.Quantity(use.Resource, use.Peak), After: wording.Quantity(use.Resource, use.After),
		})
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
