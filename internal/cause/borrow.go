package cause

// These are about the release as a whole. Object is its first workload that is concerned, Related the ClusterQueue, and LoanOf notes have the amounts.
const (
	QueueBorrows Simple = "queue/borrows"
	// QueueBorrowsBriefly is a rollout that ends within the guarantee.
	QueueBorrowsBriefly Simple = "queue/borrows/briefly"
	QueueReclaims       Simple = "queue/reclaims"
)

// QueuePreemptsBorrowers is QueuePreempts, where all victims run on quota that the workload's own queue has lent.
const QueuePreemptsBorrowers Simple = "queue/preempts/borrowers"

// Each of these has an accelerator in Detail, and an Amount of it.
const (
	LoanOf Topic = "loan-of"
	// QueueGuarantee is a ClusterQueue's nominal quota, QueueCeiling that with its borrowing limit, and QueueUse what it has admitted.
	QueueGuarantee Topic = "queue-guarantee"
	QueueCeiling   Topic = "queue-ceiling"
	QueueUse       Topic = "queue-use"
	// NoneToBorrow has no amount. The workload is within its queue's ceiling, and beyond its guarantee.
	NoneToBorrow Topic = "none-to-borrow"
)

// Each of these has a workload as Object.
const (
	LoanSharedWith          Topic = "loan-shared-with"
	InterruptionDeletesPod  Topic = "interruption-deletes-pod"
	InterruptionRestartsJob Topic = "interruption-restarts-job"
	// InterruptionEmptiesVolume has the volume in Detail.
	InterruptionEmptiesVolume Topic = "interruption-empties-volume"
)
