package cause

import "github.com/berth-sh/berth/internal/report"

// What the models of controllers find. A new kind of workload should get by with these.
const (
	Paused             Simple = "upgrade/not-rolled-out/paused"
	OrdinalsNotUpdated Simple = "upgrade/not-rolled-out/ordinals"
	DaemonsNotUpdated  Simple = "upgrade/not-rolled-out/daemons"
	OperatorKeepsPods  Simple = "upgrade/not-rolled-out/operator"
	JobFailed          Simple = "upgrade/job-failed"
	JobSuspended       Simple = "schedule/gated/suspended"
	HookNeverEnds      Simple = "start/hook-never-ends"
	NoDaemonNode       Simple = "schedule/no-daemon"
	Preempts           Simple = "schedule/preempts"
	// TooManyForNodes has one Shortfall, of pods.
	TooManyForNodes Simple = "schedule/resources/count"
)

// Each has a name in Detail.
const (
	UnreadyPod            Simple = "upgrade/unready-pod"      // The pod's.
	NoDaemonNodeTolerated Simple = "schedule/no-daemon/taint" // The taint's.
	SchedulingGated       Simple = "schedule/gated"           // The gate's.
	OtherScheduler        Simple = "schedule/other-scheduler" // The scheduler's.
	NamedNodeMissing      Simple = "schedule/no-node/named"   // The node's.
)

// NodesHeldByOldPods is a new pod that would get a node once the workload's old ones were gone.
type NodesHeldByOldPods struct{ Because Rule }

// OldPodPending is a workload that replaces no pod while an old one, named in Detail, has no node.
type OldPodPending struct{ Because Cause }

// Race is a refusal in one order of events, and not in another.
type Race struct{ Because Rule }

func (NodesHeldByOldPods) Code() report.Code { return "schedule/rollout-blocked" }
func (OldPodPending) Code() report.Code      { return "schedule/stuck-pod" }

func (r Race) Code() report.Code {
	if r.Because.Code().Stage() == "quota" {
		return "quota/race"
	}
	return "schedule/race"
}

const (
	// DaemonsPending has how many cannot start as Amount, and how many there are in Detail.
	DaemonsPending     Topic = "daemons-pending"
	RunsInAnotherOrder Topic = "runs-in-another-order"
	AfterTheRelease    Topic = "after-the-release"
	MayNotBeAwaited    Topic = "may-not-be-awaited"
	RoomByResume       Topic = "room-by-resume"
	ThereByResume      Topic = "there-by-resume"
)

// Object is the workload.
const (
	Pods         Part = "pods"
	PodPlacement Part = "pod-placement"
	RunningPods  Part = "running-pods"
	Rollout      Part = "rollout"
	Readiness    Part = "readiness"
	// FurtherPods has in Detail how many were rehearsed, and OperatorsObject the kind.
	FurtherPods     Part = "further-pods"
	OperatorsObject Part = "operators-object"
)

const (
	OtherNamespacesPods Part = "other-namespaces-pods"
	AutoscaledNodes     Part = "autoscaled-nodes"
)

const (
	PausedAtStart        Reason = "paused-at-start"
	Suspended            Reason = "suspended"
	GateNotModelled      Reason = "gate-not-modelled"
	OperatorNotModelled  Reason = "operator-not-modelled"
	OperatedHook         Reason = "operated-hook"
	OperatorMayLag       Reason = "operator-may-lag"
	RefusedInOutline     Reason = "refused-in-outline"
	RoomGivenBackUnknown Reason = "room-given-back-unknown"
	OnlyExistingNodes    Reason = "only-existing-nodes"
	StopsUnexplained     Reason = "stops-unexplained"
	PodsCapped           Reason = "pods-capped"
	// Detail names the controller, the scheduler, or the field or feature.
	OtherController      Reason = "other-controller"
	SchedulerNotModelled Reason = "scheduler-not-modelled"
	OperatorBeyondModel  Reason = "operator-beyond-model"
)
