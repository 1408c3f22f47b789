package cause

// Related is the ResourceQuota.
const (
	QuotaExceeded Simple = "quota/exceeded"
	// QuotaHeldByOldPods is a rolling update that would fit once its old pods were gone.
	QuotaHeldByOldPods Simple = "quota/rollout-blocked"
	// QuotaHeldByOldOrdinals is the same for a workload that cannot be told to stop its old pods first.
	QuotaHeldByOldOrdinals Simple = "quota/rollout-blocked/no-strategy"
)
