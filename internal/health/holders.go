package health

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// listTime is how long Releases waits for watches that have only just begun.
const listTime = 10 * time.Second

// Releases returns a way to find the release of a pod on a cluster that has instances, by its chain of owners. It gives "" for a pod of none.
func (t *Tracker) Releases(ctx context.Context, cluster string) func(*corev1.Pod) string {
	c := t.roster.cluster(cluster)
	for until := time.Now().Add(listTime); (c == nil || c.owners.Listing()) && time.Now().Before(until) && pause.For(ctx, refreshGap); {
		c = t.roster.cluster(cluster)
	}
	if c == nil {
		return func(pod *corev1.Pod) string { return workload.NamedRelease(pod) }
	}
	return c.releaseOf
}

// PodsByRelease is Pods, by the release that each belongs to. It is not current while a chain of owners may be incomplete.
func (t *Tracker) PodsByRelease(cluster, namespace string) (_ map[string][]*corev1.Pod, current bool) {
	c := t.roster.cluster(cluster)
	pods, current := t.Pods(cluster, namespace)
	if c == nil || !current {
		return nil, false
	}
	listing, byRelease := c.owners.Listing(), map[string][]*corev1.Pod{}
	for _, pod := range pods {
		release := c.releaseOf(pod)
		byRelease[release] = append(byRelease[release], pod)
	}
	return byRelease, !listing && !c.owners.Listing()
}

func (c *cluster) releaseOf(pod *corev1.Pod) string {
	chain := c.owners.Chain(clustercache.Object{Object: pod, From: c.owners.Running(workload.PodKind)})
	return cmp.Or(clustercache.ReleaseOf(chain), c.binding(pod.Namespace).declaring(chain[len(chain)-1]))
}

// declaring names the instance whose manifest has an object, or is "".
func (b *binding) declaring(object clustercache.Object) string {
	if b == nil {
		return ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.declaredBy[refTo(object)]; t != nil {
		return t.row.Name
	}
	return ""
}

// Queued are the Workloads that wait for Kueue to admit them, on a cluster that has instances. It sends no request.
func (t *Tracker) Queued(cluster string) (waiting []*kueue.Workload) {
	c := t.roster.cluster(cluster)
	if c == nil {
		return nil
	}
	watch := c.owners.Running(snapshot.Workload)
	if watch == nil {
		return nil
	}
	for _, object := range watch.List() {
		if request, is := object.(*kueue.Workload); is && request.Waits() {
			waiting = append(waiting, request)
		}
	}
	return waiting
}
