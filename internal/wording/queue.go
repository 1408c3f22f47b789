package wording

import (
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
)

const (
	neverAdmits   = "Kueue never admits {object}, because "
	kueueRefuses  = "Kueue refuses {object}, because "
	refusesUpdate = "Kueue refuses the update of {object}, because "
	anotherQueue  = "name another queue"
	inAQueue      = "they wait in a queue, and "
	keepOrDelete  = "keep it as it is, or delete {object} first"
)

var queueRules = map[cause.Simple]text{
	cause.QueueAdmitsPart: {message: "Kueue admits {object} with {detail} of its pods at a time, since its queue has no room for more"},
	cause.QueueStopped: {
		message: "Kueue does not admit {object}, because {related} is stopped with stopPolicy {detail}", remedy: anotherQueue, grant: "ask an admin to resume this one",
	},
	cause.QueueInactive: {
		message: "Kueue does not admit {object}, because {related} is inactive: {detail}", remedy: anotherQueue, grant: "ask an admin to repair this one",
	},
	cause.QueueHasNoFlavor: {
		message: neverAdmits + "no flavor of {related} suits its node selector, affinity and tolerations",
		remedy:  "choose nodes that a flavor stands for, and tolerate that flavor's taints",
	},
	cause.QueueLacksResource: {
		message: neverAdmits + "it asks for {detail}, which {related} does not cover", remedy: anotherQueue, grant: "ask an admin to add the resource to this one",
	},
	cause.QueueSkipsNamespace: {
		message: neverAdmits + "{related} does not serve namespace {detail}", remedy: anotherQueue, grant: "ask an admin to change its namespaceSelector",
	},
	cause.QueueDefaultAboveLimit: {
		message: neverAdmits + "it gives container {container} the LimitRange's default request of {detail}, which is above its limit",
		remedy:  "state a request beside the limit",
	},
	cause.QueueGroupsGrow:     {message: "Kueue never admits the larger groups of {object}, because it keeps their Workloads at the old size", remedy: keepOrDelete},
	cause.QueueTooManyPodSets: {message: neverAdmits + "it has more than {detail} pod templates", remedy: "merge groups of pods, or split the workload"},

	cause.QueueNameInvalid:        {message: kueueRefuses + "its queue's name is not a valid name", remedy: "use lower-case letters, digits, '-' and '.'"},
	cause.QueueTimeLimitInvalid:   {message: kueueRefuses + "its max-exec-time-seconds is not a whole number above 0", remedy: "state a number of seconds"},
	cause.QueueMinimumInvalid:     {message: kueueRefuses + "its job-min-parallelism is not above 0 and below its parallelism", remedy: "correct the annotation, or leave it out"},
	cause.QueueNeedsShutdown:      {message: kueueRefuses + "its cluster would keep the queue's quota after the job", remedy: "set shutdownAfterJobFinishes to true"},
	cause.QueueRefusesAutoscaling: {message: kueueRefuses + "Ray's autoscaler would add pods that the queue has not admitted", remedy: "set enableInTreeAutoscaling to false"},
	cause.QueueRefusesSharedCluster: {
		message: kueueRefuses + "it has both a clusterSelector and a cluster of its own", remedy: "leave out one of clusterSelector and rayClusterSpec",
	},
	cause.QueueNeedsStartParams: {
		message: "the cluster refuses {object}, because Kueue's webhook sets the rayStartParams that it leaves out to null", remedy: "state rayStartParams: {} in the head and in each worker group",
	},
	cause.QueueReservesGroupName: {message: kueueRefuses + "a worker group is named head", remedy: "give the group another name"},

	cause.QueueNameChanged: {message: refusesUpdate + "its label kueue.x-k8s.io/queue-name is immutable now", remedy: keepOrDelete},
	cause.QueueDefaultCameLater: {
		message: refusesUpdate + "it runs outside any queue, and an update would move it into the namespace's LocalQueue default",
		remedy:  "delete {object} first", grant: "ask an admin to rename that queue",
	},
	cause.QueuePriorityChanged: {
		message: refusesUpdate + "the label kueue.x-k8s.io/priority-class cannot be removed, nor added while it runs", remedy: keepOrDelete,
	},
	cause.QueueShapeChanged: {
		message: refusesUpdate + "the size and placement of its pods are immutable while it is in a queue", remedy: keepOrDelete,
	},
	cause.QueueReplicasChanged: {
		message: refusesUpdate + "its replicas are immutable while it is in a queue", remedy: "keep the number, or scale to 0 first",
	},
}

var queueTopics = map[cause.Topic]string{
	cause.CouldBeNamed:      "",
	cause.QueueHeldBy:       "",
	cause.QueuedAhead:       "",
	cause.QueueVictim:       "",
	cause.FlavorChosen:      "{object} gives its pods the node labels and tolerations of ResourceFlavor {detail}",
	cause.FlavorRuledOut:    "{object} stands for nodes with {detail}",
	cause.QueueAskedInAll:   "all the pods that are admitted together ask for {amount} of {detail}",
	cause.QueueIsStrict:     "the queue is StrictFIFO, so nothing overtakes a workload that waits",
	cause.QueueMayPreempt:   "it may start sooner by preempting workloads whose priority Berth cannot see",
	cause.AdmittedToWait:    "its queue admits it, and its pods then wait for others to end",
	cause.QuotaFreedByQueue: "the workloads that it waits for hold that quota, and free it when they end",
}

var queueReasons = map[cause.Reason]string{
	cause.QueuedBeyondModel:      "they wait in queue {detail}, and the check has no model of how Kueue admits this kind",
	cause.QueueNotModelled:       "they wait in queue {related}, and the check has no model of {detail}",
	cause.QueueHasChecks:         "they wait in queue {related}, whose admission checks decide whether and where they run",
	cause.QueueMayIgnoreResource: inAQueue + "{related} admits them only if Kueue is configured to exclude or rename {detail}",
	cause.QueueUnread:            inAQueue + "{related} could not be read",
	cause.VictimsRaceForQuota:    "the pods that they preempt are replaced by gated ones, which may take the ResourceQuota first",
	cause.SurgeLosesQuota:        "Kueue may take a surge group's quota away before the last group is replaced, and the rollout then stops",
	cause.NodeUnsureLater:        "Berth cannot tell that they find a node once other pods have ended",
}

func (s sentence) queue() (t text) {
	switch s.Rule {
	case cause.QueueMissing:
		t = s.filled(text{message: neverAdmits + "{related} does not exist", remedy: "name one that exists", grant: "ask an admin for it"})
		if others := s.noted(cause.CouldBeNamed, nameOf); len(others) > 0 {
			t.notes = []string{"these exist: " + strings.Join(others, ", ")}
		}
	case cause.QueueWaits:
		t = s.filled(text{message: "{object} waits in {related} until others finish"})
		if none := s.noneToBorrow(); none != "" {
			t.message, t.grant = t.message+none, "ask an admin for a larger guarantee"
		}
	case cause.QueuePreemptsBorrowers:
		t = s.filled(text{message: "{related} admits {object} by preempting workloads that have borrowed its quota"})
	case cause.QueuePreempts:
		t = s.filled(text{message: "{related} admits {object} by preempting other workloads", remedy: "lower its priority if they should finish first"})
	case cause.QueueHeldByOldPods:
		t = s.filled(text{
			message: "Kueue cannot admit the new pods of {object} while its old ones hold the quota of {related}",
			remedy:  "let an old pod stop first", grant: "ask an admin for a larger queue",
		})
	case cause.QueueTooSmall:
		t = s.filled(text{message: "Kueue never admits all of {object}, because {related} has too little", remedy: "ask for less", grant: "ask an admin for a larger queue"})
		if len(s.Shortfalls) > 0 {
			t.message = fmt.Sprintf("Kueue never admits all of %s, because it asks for more %s than %s can give it", named(s.Object), Resources(string(s.Shortfalls[0].Resource)), named(s.Related))
		}
	default:
		return t
	}
	for _, short := range s.Shortfalls {
		t.notes = append(t.notes, s.queueShortfall(short))
	}
	t.notes = append(t.notes, s.guarantees()...)
	t.notes = append(t.notes, s.workloadsNoted(cause.QueueHeldBy, "held by ")...)
	t.notes = append(t.notes, s.workloadsNoted(cause.QueuedAhead, "ahead in the queue: ")...)
	t.notes = append(t.notes, s.workloadsNoted(cause.QueueVictim, "stopped and queued again: ")...)
	return t
}

func (s sentence) queueShortfall(short cause.Shortfall) string {
	needs, most := Quantity(short.Resource, short.Needed), Quantity(short.Resource, short.Hard)
	if short.Count > 1 {
		needs += fmt.Sprintf(" (%d × %s)", short.Count, Quantity(short.Resource, short.Each))
	}
	room := fmt.Sprintf("%s of %s free", free(short), most)
	if s.Code() == cause.QueueTooSmall.Code() {
		if room = most + " at most"; short.Free.Cmp(short.Hard) < 0 {
			room += fmt.Sprintf(", of which the release's other pods leave %s", free(short))
		}
	}
	return fmt.Sprintf("%s, %s: needs %s; %s", holder(short), short.Resource, needs, room)
}

// workloadsNoted is one line, or none if the cause has no note on the topic.
func (s sentence) workloadsNoted(topic cause.Topic, lead string) []string {
	var who []string
	for _, note := range s.Notes {
		switch {
		case note.Topic != topic:
		case note.Object.Name != "":
			who = append(who, named(note.Object))
		case note.Amount.Value() == 1:
			who = append(who, "1 other workload")
		default:
			who = append(who, fmt.Sprintf("%d other workloads", note.Amount.Value()))
		}
	}
	if len(who) == 0 {
		return nil
	}
	return []string{lead + strings.Join(who, ", ")}
}
