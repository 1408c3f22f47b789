package cause

// What a description leaves unchecked of a workload.
const (
	OnlyDescribed       Reason = "only-described"
	NothingDescribed    Reason = "nothing-described"
	RolloutNotDescribed Reason = "rollout-not-described"
	EndNotShown         Reason = "end-not-shown"
	PodsNotFound        Reason = "pods-not-found"
)

// OperatorMayChangePods is why a refusal of a described pod may not hold for the real one.
const OperatorMayChangePods Topic = "operator-may-change-pods"
