package cause

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Related is the ResourceQuota.
const (
	QuotaExceeded Simple = "quota/exceeded"
	// QuotaHeldByOldPods is a rolling update that would fit once its old pods were gone.
	QuotaHeldByOldPods Simple = "quota/rollout-blocked"
	// QuotaHeldByOldOrdinals is the same for a workload that cannot be told to stop its old pods first.
	QuotaHeldByOldOrdinals Simple = "quota/rollout-blocked/no-strategy"
)

// Lacking is how much more the quota would have to allow for the causes that fail. The room that is left counts
// only once, though each cause counts it as its own.
func (u QuotaUse) Lacking(causes []Cause) (lacking resource.Quantity) {
	for _, c := range causes {
		for _, short := range c.Shortfalls {
			if !c.Fails() || short.Holder.Kind != (schema.GroupKind{Kind: "ResourceQuota"}) || short.Holder.Name != u.Quota || short.Resource != u.Resource {
				continue
			}
			if lacking.Sign() > 0 {
				lacking.Add(u.Hard)
				lacking.Sub(u.After)
			}
			lacking.Add(short.Lacking())
		}
	}
	return lacking
}

const (
	// QuotaRejected is a ResourceQuota's refusal that names no amounts, with the reply in Detail.
	QuotaRejected Simple = "quota/exceeded/reply"
	// QuotaUnstated lists in Detail the keys of a ResourceQuota, which is Related, that some container does not state.
	QuotaUnstated Simple = "quota/unstated"

	// QuotaScopes lists in Detail the scopes of the ResourceQuota in Object.
	QuotaScopes Topic = "quota-scopes"
	// ContainerLacks lists in Detail the keys that one container does not state.
	ContainerLacks Topic = "container-lacks"

	// QuotaHeldInFlight has what operations in flight have yet to take of the key in Detail. NodesHeldInFlight says that they take the nodes.
	QuotaHeldInFlight Topic = "quota-held-in-flight"
	NodesHeldInFlight Topic = "nodes-held-in-flight"

	UseOfQuota    Part   = "use-of-quota"
	NoQuotaStatus Reason = "no-quota-status"
)
