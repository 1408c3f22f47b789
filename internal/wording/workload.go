package wording

import (
	"fmt"

	"github.com/berth-sh/berth/internal/cause"
)

const (
	leavesOldPods  = "the update strategy of {object} leaves pods on the old template"
	daemonsNowhere = "{object} runs on no node"
	daemonsRemedy  = "change its node selector or its tolerations"
)

var workloadRules = map[cause.Simple]text{
	cause.Paused:             {message: "{object} is paused, so no pod is made from a new template", remedy: "unset spec.paused"},
	cause.OrdinalsNotUpdated: {message: leavesOldPods, remedy: "use RollingUpdate with no partition; under OnDelete, delete each pod when you are ready"},
	cause.DaemonsNotUpdated:  {message: leavesOldPods, remedy: "use RollingUpdate, or delete each pod when you are ready"},
	cause.OperatorKeepsPods: {
		message: "the operator of {object} leaves its running pods on the old template", remedy: "delete the pods when you are ready, and the operator makes new ones",
	},
	cause.UnreadyPod: {message: "{object} replaces no pod while pod {detail} is not ready", remedy: "if it does not recover, delete pod {detail} once the upgrade has begun"},
	cause.JobFailed:  {message: "{object} has failed before and is not run again, so Helm fails when it waits for it", remedy: "delete the Job first"},
	cause.JobSuspended: {
		message: "{object} is suspended, so it makes no pod until something resumes it", remedy: "make sure that a queue such as Kueue manages it, or unset spec.suspend",
	},
	cause.HookNeverEnds: {message: "Helm waits for hook {object} to end, but its restart policy is Always", remedy: "set restartPolicy to Never or OnFailure"},
	cause.NoDaemonNode:  {message: daemonsNowhere, remedy: daemonsRemedy, notes: []string{"no node has the labels that it selects"}},
	cause.NoDaemonNodeTolerated: {
		message: daemonsNowhere, remedy: daemonsRemedy, notes: []string{"the nodes that it selects have taints that it does not tolerate, such as {detail}"},
	},
	cause.Preempts: {
		message: "{object} gets its room by evicting pods of lower priority", remedy: "ask for less, wait for room, or use a priority class with preemptionPolicy: Never",
	},
	cause.SchedulingGated: {
		message: "the pods of {object} wait until something removes their scheduling gate {detail}", remedy: "make sure that the controller which owns the gate runs in this cluster",
	},
	cause.OtherScheduler:   {message: "the pods of {object} are placed by scheduler {detail}, which Berth does not model"},
	cause.NamedNodeMissing: {message: "{object} names node {detail}, which does not exist", remedy: "name a node that exists, or leave nodeName out"},
}

var workloadTopics = map[cause.Topic]string{
	cause.DaemonsPending:     "a DaemonSet needs a pod on each node; {amount} of {detail} cannot start",
	cause.RunsInAnotherOrder: "",
	cause.AfterTheRelease:    "",
	cause.RoomByResume:       "other pods may have ended by the time that it is resumed",
	cause.ThereByResume:      "it may be there by the time that the pods are made",
}

var workloadParts = map[cause.Part]string{
	cause.Pods:                "the pods of {object}",
	cause.PodPlacement:        "the placement of the pods of {object}",
	cause.RunningPods:         "the running pods of {object}",
	cause.Rollout:             "the rollout of {object}",
	cause.Readiness:           "the readiness of {object}",
	cause.FurtherPods:         "the pods of {object} after the first {detail}",
	cause.OperatorsObject:     "a {detail} of {object}",
	cause.OtherNamespacesPods: "pods of other namespaces",
	cause.AutoscaledNodes:     "nodes that an autoscaler may add",
}

var workloadReasons = map[cause.Reason]string{
	cause.PausedAtStart:        "it is paused before it has made any",
	cause.Suspended:            "it is suspended, and Berth has no model of what resumes it; one pod was tried against admission",
	cause.GateNotModelled:      "they have a scheduling gate, and Berth has no model of what removes it",
	cause.OperatorNotModelled:  "an operator makes them, and Berth has no model of it",
	cause.OperatorBeyondModel:  "its operator makes them, and Berth has no model of {detail}",
	cause.OperatedHook:         "it is a hook, and Helm may delete it before its operator has made them",
	cause.OperatorMayLag:       "Helm waits until the operator reports the change as seen, which it may never do while the number of pods stays the same",
	cause.RefusedInOutline:     "its operator needs it, and it was refused in a way that may not hold for the real one",
	cause.RoomGivenBackUnknown: "the snapshot lacks them or their ReplicaSets, so the room that they give back is unknown",
	cause.OnlyExistingNodes:    "Berth sees only the nodes that exist",
	cause.StopsUnexplained:     "it stops for a reason that Berth does not model",
	cause.NeverReadySuspended:  "it is not ready while it is suspended, so Helm fails if it waits",
	cause.MayLoseWorkers:       "if KubeRay 1.8 adds the new workers before Kueue has stopped the cluster, their group may have none for five minutes, and Helm times out if it waits",
	cause.MayStaySuspended:     "if KubeRay 1.8 makes its cluster before Kueue has admitted it, that cluster stays suspended",
	cause.HashLengthUnknown:    "whether their labels are short enough depends on the length of a hash that Berth cannot foresee",
	cause.PodsCapped:           "Berth rehearses no more pods of one workload",
	cause.OtherController:      "controller {detail} makes them, and Berth has no model of it",
	cause.SchedulerNotModelled: "Berth has no model of scheduler {detail}",
}

func (s sentence) workload() (t text) {
	switch rule := s.Rule.(type) {
	case cause.NodesHeldByOldPods:
		inner := s.by(rule.Because)
		return text{
			message: fmt.Sprintf("the new pod of %s finds no node while the old ones hold their places", named(s.Object)), notes: append(inner.notes, inner.message),
			remedy: stopOldPodFirst, grant: "ask an admin for room for one more pod",
		}
	case cause.OldPodPending:
		inner := sentence{rule.Because, s.release}.text()
		t = s.filled(text{
			message: "{object} cannot roll out while its old pod {detail} has no node", remedy: "delete pod {detail} once the upgrade has begun",
			notes: []string{"pod {detail} still has the old template, and its controller does not replace it while it has no node"},
		})
		t.notes = append(inner.notes, t.notes...)
	case cause.Race:
		t = s.by(rule.Because)
		t.notes = append([]string{"in one order of events, " + t.message}, t.notes...)
		t.message = fmt.Sprintf("whether %s gets its nodes depends on the scheduler's choices", named(s.Object))
		if s.InStage("quota") {
			t.message = fmt.Sprintf("whether %s gets enough quota depends on which pods are created first", named(s.Object))
		}
	}
	if s.Rule == cause.TooManyForNodes {
		short := s.Shortfalls[0]
		t.message = fmt.Sprintf("%s wants %s pods, and the nodes have room for at most %s", named(s.Object), Quantity(short.Resource, short.Needed), free(short))
		t.remedy, t.grant = "run fewer replicas", "ask an admin for more nodes"
	}
	return t
}

// by words the cause as if another rule had refused.
func (s sentence) by(rule cause.Rule) text {
	s.Rule = rule
	return s.text()
}
