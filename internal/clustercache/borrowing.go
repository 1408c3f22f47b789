package clustercache

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/snapshot"
)

// queueIndex has the Workloads that hold cards under the name of their ClusterQueue.
const queueIndex = "queue"

func indexByQueue(object any) ([]string, error) {
	if request := object.(*kueue.Workload); request.Status.Admission != nil {
		return []string{request.Status.Admission.ClusterQueue}, nil
	}
	return nil, nil
}

// trimAmounts keeps them only for a Workload that asks for cards.
func trimAmounts(request *kueue.Workload) {
	for name := range request.Limits() {
		if grant.IsCard(string(name)) {
			return
		}
	}
	request.Spec.PodSets, request.Status.Admission, request.Status.Ended = nil, nil, nil
}

func trimQueue(whole runtime.Object) metav1.Object {
	queue := &kueue.ClusterQueue{}
	// What cannot be read stays empty, and nothing counts as borrowed there.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(whole.(*unstructured.Unstructured).Object, queue)
	queue.ObjectMeta = trimMeta(whole.(metav1.Object))
	return queue
}

// Queue returns a ClusterQueue, or nil, with the Workloads that hold cards in it. The first call starts the watch of ClusterQueues.
func (w *Workloads) Queue(name string) (queue *kueue.ClusterQueue, holders []*kueue.Workload, listing bool) {
	queues, _ := w.Watch(snapshot.ClusterQueue)
	requests := w.Running(snapshot.Workload)
	if queues == nil || requests == nil {
		return nil, nil, false
	}
	queue, _ = queues.Get("", name).(*kueue.ClusterQueue)
	for _, request := range requests.ByIndex(queueIndex, name) {
		holders = append(holders, request.(*kueue.Workload))
	}
	return queue, slices.DeleteFunc(holders, func(request *kueue.Workload) bool { return request.ReservedAt().IsZero() }), isListing(queues.Informer)
}

// Reclaims watches the events in which Kueue tells that it has taken borrowed quota back. They outlast
// a preempted pod and its Workload by an hour, as a rule.
type Reclaims struct {
	events *informer.Informer
	start  func()
}

type reclaimEvent struct {
	metav1.ObjectMeta
	reclaim *kueue.Reclaim
}

func newReclaims(ctx context.Context, clients *kube.Clients) *Reclaims {
	events := informer.New(clients.CoreV1().Events(""), informer.Options{
		Example: &corev1.Event{}, Fields: "involvedObject.kind=Workload,reason=" + kueue.Preempted,
		Indexers: cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
		Trim: func(whole runtime.Object) metav1.Object {
			return &reclaimEvent{trimMeta(whole.(metav1.Object)), kueue.ReclaimIn(whole.(*corev1.Event))}
		},
	})
	return &Reclaims{events: events, start: sync.OnceFunc(func() { go events.Run(ctx) })}
}

// OnNew calls handle with the namespace of each.
func (r *Reclaims) OnNew(handle func(namespace string)) {
	r.events.OnChange(func(change informer.Change) {
		if event, _ := change.After.(*reclaimEvent); event != nil && event.reclaim != nil {
			handle(event.Namespace)
		}
	})
}

// In returns those of a namespace. The first call starts the watch.
func (r *Reclaims) In(namespace string) (found []*kueue.Reclaim) {
	r.start()
	for _, event := range r.events.ByIndex(cache.NamespaceIndex, namespace) {
		if reclaim := event.(*reclaimEvent).reclaim; reclaim != nil {
			found = append(found, reclaim)
		}
	}
	return found
}
