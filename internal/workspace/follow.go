package workspace

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/pause"
)

const (
	// followTime is how soon Follow takes up a new credential, or a new kind of route.
	followTime = 5 * time.Minute
	// followPause keeps a cluster that is down from being asked all the time.
	followPause = 15 * time.Second
	// allHosts is queued, among the names of namespaces, when a route has changed.
	allHosts = "*"
)

var errWatchEnded = errors.New("the watch has ended")

// Follow does the part of Repair that cannot wait a minute, as things change: it lets traffic reach new
// Services, and records the hosts that routes take and give up. It returns after some minutes, to be called again.
func (w *Workspaces) Follow(ctx context.Context, name string) error {
	if bindings, err := w.BindingsOn(ctx, name); err == nil && len(bindings) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, followTime)
	defer cancel()
	err := w.follow(ctx, name)
	if ctx.Err() != nil || errors.Is(err, errWatchEnded) {
		return nil
	}
	pause.For(ctx, followPause)
	return cluster.Failure(name, err)
}

func (w *Workspaces) follow(ctx context.Context, name string) error {
	site, err := w.site(ctx, name)
	if err != nil {
		return err
	}
	routes, err := site.routeKinds()
	if err != nil {
		return err
	}
	config, err := w.clusters.Config(ctx, name)
	if err != nil {
		return err
	}
	clients, err := kube.NewClients(config)
	if err != nil {
		return err
	}
	changed := workqueue.NewTyped[string]()
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, changed.ShutDown)
	group.Go(func() error {
		return watchKind(ctx, clients.Metadata, corev1.SchemeGroupVersion.WithResource("services"), "", changed.Add)
	})
	for _, kind := range routes {
		group.Go(func() error {
			return watchKind(ctx, clients.Metadata, kind.GroupVersionResource, "", func(string) { changed.Add(allHosts) })
		})
	}
	for key, ended := changed.Get(); !ended; key, ended = changed.Get() {
		// What fails here, the next repair does again and reports.
		_ = w.catchUp(ctx, site, name, key)
		changed.Done(key)
	}
	return group.Wait()
}

// watchKind reports the namespace of each object that exists, and then of each that changes.
func watchKind(ctx context.Context, client metadata.Interface, kind schema.GroupVersionResource, selector string, changed func(namespace string)) error {
	watch, err := client.Resource(kind).Watch(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: selector})
	if err != nil {
		return err
	}
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if object, ok := event.Object.(metav1.Object); ok {
			changed(object.GetNamespace())
		}
	}
	return errWatchEnded
}

func (w *Workspaces) catchUp(ctx context.Context, site *site, name, key string) error {
	if key == allHosts {
		// That lists every route, so on a large and busy cluster it gets at most half of the time.
		start := time.Now()
		err := site.recordHosts(ctx)
		pause.For(ctx, time.Since(start))
		return err
	}
	bindings, err := w.bindings(ctx, `b.cluster = $1 AND b.namespace = $2`, name, key)
	if err != nil || len(bindings) == 0 || !bindings[0].IsIsolated() || bindings[0].Problem != "" {
		return err
	}
	return bindings[0].publishServices(ctx, site)
}
