package cause

// Related is the ClusterQueue, or what is missing. A Shortfall's Hard is the most that the queue can ever give.
const (
	QueueWaits    Simple = "queue/waits"
	QueuePreempts Simple = "queue/preempts"
	// QueueAdmitsPart has in Detail how many pods run at once.
	QueueAdmitsPart Simple = "queue/partly-admitted"
	QueueMissing    Simple = "queue/missing"
	// QueueStopped has the stop policy in Detail, and QueueInactive the reason in the queue's status.
	QueueStopped       Simple = "queue/stopped"
	QueueInactive      Simple = "queue/stopped/inactive"
	QueueHeldByOldPods Simple = "queue/rollout-blocked"
	QueueTooSmall      Simple = "queue/never-admitted"
	QueueHasNoFlavor   Simple = "queue/never-admitted/flavor"
	// QueueGroupsGrow is an upgrade to larger groups, whose Workloads keep their old size.
	QueueGroupsGrow Simple = "queue/never-admitted/groups-grow"
	// Detail is the resource, the namespace, or the most pod sets.
	QueueLacksResource     Simple = "queue/never-admitted/resource"
	QueueDefaultAboveLimit Simple = "queue/never-admitted/default"
	QueueSkipsNamespace    Simple = "queue/never-admitted/namespace"
	QueueTooManyPodSets    Simple = "queue/never-admitted/pod-sets"
)

// What Kueue's webhooks refuse.
const (
	QueueNameInvalid          Simple = "queue/refused/name"
	QueueTimeLimitInvalid     Simple = "queue/refused/time-limit"
	QueueMinimumInvalid       Simple = "queue/refused/minimum"
	QueueNeedsShutdown        Simple = "queue/refused/shutdown"
	QueueRefusesAutoscaling   Simple = "queue/refused/autoscaling"
	QueueRefusesSharedCluster Simple = "queue/refused/shared-cluster"
	QueueReservesGroupName    Simple = "queue/refused/group-name"
	// QueueNeedsStartParams is refused by the API server, once the webhook has written null there.
	QueueNeedsStartParams Simple = "api/cluster-refused/ray-start-params"

	QueueNameChanged      Simple = "upgrade/immutable-field/queue"
	QueueDefaultCameLater Simple = "upgrade/immutable-field/default-queue"
	QueuePriorityChanged  Simple = "upgrade/immutable-field/queue-priority"
	QueueShapeChanged     Simple = "upgrade/immutable-field/queued-pods"
	QueueReplicasChanged  Simple = "upgrade/immutable-field/queued-replicas"
)

// Each of these has as Object a workload of the release's own namespace, or else as Amount the number of others.
const (
	QueueHeldBy Topic = "queue-held-by"
	QueuedAhead Topic = "queued-ahead"
	QueueVictim Topic = "queue-victim"
)

const (
	// CouldBeNamed has as Object a LocalQueue or a WorkloadPriorityClass that exists.
	CouldBeNamed Topic = "could-be-named"
	// FlavorChosen has the ClusterQueue as Object, and the flavor in Detail. FlavorRuledOut has the flavor as Object, and its labels and taints in Detail.
	FlavorChosen   Topic = "flavor-chosen"
	FlavorRuledOut Topic = "flavor-ruled-out"
	// QueueAskedInAll has a resource in Detail, and as Amount what all pod sets ask of it.
	QueueAskedInAll   Topic = "queue-asked-in-all"
	QueueIsStrict     Topic = "queue-is-strict"
	QueueMayPreempt   Topic = "queue-may-preempt"
	AdmittedToWait    Topic = "admitted-to-wait"
	QuotaFreedByQueue Topic = "quota-freed-by-queue"
)

// Related is the LocalQueue's name, or the object that the reason is about.
const (
	// QueueNotModelled has a feature of Kueue's in Detail, and QueueMayIgnoreResource a resource.
	QueueNotModelled       Reason = "queue-not-modelled"
	QueueMayIgnoreResource Reason = "queue-may-ignore-resource"
	QueueHasChecks         Reason = "queue-has-checks"
	QueueUnread            Reason = "queue-unread"
	VictimsRaceForQuota    Reason = "victims-race-for-quota"
	SurgeLosesQuota        Reason = "surge-loses-quota"
	NodeUnsureLater        Reason = "node-unsure-later"
	// QueuedBeyondModel has the LocalQueue in Detail.
	QueuedBeyondModel Reason = "queued-beyond-model"
)
