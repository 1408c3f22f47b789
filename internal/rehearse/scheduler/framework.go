package scheduler

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultbinder"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// frameworks builds one of Kubernetes' frameworks for each set of plugins that a pod needs.
// A family of forks shares them, since plugins keep nothing and see the cluster only through the current cycle.
type frameworks struct {
	current *cycle
	built   map[pluginSet]framework.Framework
	plugins map[string]fwk.Plugin
	devices deviceCache
	// informers never run: each cycle fills their stores with what its pod needs.
	informers informers.SharedInformerFactory
}

func newFrameworks() *frameworks {
	return &frameworks{built: map[pluginSet]framework.Framework{}, plugins: map[string]fwk.Plugin{}, informers: informers.NewSharedInformerFactory(nil, 0)}
}

// pluginSet has a bit for each entry of plugins.
type pluginSet uint64

// The framework cannot do without the scheduler's metrics. They count nothing unless a program registers them.
var initMetrics = sync.OnceFunc(func() {
	if metrics.PluginEvaluationTotal == nil {
		metrics.InitMetrics()
	}
})

func (f *frameworks) with(ctx context.Context, set pluginSet) (framework.Framework, error) {
	if built := f.built[set]; built != nil {
		return built, nil
	}
	initMetrics()
	// A framework must have a queue and a binder, though neither is ever called.
	registry := frameworkruntime.Registry{queuesort.Name: queuesort.New, defaultbinder.Name: defaultbinder.New}
	var points config.Plugins
	points.QueueSort.Enabled, points.Bind.Enabled = []config.Plugin{{Name: queuesort.Name}}, []config.Plugin{{Name: defaultbinder.Name}}
	for i := range plugins {
		if p := &plugins[i]; set&(1<<i) != 0 {
			registry[p.name], points.Filter.Enabled = f.factory(p), append(points.Filter.Enabled, config.Plugin{Name: p.name})
			if p.reserves {
				points.Reserve.Enabled = append(points.Reserve.Enabled, config.Plugin{Name: p.name})
			}
		}
	}
	points.PreFilter = points.Filter
	// The context serves only a goroutine that records metrics, which ends with it.
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	built, err := frameworkruntime.NewFramework(ctx, registry, &config.KubeSchedulerProfile{Plugins: &points},
		frameworkruntime.WithInformerFactory(f.informers), frameworkruntime.WithSnapshotSharedLister(lister{frameworks: f}), frameworkruntime.WithSharedDRAManager(deviceLister{f}))
	if err != nil {
		return nil, fmt.Errorf("starting the scheduler: %w", err)
	}
	frameworkruntime.WaitForShutdown(built)
	f.built[set] = built
	return built, nil
}

// factory builds a plugin once for all frameworks.
func (f *frameworks) factory(p *plugin) frameworkruntime.PluginFactory {
	return func(ctx context.Context, _ runtime.Object, h fwk.Handle) (_ fwk.Plugin, err error) {
		if f.plugins[p.name] == nil {
			f.plugins[p.name], err = p.build(ctx, p.args, handle{h, f}, features)
		}
		return f.plugins[p.name], err
	}
}

// replaceStore makes some objects all that an informer holds. A store refuses only what has no metadata.
func replaceStore(informer cache.SharedIndexInformer, objects []any) {
	_ = informer.GetStore().Replace(objects, "")
}

// handle lets plugins work in sequence, since checks already run side by side.
type handle struct {
	fwk.Handle
	frameworks *frameworks
}

func (h handle) Parallelizer() fwk.Parallelizer { return h }

func (handle) Until(_ context.Context, pieces int, work workqueue.DoWorkPieceFunc, _ string) {
	for i := range pieces {
		work(i)
	}
}

// lister answers for the pod of the current cycle. Its interfaces are nil: the filters call only these methods.
type lister struct {
	fwk.SharedLister
	fwk.NodeInfoLister
	frameworks *frameworks
}

func (l lister) NodeInfos() fwk.NodeInfoLister       { return l }
func (l lister) StorageInfos() fwk.StorageInfoLister { return l.frameworks.current }
func (l lister) List() ([]fwk.NodeInfo, error)       { return l.frameworks.current.counted(), nil }

func (l lister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.frameworks.current.antiAffinityNodes, nil
}
