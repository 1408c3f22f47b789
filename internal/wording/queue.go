package wording

import (
	"fmt"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
)

const (
	neverAdmits  = "Kueue never admits {object}, because "
	anotherQueue = "name another queue"
	inAQueue     = "they wait in a queue, and "
)

var queueRules = map[cause.Simple]text{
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
}

var queueTopics = map[cause.Topic]string{
	cause.OtherLocalQueue: "",
	cause.QueuedBehind:    "the queue admits in strict order, and the number of workloads that it holds already is {amount}",
	cause.AdmittedToWait:  "its queue admits it, and its pods then wait for others to end",
}

var queueReasons = map[cause.Reason]string{
	cause.QueuedBeyondModel:      "they wait in queue {detail}, and Berth's model of Kueue covers only new Jobs and JobSets",
	cause.QueuedForRoom:          "they wait in queue {detail}, and Berth cannot tell that they then find room",
	cause.QueueNotModelled:       "they wait in queue {related}, and the check has no model of {detail}",
	cause.QueueMayIgnoreResource: inAQueue + "{related} admits them only if Kueue is configured to exclude or rename {detail}",
	cause.QueueUnread:            inAQueue + "{related} could not be read",
	cause.NodeUnsureLater:        "Berth cannot tell that they find a node once other pods have ended",
}

func (s sentence) queue() (t text) {
	room := "free"
	switch s.Rule {
	case cause.QueueMissing:
		t = s.filled(text{message: neverAdmits + "{related} does not exist", remedy: "name one that exists", grant: "ask an admin for it"})
		if others := s.noted(cause.OtherLocalQueue, nameOf); len(others) > 0 {
			t.notes = []string{"the namespace has these LocalQueues: " + strings.Join(others, ", ")}
		}
	case cause.QueueWaits:
		t = s.filled(text{
			message: "{object} waits in {related} until others finish, unless the queue lets it preempt them",
			remedy:  "give Helm a --timeout that allows for the wait, or ask for less",
		})
	case cause.QueueTooSmall:
		t, room = s.filled(text{message: neverAdmits, remedy: "ask for less", grant: "ask an admin for a larger queue"}), "at most, with what it may borrow"
		t.message += fmt.Sprintf("it asks for more %s than %s can ever give", Resources(string(s.Shortfalls[0].Resource)), named(s.Related))
	default:
		return t
	}
	for _, short := range s.Shortfalls {
		t.notes = append(t.notes, fmt.Sprintf("%s, %s: needs %s; %s %s", holder(short), short.Resource, Quantity(short.Resource, short.Needed), free(short), room))
	}
	return t
}
