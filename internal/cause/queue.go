package cause

// Related is the ClusterQueue, or what is missing. Detail is a resource, or the namespace.
const (
	QueueWaits             Simple = "queue/waits"
	QueueMissing           Simple = "queue/missing"
	QueueTooSmall          Simple = "queue/never-admitted"
	QueueHasNoFlavor       Simple = "queue/never-admitted/flavor"
	QueueLacksResource     Simple = "queue/never-admitted/resource"
	QueueSkipsNamespace    Simple = "queue/never-admitted/namespace"
	QueueDefaultAboveLimit Simple = "queue/never-admitted/default"
)

const (
	// OtherLocalQueue has as Object one that could be named instead.
	OtherLocalQueue Topic = "other-local-queue"
	// QueuedBehind has the number of workloads ahead as Amount.
	QueuedBehind   Topic = "queued-behind"
	AdmittedToWait Topic = "admitted-to-wait"
)

const (
	// Detail is the LocalQueue.
	QueuedBeyondModel Reason = "queued-beyond-model"
	QueuedForRoom     Reason = "queued-for-room"
	// QueueNotModelled has the LocalQueue's name as Related, and a feature of Kueue's in Detail. QueueMayIgnoreResource has a resource there.
	QueueNotModelled       Reason = "queue-not-modelled"
	QueueMayIgnoreResource Reason = "queue-may-ignore-resource"
	QueueUnread            Reason = "queue-unread"
	NodeUnsureLater        Reason = "node-unsure-later"
)
