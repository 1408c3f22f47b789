package diagnose

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/report"
)

const maxEvents = 100

// ClusterEvent is something that Kubernetes reported of one of the release's objects.
type ClusterEvent struct {
	Time    time.Time     `json:"time" doc:"When it last happened"`
	Type    string        `json:"type" doc:"Normal or Warning"`
	Reason  string        `json:"reason"`
	Message string        `json:"message"`
	Object  report.Object `json:"object"`
	Count   int32         `json:"count"`
}

// indexEvents puts the newest first.
func (o *observation) indexEvents() {
	slices.Reverse(o.events) // Within one second, names give the order.
	slices.SortStableFunc(o.events, func(a, b *corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	o.eventsOf = map[types.UID][]*corev1.Event{}
	for _, event := range o.events {
		o.eventsOf[event.InvolvedObject.UID] = append(o.eventsOf[event.InvolvedObject.UID], event)
	}
}

// event is the newest about an object for one of the reasons, or nil.
func (o *observation) event(uid types.UID, reasons ...string) *corev1.Event {
	for _, event := range o.eventsOf[uid] {
		if slices.Contains(reasons, event.Reason) {
			return event
		}
	}
	return nil
}

// containerEvents are the messages, newest first, that may be about one container of a pod.
func (o *observation) containerEvents(pod *corev1.Pod, container, reason string) []string {
	paths := []string{"", "spec.containers{" + container + "}", "spec.initContainers{" + container + "}"}
	var messages []string
	for _, event := range o.eventsOf[pod.UID] {
		if event.Reason == reason && slices.Contains(paths, event.InvolvedObject.FieldPath) {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

// lastSeen serves both event APIs, which keep the time in different fields.
func lastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (o *observation) clusterEvents() []ClusterEvent {
	uids, all := o.uids(), []ClusterEvent{}
	for _, event := range o.events {
		about := event.InvolvedObject
		if uids.Has(about.UID) && len(all) < maxEvents {
			all = append(all, ClusterEvent{
				Time: lastSeen(event), Type: event.Type, Reason: event.Reason, Message: o.secrets.Text(withoutPreemptor(event.Message)),
				Object: report.Object{Kind: about.Kind, Name: about.Name}, Count: max(event.Count, 1),
			})
		}
	}
	return all
}

func (o *observation) uids() sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, w := range o.workloads {
		uids.Insert(w.uid, w.Creator)
		for _, pod := range w.allPods() {
			uids.Insert(pod.UID)
		}
		for _, part := range w.parts {
			uids.Insert(part.GetUID())
		}
		for _, request := range w.requests {
			uids.Insert(request.UID)
		}
	}
	for _, c := range o.releaseClaims() {
		uids.Insert(c.UID)
	}
	for _, s := range o.releaseServices() {
		uids.Insert(s.UID)
	}
	return uids.Delete("")
}
