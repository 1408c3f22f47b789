package clustercache

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	probeEvery = 2 * time.Second
	probeTime  = 4 * time.Second
	// probeGap bounds the probes that ProbeSoon can cause.
	probeGap = 100 * time.Millisecond
)

// Cluster is what health is derived from on one cluster, but for Helm's records.
type Cluster struct {
	Workloads   *Workloads
	Autoscalers *Autoscalers
	Reclaims    *Reclaims

	namespaces *informer.Informer
	soon       chan struct{}
	failing    atomic.Bool
}

// NewCluster prepares the watches, which share the watcher's connection and its pods. They run from Run until ctx ends.
func NewCluster(ctx context.Context, watcher *snapshot.Watcher, registry workload.Registry, listener Listener) *Cluster {
	return &Cluster{
		Workloads:   newWorkloads(ctx, watcher, registry, listener),
		namespaces:  metadataInformer(watcher.Clients, corev1.SchemeGroupVersion.WithResource("namespaces"), "", informer.Options{}),
		Autoscalers: newAutoscalers(ctx, watcher.Clients),
		Reclaims:    newReclaims(ctx, watcher.Clients),
		soon:        make(chan struct{}, 1),
	}
}

// Run calls namespaceChanged as the watches do, and answered with the time at which each probe that succeeded was sent.
func (c *Cluster) Run(namespaceChanged func(name string), answered func(sent time.Time)) {
	ctx := c.Workloads.ctx
	c.namespaces.OnChange(func(change informer.Change) {
		switch {
		case change.After == nil:
			namespaceChanged(change.Before.GetName())
		case change.Before == nil || change.After.GetDeletionTimestamp() != nil || change.Before.GetUID() != change.After.GetUID():
			namespaceChanged(change.After.GetName())
		}
	})
	go c.namespaces.Run(ctx)
	c.Workloads.start()
	go c.Workloads.discover()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-c.soon:
			pause.For(ctx, probeGap)
		case <-time.After(probeEvery):
		}
		if sent := time.Now(); c.probe(ctx) {
			c.namespaces.Confirm(sent)
			for _, watch := range c.Workloads.all() {
				watch.Confirm(sent)
			}
			answered(sent)
		}
	}
}

// probe asks for something that no cache on the way would answer.
func (c *Cluster) probe(ctx context.Context) (answered bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_, err := c.Workloads.clients.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	answered = err == nil || apierrors.IsNotFound(err)
	c.failing.Store(!answered)
	return answered
}

// ProbeSoon brings the next probe forward.
func (c *Cluster) ProbeSoon() {
	select {
	case c.soon <- struct{}{}:
	default:
	}
}

// Failing reports whether the latest probe, or the latest request of the pods' watch, has failed.
func (c *Cluster) Failing() bool {
	return c.failing.Load() || c.Workloads.Running(workload.PodKind).Failure() != nil
}

// Confirmed is the latest time at which the namespaces, the pods and Kubernetes' own workloads were all known to be current.
func (c *Cluster) Confirmed() time.Time {
	confirmed := c.namespaces.Confirmed()
	for _, watch := range c.Workloads.all() {
		if at := watch.Confirmed(); watch.resource.Empty() && at.Before(confirmed) {
			confirmed = at
		}
	}
	return confirmed
}

// HasNamespace is false of one that is being deleted.
func (c *Cluster) HasNamespace(name string) bool {
	namespace := c.namespaces.Get("", name)
	return namespace != nil && namespace.GetDeletionTimestamp() == nil
}
